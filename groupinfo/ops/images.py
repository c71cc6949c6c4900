"""Operators that resample images."""

import functools
import math

import numpy as np

from groupinfo.graph import AtMost, Open, Shape, Tensor
from groupinfo.graph.dims import at_most, ceil_div, either, is_bounded, is_exact
from groupinfo.ops.node import Node, from_end, require
from groupinfo.ops.registry import operator
from groupinfo.ops.window import join_image, split_image


def _scaled(dim: int, scale: float, rounds: bool) -> int:
    if isinstance(dim, Open) or scale == 1:
        return dim
    size = math.floor(np.float32(scale) * np.float32(dim) + 0.5 * rounds)  # Runtimes multiply in single precision.
    return AtMost(size) if isinstance(dim, AtMost) else size


@operator("resize")
def _resize(node: Node) -> Shape:
    """x; sizes or scales, axes (left out: all), fit ("not_larger" or "not_smaller" keeps the aspect ratio),
    method ("nearest", "linear", "cubic" or "area"), coordinates and rounding (both under ONNX's names; the rounding
    "ceil_if_shrinking" is else "floor"), antialias, cubic_coefficient, exclude_outside, roi, extrapolation_value,
    rounds_sizes (a scaled size goes to the nearest whole number and not down)."""
    dims = list(node.shape())
    axes = [from_end(axis, len(dims)) for axis in node.ints("axes", range(len(dims)))]
    old = [dims[axis] for axis in axes]
    new = list(node.dims("sizes")) if node.given("sizes") else []
    if not new:
        scales = node.numbers("scales")
        require(len(scales) == len(axes), f"it has {len(scales)} scales for {len(axes)} axes")
        new = [_scaled(dim, scale, node.attr("rounds_sizes", False)) for dim, scale in zip(old, scales)]
    elif fit := node.attr("fit", None):
        if is_exact(old + new):
            scale = (min if fit == "not_larger" else max)(size / dim for size, dim in zip(new, old))
            new = [math.floor(scale * dim + 0.5) for dim in old]
        else:
            new = [AtMost(size) if fit == "not_larger" and is_bounded([size]) else Open() for size in new]
    require(len(new) == len(axes), f"it has {len(new)} sizes for {len(axes)} axes")
    for axis, size in zip(axes, new):
        dims[axis] = size
    return tuple(dims)


@operator("to_channel_blocks")
def _to_channel_blocks(node: Node) -> Tensor:
    """x; channels_last, blocks (the sizes that a machine may use). The channels go first, padded to whole blocks."""
    batch, spatial, channels = split_image(node, node.shape())
    padded = functools.reduce(either, (ceil_div(channels, block) * block for block in node.ints("blocks")))
    note = None if is_exact([padded]) else f"the padding of {node.op.outputs[0]} depends on the processor"
    return Tensor("", node.input().dtype, (batch, padded, *spatial), note=node.input().note or note)


@operator("from_channel_blocks")
def _from_channel_blocks(node: Node) -> Shape:
    """x; channels (without the padding), channels_last (of the result)."""
    batch, _, *spatial = node.shape()
    return join_image(node, batch, spatial, node.integer("channels"))


@operator("crop_or_pad")
def _crop_or_pad(node: Node) -> Shape:
    """x; sizes, axes (left out: all). The centre stays."""
    shape = node.shape()
    axes = (from_end(axis, len(shape)) for axis in node.ints("axes", range(len(shape))))
    sizes = dict(zip(axes, node.dims("sizes"), strict=True))
    return tuple(sizes.get(axis, dim) for axis, dim in enumerate(shape))


@operator("grid_sample")
def _grid_sample(node: Node) -> Shape:
    """x (channels first), grid [batch, spatial..., coordinates]."""
    return node.shape()[:2] + node.shape(1)[1:-1]


@operator("affine_grid")
def _affine_grid(node: Node) -> Shape:
    """matrices; size (of an image with its channels first)."""
    spatial = node.dims("size")[2:]
    return (node.shape()[0], *spatial, len(spatial))


@operator("region_pool")
def _region_pool(node: Node) -> Shape:
    """x (channels first), regions, any others; size. Gives one image of that size for each region."""
    return (node.shape(1)[0], node.shape()[1], *node.dims("size"))


@operator("crop_boxes", dtype=("float32",))
def _crop_boxes(node: Node) -> Shape:
    """images [batch, height, width, channels], boxes, any others; sizes."""
    return (node.shape(1)[0], *node.dims("sizes"), node.shape()[-1])


@operator("columns_to_image")
def _columns_to_image(node: Node) -> Shape:
    """x [batch, channels * block, blocks]; size, block."""
    batch, rows, _ = node.shape()
    channels = rows // math.prod(node.ints("block")) if node.known("block") else at_most(rows)
    return (batch, channels, *node.dims("size"))
