"""Quantised operators as real ones between conversions. After lowering, `requantizing` finds integer kernels again.

So only lowering's real arithmetic has to be right, and whatever has no trustworthy integer kernel stays as that.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from groupinfo.exporters.ms.builder import Builder, expressible, is_float, rank
from groupinfo.exporters.ms.lowering import LOWERINGS
from groupinfo.exporters.ms.rewriting import Replacement, rewrite
from groupinfo.graph import Array, Network, Quantization, Tensor
from groupinfo.ops import OPERATORS, Node, Trait
from groupinfo.schemas.ms import Corrections

_UNSIGNED_SHIFT = 128
_BYTES = ("int8", "uint8")


class Stored(NamedTuple):
    """The `origin` of real weights that the source has as integers."""

    grid: Quantization


def as_real_numbers(network: Network) -> Network:
    converts = any(op.kind in ("quantize", "dequantize") or "x_scale" in op.params for op in network.ops)
    return rewrite(network, _rewritten) if converts or any(map(_grid, network.tensors.values())) else network


def _rewritten(builder: Builder, node: Node) -> Replacement:
    op = node.op
    if op.kind in ("quantize", "dequantize"):
        return _conversion(builder, node)
    if op.kind not in LOWERINGS or op.calls or op.kind == "cast" or Trait.SHAPE_ONLY in OPERATORS[op.kind].traits:
        return None
    if node.given("x_scale") or node.given("y_scale") or any(_grid(node.tensors[name]) for name in op.reads):
        return _real_operator(builder, node)
    return None


def _conversion(builder: Builder, node: Node) -> Tensor:
    expressible(not node.attr("block_size", 0), "it is quantised in blocks")
    x, given = node.input(), _given_grid(node, "scale", "zero_point", node.attr("axis", 0))
    if node.op.kind == "quantize":
        return _quantized(builder, _real(builder, x), node.output().dtype, given or _grid(node.output()))
    expressible(given or _grid(x) or is_float(x), "its operand has no scale")
    return _real(builder, x, given)


def _real_operator(builder: Builder, node: Node) -> list[Tensor]:
    op, given = node.op, dict(enumerate(_operand_grids(node)))
    reads = [name and _real(builder, node.tensors[name], given.get(index)).name for index, name in enumerate(op.inputs)]
    params = {
        role: _real(builder, node.tensors[name]).name if role == "value" else name
        for role, name in op.params.items()
        if "scale" not in role.split("_") and "zero_point" not in role
    }
    attrs = {**op.attrs, "requantizes": False} if any(given.values()) else op.attrs
    stored = [node.tensors[name or op.writes[0]] for name in op.outputs]
    grids = [_result_grid(node, result) for result in stored]
    real = [
        builder.add_tensor(replace(result, dtype="float32", quantization=None) if grid else result)
        for result, grid in zip(stored, grids)
    ]
    writes = tuple(name and result.name for name, result in zip(op.outputs, real))
    builder.append(replace(op, inputs=tuple(reads), outputs=writes, params=params, attrs=attrs))
    return [_quantized(builder, y, result.dtype, grid) if grid else y for y, result, grid in zip(real, stored, grids)]


def _grid(tensor: Tensor) -> Quantization | None:
    grid = tensor.quantization
    return grid if grid and "int" in (tensor.dtype or "") and any(grid.scales) else None


def _given_grid(node: Node, scale: str, zero_point: str, axis: int = 0) -> Quantization | None:
    """A grid that the operator has among its parameters."""
    if not node.given(scale):
        return None
    scales, zero_points = node.numbers(scale), node.ints(zero_point, 0)
    return Quantization(scales, zero_points * (len(scales) // len(zero_points)), axis if len(scales) > 1 else 0)


def _operand_grids(node: Node) -> list[Quantization | None]:
    op = node.op
    if op.kind == "concat":
        return [_given_grid(node, f"scale_{index}", f"zero_point_{index}") for index in range(len(op.inputs))]
    by_column = op.kind == "matmul" and not node.attr("transpose_b", False)
    x = _given_grid(node, "x_scale", "x_zero_point")
    weights = _given_grid(node, "w_scale", "w_zero_point", -1 if by_column else 0)
    expressible(not x or len(x.scales) == 1, "its first operand has many scales")
    if not (x and weights):
        return [x]
    if op.kind == "select":
        return [None, x, weights]
    scales = tuple(x.scales[0] * scale * node.attr("alpha", 1) for scale in weights.scales)
    return [x, weights, Quantization(scales, (0,) * len(scales), -1)]


def _result_grid(node: Node, result: Tensor) -> Quantization | None:
    grid = _given_grid(node, "y_scale", "y_zero_point") or _grid(result)
    only_picks = (
        Trait.MOVES in OPERATORS[node.op.kind].traits
        or node.op.kind == "max_pool"
        or node.attr("method", None) == "nearest"
    )
    if not grid and only_picks and result.dtype == node.input().dtype:
        grid = _grid(node.input())
    expressible(grid or result.dtype not in _BYTES, "it computes on stored integers")
    expressible(grid or not node.attr("requantizes", False) or is_float(result), "it computes on stored integers")
    return grid


def _along_axis(values: Sequence[float], grid: Quantization, count: int) -> Array:
    return np.reshape(values, (-1,) + (1,) * (count - 1 - grid.axis % count) if len(values) > 1 else ())


def real_values(grid: Quantization, offsets: Sequence[float], stored: Array) -> Array:
    zero_points, scales, means = (_along_axis(v, grid, stored.ndim) for v in (grid.zero_points, grid.scales, offsets))
    real: Array = (stored.astype(np.float64) - zero_points) * scales + means
    return real


def stored_values(grid: Quantization, dtype: str, real: Array) -> Array:
    zero_points, scales = (_along_axis(values, grid, real.ndim) for values in (grid.zero_points, grid.scales))
    scales = np.where(scales == 0, 1, scales).astype(np.float64 if dtype == "int32" else np.float32)
    with np.errstate(all="ignore"):
        steps = np.rint(real / scales).astype(np.float64)
    stored: Array = np.clip(steps + zero_points, np.iinfo(dtype).min, np.iinfo(dtype).max)
    return stored


def quantized_constant(builder: Builder, real: Tensor, grid: Quantization, dtype: str = "int8") -> Tensor:
    return builder.computed(partial(stored_values, grid, dtype), real, dtype=dtype, quantization=grid, origin=None)


def _signed(grid: Quantization, dtype: str | None) -> Quantization:
    """The runtime's kernels are for int8 only."""
    if dtype != "uint8":
        return grid
    return replace(grid, zero_points=tuple(point - _UNSIGNED_SHIFT for point in grid.zero_points))


