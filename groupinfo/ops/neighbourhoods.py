"""Rare operators that look at a window or a box of an image. Only their sizes are known."""

import math
from dataclasses import replace

from groupinfo.graph import Shape, Tensor
from groupinfo.ops.node import Node
from groupinfo.ops.registry import operator
from groupinfo.ops.window import join_image, sliding, split_image


def _counts(node: Node, kernel: Shape) -> list[int]:
    return [slide.count for slide in sliding(node, kernel, per_channel=True).slides]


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
    name = node.op.inputs[0]
    as_image = Node(
        replace(node.op, attrs={**node.op.attrs, "channels_last": True}),
        {**{tensor: node.tensors[tensor] for tensor in node.op.reads}, name: Tensor(name, shape=(1, *node.shape(), 1))},
    )
    return tuple(_counts(as_image, node.ints("kernel")))


@operator("crop_boxes", dtype=("float32",))
def _crop_boxes(node: Node) -> Shape:
    """images [batch, height, width, channels], boxes, the image of each box; sizes."""
    return (node.shape(1)[0], *node.dims("sizes"), node.shape()[-1])
