"""Losses, which exporters leave in some inference graphs too, and the shape arithmetic of gradients."""

import numpy as np

from groupinfo.graph import Array, Shape
from groupinfo.graph.dims import at_most
from groupinfo.ops.broadcasting import with_rank
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, operator


@operator("class_loss")
def _class_loss(node: Node) -> list[Result]:
    """scores, labels, any others; reduced (to one number). A second result has a value for each score."""
    return [() if node.attr("reduced") else node.shape(1), node.shape()]


@operator("softmax_loss")
def _softmax_loss(node: Node) -> list[Result]:
    """logits [batch, classes], labels. Gives each row's loss, and its gradient."""
    return [node.shape()[:1], node.shape()]


@operator("channel_sums")
def _channel_sums(node: Node) -> Shape:
    """x; channels_last."""
    return (node.shape()[-1 if node.attr("channels_last") else 1],)


def _summed_axes(node: Node) -> list[list[int]]:
    a, b = node.ints("first"), node.ints("second")
    rank = max(len(a), len(b))
    padded = with_rank(a, rank), with_rank(b, rank)
    return [[] if a == b else [axis for axis, dim in enumerate(dims) if dim == 1] for dims in padded]


@operator("broadcast_axes", dtype=("int32",), value=_summed_axes, varies="the shapes that it is given")
def _broadcast_axes(node: Node) -> list[Result]:
    """; first, second (two shapes). Gives for each the axes along which it is broadcast."""
    if node.known("first", "second"):
        return [(len(axes),) for axes in _summed_axes(node)]
    rank = max(len(node.dims("first")), len(node.dims("second")))
    return [(at_most(rank),), (at_most(rank),)]


def _offsets(node: Node, *shapes: Array) -> list[Array]:
    axis, offsets = node.axis(len(shapes[0])), np.zeros_like(shapes)
    offsets[1:, axis] = np.cumsum([shape[axis] for shape in shapes[:-1]])
    return list(offsets)


@operator("concat_offsets", value=_offsets)
def _concat_offsets(node: Node) -> list[Result]:
    """The shapes of a concatenation's members; axis. Gives where each member starts."""
    return list(node.shapes())
