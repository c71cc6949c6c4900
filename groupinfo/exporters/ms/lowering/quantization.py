"""Quantisation that a model spells out, in real arithmetic."""

import math

import numpy as np

from groupinfo.exporters.ms.builder import Builder, expressible
from groupinfo.exporters.ms.lowering.elementwise import clipped, rounded, select
from groupinfo.exporters.ms.lowering.registry import lowers
from groupinfo.graph import Op, Tensor
from groupinfo.ops import Node
from groupinfo.ops.node import shape_of


@lowers("quantize dequantize")
def _conversion(builder: Builder, node: Node) -> Op:
    """`quantized` has made these, on tensors that carry their grids."""
    return node.op


@lowers("dynamic_quantize")
def _dynamic_quantize(builder: Builder, node: Node) -> list[Tensor]:
    x, op = node.input(), builder.emit
    flat = builder.reshape(x, (math.prod(shape_of(x)),))
    low, high = (
        op(side, op(f"reduce_{side[:3]}", flat, axes=(0,), keep_dims=True), 0) for side in ("minimum", "maximum")
    )
    width = op("sub", high, low)
    scale = select(builder, op("equal", width, 0), 1, op("div", width, 255))
    zero_point = clipped(builder, rounded(builder, op("div", op("neg", low), scale)), 0, 255)
    stored = clipped(builder, op("add", rounded(builder, op("div", x, scale)), zero_point), 0, 255)
    stored, scale, zero_point = (
        builder.reshape(stored, shape_of(x)),
        *(builder.reshape(y, ()) for y in (scale, zero_point)),
    )
    return [builder.cast(stored, "uint8"), scale, builder.cast(zero_point, "uint8")]


@lowers("fake_quantize", "min max levels")
def _fake_quantize(builder: Builder, node: Node) -> Tensor:
    """The range is first shifted so that 0 is one of its levels."""
    expressible(node.given("levels"), "the export has no counterpart for it")
    first, last, low, high = (
        np.array(value, np.float32) for value in (*node.attr("levels"), node.attr("min"), node.attr("max"))
    )
    expressible((low < high).all(), "its range is empty")
    step = (high - low) / (last - first)
    zero = np.floor(np.clip(first - low / step, first, last) + np.float32(0.5))
    x, op = node.input(), builder.emit
    values = ((first - zero) * step, (last - zero) * step, step, 1 / step)
    least, most, size, per_unit = (builder.constant(value, x.dtype) for value in values)
    steps = op("mul", op("sub", op("minimum", op("maximum", x, least), most), least), per_unit)
    return op("add", op("mul", op("floor", op("add", steps, 0.5)), size), least)
