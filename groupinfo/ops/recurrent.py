"""Recurrent layers. Some take and give their state as tensors, and others update it in variables."""

import math

from groupinfo.graph import Shape
from groupinfo.graph.dims import is_exact
from groupinfo.ops.node import Node, require
from groupinfo.ops.registry import Result, Trait, operator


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


@operator("flat_lstm")
def _flat_lstm(node: Node) -> list[Result]:
    """x [time, batch, in], first state, first cell, weights; bidirectional. Gives what an lstm gives."""
    width = node.shape(1)[-1] * (2 if node.attr("bidirectional", False) else 1)
    return [(*node.shape()[:2], width), node.shape(1), node.shape(2)]


@operator("state_sequences")
def _state_sequences(node: Node) -> list[Result]:
    """x [time, batch, features], state, any others. Every result has one value like the state for each time."""
    return [(node.shape()[0], *node.shape(1))] * len(node.op.outputs)


def _check_state(node: Node, index: int, batch: int, width: int) -> None:
    held = math.prod(node.shape(index))
    require(not is_exact([batch]) or held == batch * width, f"its state does not fit a batch of {batch}")


@operator("stateful_lstm", Trait.STATEFUL)
@operator("stateful_rnn", Trait.STATEFUL)
def _stateful_layer(node: Node) -> list[Result]:
    """x, weights and state; directions (for each, where its recurrent weights and its output's state are among the
    operands), time_major, merged (the directions share one result)."""
    shape, widths = node.shape(), []
    batch = shape[1] if len(shape) == 3 and node.attr("time_major", False) else shape[0]
    for weights, state in node.attr("directions"):
        widths.append(node.shape(weights)[1])
        _check_state(node, state, batch, widths[-1])
    return [(*shape[:-1], width) for width in ([sum(widths)] if node.attr("merged", False) else widths)]


@operator("svdf", Trait.STATEFUL)
def _svdf(node: Node) -> Shape:
    """x, feature weights, time weights [filters, memory], bias, state; rank, activation."""
    batch, (filters, memory) = node.shape()[0], node.shape(2)
    _check_state(node, 4, batch, filters * memory)
    return batch, filters // node.attr("rank")
