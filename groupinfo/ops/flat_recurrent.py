"""A recurrent layer whose weights are all in one vector, as cuDNN has them. Only its size is known."""

from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, operator


@operator("flat_lstm")
def _flat_lstm(node: Node) -> list[Result]:
    """x [time, batch, in], first state, first cell, weights; bidirectional. Gives what an lstm gives."""
    width = node.shape(1)[-1] * (2 if node.attr("bidirectional", False) else 1)
    return [(*node.shape()[:2], width), node.shape(1), node.shape(2)]
