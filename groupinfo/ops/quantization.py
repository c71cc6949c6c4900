"""Operators between real and quantised values."""

import numpy as np

from groupinfo.graph import Array, Shape, Unknown
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Trait, operator


def _dequantized(node: Node, x: Array) -> Array:
    if quantization := node.input().quantization:
        scale, zero_point, axis = np.array(quantization.scales), np.array(quantization.zero_points), quantization.axis
    elif node.given("scale"):
        scale, zero_point, axis = (
            np.array(node.attr("scale")),
            np.array(node.attr("zero_point", 0)),
            node.attr("axis", 0),
        )
    elif x.dtype.kind == "f":
        return x
    else:
        raise Unknown(f"{node.op.name} ({node.op.type}) has no scale and zero point")
    if scale.ndim > 1:
        raise Unknown(f"{node.op.name} ({node.op.type}) is quantised in blocks")
    along = (-1,) + (1,) * (x.ndim - 1 - axis % x.ndim) if scale.size > 1 else ()
    real: Array = (x - zero_point.reshape(along if zero_point.size > 1 else ())) * scale.reshape(along)
    return real


@operator("dequantize", Trait.ELEMENTWISE, Trait.DECODES, dtype=("float32",), value=_dequantized)
@operator("quantize", Trait.ELEMENTWISE, dtype=("uint8",))
def _convert(node: Node) -> Shape:
    """x; scale, zero_point and axis, unless the tensor carries its quantisation."""
    return node.shape()


@operator("fake_quantize", Trait.ELEMENTWISE)
def _fake_quantize(node: Node) -> Shape:
    """x."""
    return node.shape()
