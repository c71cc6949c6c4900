"""Recurrent layers with the weights of all gates in one tensor."""

import math

from groupinfo.ops.node import Node, require
from groupinfo.ops.registry import Result, operator


def _recurrent_macs(node: Node) -> int:
    return math.prod(node.shape()[:2]) * (math.prod(node.shape(1)) + math.prod(node.shape(2)))


@operator("rnn", macs=_recurrent_macs)
@operator("gru", macs=_recurrent_macs)
@operator("lstm", macs=_recurrent_macs)
def _recurrent(node: Node) -> list[Result]:
    """x [time, batch, in], weights [directions, gates * hidden, in], recurrence [directions, gates * hidden, hidden],
    bias, lengths, first state, first cell, peepholes; batch_first, and ONNX's other attributes under its names.

    Gives the state at every step, the last state and the last cell."""
    directions, _, hidden = node.shape(2)
    return _states(node, directions, hidden)


@operator("packed_lstm", macs=_recurrent_macs)
def _packed_lstm(node: Node) -> list[Result]:
    """As lstm, with quantised weights whose last two axes are swapped. Only its size is known."""
    directions, hidden, _ = node.shape(2)
    return _states(node, directions, hidden)


def _states(node: Node, directions: int, hidden: int) -> list[Result]:
    require(len(node.shape()) == 3, "its input needs 3 dimensions")
    first, second, _ = node.shape()
    if node.attr("batch_first", False):
        return [(first, second, directions, hidden), *[(first, directions, hidden)] * 2]
    return [(first, directions, second, hidden), *[(directions, second, hidden)] * 2]
