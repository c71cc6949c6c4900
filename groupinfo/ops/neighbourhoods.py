"""Rare operators that slide a window over an image. Only their sizes are known."""

import math

from msgspec.structs import replace

from groupinfo.graph import Shape, Tensor
from groupinfo.graph.dims import larger
from groupinfo.ops.node import Node
from groupinfo.ops.rearranging import pad_pairs
from groupinfo.ops.registry import operator
from groupinfo.ops.window import join_image, sliding, span_of, split_image


def _counts(node: Node, kernel: Shape) -> Shape:
    return sliding(node, kernel, per_channel=True).counts


def _over(node: Node, image: Shape) -> Node:
    """The node with its window over another image, whose channels come last."""
    tensors = {name: node.tensors[name] for name in node.op.reads} | {node.op.inputs[0]: Tensor("", shape=image)}
    return Node(replace(node.op, attrs={**node.op.attrs, "channels_last": True}), tensors)


@operator("dilation")
def _dilation(node: Node) -> Shape:
    """x, filter [spatial axes, channels]; a window."""
    batch, _, channels = split_image(node, node.shape())
    return join_image(node, batch, _counts(node, node.shape(1)[:-1]), channels)


@operator("patches")
def _patches(node: Node) -> Shape:
    """x; kernel, a window. Each window's elements become channels."""
    (batch, _, channels), kernel = split_image(node, node.shape()), node.ints("kernel")
    return join_image(node, batch, _counts(node, kernel), channels * math.prod(kernel))


@operator("pool_every_axis")
def _pool_every_axis(node: Node) -> Shape:
    """x; kernel, strides and padding, which cover the batch and the channels too."""
    return _counts(_over(node, (1, *node.shape(), 1)), node.ints("kernel"))


@operator("reduce_window")
def _reduce_window(node: Node) -> Shape:
    """x, initial value; window, strides, dilations (each with an entry for every axis)."""
    axes = zip(node.shape(), *map(node.ints, ("window", "strides", "dilations")), strict=True)
    return tuple(larger(0, (dim - span_of(size, step)) // stride + 1) for dim, size, stride, step in axes)


@operator("prepared_conv")
def _prepared_conv(node: Node) -> Shape:
    """x, filter [spatial axes, in, out]; sizes (optional) and pads (pairs), which x gets first, and a window."""
    batch, *sizes, channels = node.shape()
    resized = (batch, *(node.dims("sizes") if node.given("sizes") else sizes), channels)
    padded = tuple(dim + before + after for dim, (before, after) in zip(resized, pad_pairs(node)))
    return (padded[0], *_counts(_over(node, padded), node.shape(1)[:-2]), node.shape(1)[-1])
