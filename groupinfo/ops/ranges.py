"""Quantisation that is given by the real range of a tensor, instead of a scale and a zero point."""

import numpy as np

from groupinfo.graph import Array, Shape, Unknown
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, Trait, operator


def _real_values(node: Node, x: Array) -> Array:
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


@operator("dequantize_range", Trait.ELEMENTWISE, dtype=("float32",), value=_real_values)
def _dequantize_range(node: Node) -> Shape:
    """x; min, max, axis (optional: each index has its own range), mode, narrow (the least value is not used)."""
    return node.shape()


@operator("quantize_range", dtype=("uint8", "float32"))
def _quantize_range(node: Node) -> list[Result]:
    """x; as dequantize_range. Gives the values, and both ends of the range that they have."""
    shape = node.shape()
    ends = (shape[node.axis(len(shape))],) if node.given("axis") else ()
    return [shape, ends, ends]
