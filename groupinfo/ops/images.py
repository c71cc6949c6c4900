"""Operators that resample images."""

import math

import numpy as np

from groupinfo.graph import AtMost, Open, Shape
from groupinfo.graph.dims import is_bounded, is_exact
from groupinfo.ops.node import Node, from_end, require
from groupinfo.ops.registry import operator


def _scaled(dim: int, scale: float) -> int:
    if isinstance(dim, Open) or scale == 1:
        return dim
    size = math.floor(np.float32(scale) * np.float32(dim))  # Runtimes multiply in single precision.
    return AtMost(size) if isinstance(dim, AtMost) else size


@operator("resize")
def _resize(node: Node) -> Shape:
    """x; sizes or scales, axes (left out: all), fit ("not_larger" or "not_smaller" keeps the aspect ratio),
    method ("nearest", "linear", "cubic" or "area"), coordinates and rounding (both under ONNX's names)."""
    dims = list(node.shape())
    axes = [from_end(axis, len(dims)) for axis in node.ints("axes", range(len(dims)))]
    old = [dims[axis] for axis in axes]
    new = list(node.dims("sizes")) if node.given("sizes") else []
    if not new:
        scales = node.numbers("scales")
        require(len(scales) == len(axes), f"it has {len(scales)} scales for {len(axes)} axes")
        new = [_scaled(dim, scale) for dim, scale in zip(old, scales)]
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