def _real(builder: Builder, x: Tensor, given: Quantization | None = None) -> Tensor:
    if (grid := given or _grid(x)) is None:
        return x
    if x.constant:
        values = partial(real_values, grid, x.origin.means if isinstance(x.origin, Corrections) else (0,))
        return builder.computed(values, x, dtype="float32", quantization=None, origin=Stored(_signed(grid, x.dtype)))
    if x.dtype not in _BYTES or len(grid.scales) > 1 or x.quantization not in (None, grid):
        zero_points, scales = (_along_axis(values, grid, rank(x)) for values in (grid.zero_points, grid.scales))
        shifted = builder.emit("sub", builder.cast(x, "float32"), builder.constant(zero_points, "float32"))
        return builder.emit("mul", shifted, builder.constant(scales, "float32"))
    builder.tensors[x.name] = x = replace(x, quantization=grid)
    if x.dtype == "uint8":
        unsigned = builder.producer(x, "quantize")
        x = unsigned.input() if unsigned else builder.emit("quantize", x, dtype="int8", grid=_signed(grid, "uint8"))
    return builder.once(("real", x.name), lambda: builder.emit("dequantize", x))


def _quantized(builder: Builder, real: Tensor, dtype: str | None, grid: Quantization | None) -> Tensor:
    expressible(grid and dtype in _BYTES, f"the runtime does not quantise to {dtype}")
    assert grid and dtype
    if real.constant:
        return quantized_constant(builder, real, grid, dtype)
    expressible(len(grid.scales) == 1, "its result has a scale for each channel")
    signed = builder.emit("quantize", real, dtype="int8", grid=_signed(grid, dtype))
    return signed if dtype == "int8" else builder.emit("quantize", signed, dtype="uint8", grid=grid)
