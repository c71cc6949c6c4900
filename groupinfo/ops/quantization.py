"""Operators between real and quantised values, by a scale and a zero point or by the real range."""

import numpy as np

from groupinfo.graph import Array, Shape, Unknown
from groupinfo.graph.dims import ceil_div
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, Trait, operator


def _dequantized(node: Node, x: Array) -> Array:
    if quantization := node.input().quantization:
        scale, zero_point, axis = np.array(quantization.scales), np.array(quantization.zero_points), quantization.axis
    elif node.given("scale"):
        scale, zero_point = np.array(node.attr("scale")), np.array(node.attr("zero_point", 0))
        axis = node.attr("axis", 0)
    elif x.dtype.kind == "f":
        return x
    else:
        raise Unknown(f"{node.op.name} ({node.op.type}) has no scale and zero point")
    if scale.ndim > 1 or node.attr("block_size", 0):
        raise Unknown(f"{node.op.name} ({node.op.type}) is quantised in blocks")
    along = (-1,) + (1,) * (x.ndim - 1 - axis % x.ndim) if scale.size > 1 else ()
    real: Array = (x - zero_point.reshape(along if zero_point.size > 1 else ())) * scale.reshape(along)
    return real


@operator("dequantize", Trait.ELEMENTWISE, Trait.DECODES, dtype=("float32",), value=_dequantized)
@operator("quantize", Trait.ELEMENTWISE, dtype=("uint8",))
def _convert(node: Node) -> Shape:
    """x; scale, zero_point, axis and block_size, unless the tensor carries its quantisation."""
    return node.shape()


def _dequantized_by_range(node: Node, x: Array) -> Array:
    along = (-1,) + (1,) * (x.ndim - 1 - node.axis(x.ndim)) if node.given("axis") else ()
    low, high = (np.reshape(node.attr(name), along) for name in ("min", "max"))
    least, most, stored = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max, x.astype(np.float64)
    step = (high - low) / (most - least)
    match node.attr("mode"):
        case "MIN_COMBINED":
            real: Array = low + (stored - least) * step
        case "MIN_FIRST":  # The range is moved so that zero is one of the steps.
            start = np.sign(low) * np.floor(np.abs(low / step) + 0.5) * step
            real = np.where(step == 0, low, start + (stored - least) * step)
        case "SCALED":
            real = stored * (np.maximum(low / (least + node.attr("narrow")), high / most) if least else high / most)
        case mode:
            raise Unknown(f"{node.op.name} ({node.op.type}) has the unknown mode {mode}")
    return real


@operator("dequantize_range", Trait.ELEMENTWISE, dtype=("float32",), value=_dequantized_by_range)
def _dequantize_range(node: Node) -> Shape:
    """x; min, max, axis (optional: each index has its own range), mode, narrow (the least value is not used)."""
    return node.shape()


@operator("quantize_range", dtype=("uint8", "float32"))
def _quantize_range(node: Node) -> list[Result]:
    """x; as dequantize_range. Gives the values, and both ends of the range that they have."""
    shape = node.shape()
    ends = (shape[node.axis(len(shape))],) if node.given("axis") else ()
    return [shape, ends, ends]


@operator("fake_quantize", Trait.ELEMENTWISE)
def _fake_quantize(node: Node) -> Shape:
    """x; min and max (one, or one for each index of the last axis), levels (the integers that those two become).

    Without `levels` only its size is known."""
    return node.shape()


@operator("dynamic_quantize", dtype=("uint8", "float32", "uint8"))
def _dynamic_quantize(node: Node) -> list[Result]:
    """x. Gives it quantised to its own range, the scale and the zero point."""
    return [node.shape(), (), ()]


@operator("pack_codes", dtype=("uint8",))
def _pack_codes(node: Node) -> Shape:
    """x; axis, group (a number of codes), group_bits, word_bits."""
    dims = list(node.shape())
    axis = node.axis(len(dims))
    dims[axis] = ceil_div(ceil_div(dims[axis], node.attr("group")) * node.attr("group_bits"), node.attr("word_bits"))
    return tuple(dims)


@operator("unpack_codes", dtype=("uint8",))
def _unpack_codes(node: Node) -> Shape:
    """x; axis, count."""
    dims = list(node.shape())
    (dims[node.axis(len(dims))],) = node.dims("count")
    return tuple(dims)
