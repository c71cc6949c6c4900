"""Quantised operators: first as real ones between conversions, and after lowering as integer kernels again.

So only lowering's real arithmetic has to be right, and whatever has no trustworthy integer kernel stays as that.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from groupinfo.exporters.ms.builder import Builder, dims, expressible, is_float, operands, rank
from groupinfo.exporters.ms.rewriting import Replacement, improve, rewrite
from groupinfo.exporters.ms.spelling import is_opaque
from groupinfo.graph import Array, Network, Quantization, Tensor
from groupinfo.ops import OPERATORS, Node, Trait
from groupinfo.schemas.ms import Corrections

_UNSIGNED_SHIFT = 128
_WEIGHTED = ("conv", "conv_transpose", "matmul")
_INTEGER_KERNELS = (*_WEIGHTED, "add")
_MOVING_KERNELS = ("reshape", "transpose", "concat", "split", "strided_slice", "max_pool", "pad", "resize")
_LONGEST_LOWERING = 4


class _Stored(NamedTuple):
    """The `origin` of real weights that the source has as integers."""

    grid: Quantization


def as_real_numbers(network: Network) -> Network:
    converts = any(op.kind in ("quantize", "dequantize") or "x_scale" in op.params for op in network.ops)
    return rewrite(network, _real_operator) if converts or any(map(_grid, network.tensors.values())) else network


def _grid(tensor: Tensor) -> Quantization | None:
    grid = tensor.quantization
    return grid if grid and "int" in (tensor.dtype or "") and any(grid.scales) else None


def _given_grid(node: Node, scale: str, zero_point: str, axis: int = 0) -> Quantization | None:
    """A grid that the operator has among its parameters."""
    if not node.given(scale):
        return None
    scales, zero_points = node.numbers(scale), node.ints(zero_point, 0)
    return Quantization(scales, zero_points * (len(scales) // len(zero_points)), axis)


def _operand_grids(node: Node) -> list[Quantization | None]:
    op = node.op
    if op.kind == "concat":
        return [_given_grid(node, f"scale_{index}", f"zero_point_{index}") for index in range(len(op.inputs))]
    by_column = op.kind == "matmul" and not node.attr("transpose_b", False)
    x = _given_grid(node, "x_scale", "x_zero_point")
    weights = _given_grid(node, "w_scale", "w_zero_point", -1 if by_column else 0)
    if op.kind == "select" or not (x and weights):
        return [None, x, weights] if weights else [x]
    scales = tuple(x.scales[0] * scale * node.attr("alpha", 1) for scale in weights.scales)
    return [x, weights, Quantization(scales, (0,) * len(scales), -1)]


def _real_operator(builder: Builder, node: Node) -> Replacement:
    op = node.op
    if op.kind in ("quantize", "dequantize"):
        expressible(not node.attr("block_size", 0), "it is quantised in blocks")
        given = _given_grid(node, "scale", "zero_point", node.attr("axis", 0))
        if op.kind == "dequantize":
            expressible(given or _grid(node.input()) or is_float(node.input()), "its operand has no scale")
            return _real(builder, node.input(), given)
        return _quantized(builder, _real(builder, node.input()), node.output(), given)
    if op.calls or is_opaque(op) or op.kind == "cast" or Trait.SHAPE_ONLY in OPERATORS[op.kind].traits:
        return None
    inputs, by_parameters = (
        [node.tensors.get(name) for name in op.inputs],
        not op.params.keys().isdisjoint(("x_scale", "y_scale")),
    )
    if not by_parameters and not any(x and _grid(x) for x in inputs):
        return None

    grids = [*_operand_grids(node), *[None] * len(inputs)]
    reads = tuple(_real(builder, x, grid).name if x else "" for x, grid in zip(inputs, grids))
    params = {
        role: _real(builder, node.tensors[name]).name if role == "value" else name
        for role, name in op.params.items()
        if "scale" not in role.split("_") and "zero_point" not in role
    }
    attrs = {name: value for name, value in op.attrs.items() if not (by_parameters and name == "requantizes")}
    keeps_grid = Trait.MOVES in OPERATORS[op.kind].traits or op.kind in ("max_pool", "resize")
    results, writes = [], []
    for result in (node.tensors[name] for name in op.writes):
        grid = _given_grid(node, "y_scale", "y_zero_point") or _grid(result)
        if keeps_grid and result.dtype == node.input().dtype:
            grid = grid or _grid(node.input())
        expressible(grid or result.dtype not in ("int8", "uint8"), "it computes on stored integers")
        real = (
            builder.add_tensor(replace(result, dtype="float32", quantization=None))
            if grid
            else builder.add_tensor(result)
        )
        writes.append(real.name)
        results.append((real, result, grid))
    names = iter(writes)
    builder.append(
        replace(
            op, inputs=reads, outputs=tuple(name and next(names) for name in op.outputs), params=params, attrs=attrs
        )
    )
    made = iter([_quantized(builder, *result) if result[2] else result[0] for result in results])
    return [next(made) if name else node.input() for name in op.outputs]


def _along_axis(values: Sequence[float], grid: Quantization, count: int) -> Array:
    return np.reshape(values, (-1,) + (1,) * (count - 1 - grid.axis % count) if len(values) > 1 else ())


def _real_values(grid: Quantization, offsets: Sequence[float], stored: Array) -> Array:
    zero_points, scales, means = (_along_axis(v, grid, stored.ndim) for v in (grid.zero_points, grid.scales, offsets))
    return (stored.astype(np.float64) - zero_points) * scales + means


def _stored_values(grid: Quantization, dtype: str, real: Array) -> Array:
    zero_points, scales = (_along_axis(values, grid, real.ndim) for values in (grid.zero_points, grid.scales))
    steps = np.rint(real / scales.astype(np.float64 if dtype == "int32" else np.float32)).astype(np.float64)
    return np.clip(steps + zero_points, np.iinfo(dtype).min, np.iinfo(dtype).max)


def _signed(grid: Quantization, dtype: str | None) -> Quantization:
    if dtype != "uint8":
        return grid
    return replace(grid, zero_points=tuple(point - _UNSIGNED_SHIFT for point in grid.zero_points))


def _real(builder: Builder, x: Tensor, given: Quantization | None = None) -> Tensor:
    if (grid := given or _grid(x)) is None:
        return x
    if x.constant:
        values = partial(_real_values, grid, x.origin.means if isinstance(x.origin, Corrections) else (0,))
        return builder.computed(values, x, dtype="float32", quantization=None, origin=_Stored(_signed(grid, x.dtype)))
    if x.dtype not in ("int8", "uint8") or len(grid.scales) > 1 or x.quantization not in (None, replace(grid, axis=0)):
        zero_points, scales = (_along_axis(values, grid, rank(x)) for values in (grid.zero_points, grid.scales))
        shifted = builder.emit("sub", builder.cast(x, "float32"), builder.constant(zero_points, "float32"))
        return builder.emit("mul", shifted, builder.constant(scales, "float32"))
    grid = replace(grid, axis=0)
    builder.tensors[x.name] = x = replace(x, quantization=grid)
    if x.dtype == "uint8":
        unsigned = builder.producer(x, "quantize")
        x = unsigned.input() if unsigned else builder.emit("quantize", x, dtype="int8", grid=_signed(grid, "uint8"))
    return builder.once(("real", x.name), lambda: builder.emit("dequantize", x))


def _quantized(builder: Builder, real: Tensor, like: Tensor, given: Quantization | None = None) -> Tensor:
    grid = given or _grid(like)
    expressible(grid and like.dtype in ("int8", "uint8"), f"the runtime does not quantise to {like.dtype}")
    assert grid and like.dtype
    if real.constant:
        return builder.computed(partial(_stored_values, grid, like.dtype), real, dtype=like.dtype, quantization=grid)
    expressible(len(grid.scales) == 1, "its result has a scale for each channel")
    grid = replace(grid, axis=0)
    signed = builder.emit("quantize", real, dtype="int8", grid=_signed(grid, like.dtype))
    return signed if like.dtype == "int8" else builder.emit("quantize", signed, dtype="uint8", grid=grid)


def requantize(network: Network) -> Network:
    """Put integer kernels in the place of the real operators that lie between conversions."""
    return improve(network, _integer_operator) if any(op.kind == "dequantize" for op in network.ops) else network


def _integers(builder: Builder, x: Tensor) -> Tensor | None:
    """The int8 tensor that a real one is converted from."""
    conversion = builder.producer(x, "dequantize")
    return conversion.input() if conversion else None


def _only_moves(node: Node) -> bool:
    if node.op.kind == "pad":
        return not node.attr("value")
    return node.op.kind in _MOVING_KERNELS and node.attr("method", "nearest") == "nearest"


def _moved(builder: Builder, node: Node, inputs: Sequence[Tensor]) -> list[Tensor]:
    return builder.emit_many(
        node.op.kind, inputs, [None] * len(node.op.outputs), dict(node.op.attrs), inputs[0].quantization
    )


def _integer_operator(builder: Builder, node: Node) -> Replacement:
    if node.op.kind == "quantize" and is_float(node.input()):
        assert (grid := node.output().quantization)
        return _on_grid(builder, node.input(), grid, _LONGEST_LOWERING)
    if _only_moves(node) and not node.op.params:
        inputs = [found for x in operands(node) if (found := _integers(builder, x))]
        if len(inputs) == len(node.op.inputs) and len({x.quantization for x in inputs}) == 1:
            return [builder.emit("dequantize", result) for result in _moved(builder, node, inputs)]
    return None


def _on_grid(builder: Builder, real: Tensor, grid: Quantization, depth: int) -> Tensor:
    """A real tensor as int8, made by integer kernels as far back as there are any."""
    if real.constant:
        return builder.computed(partial(_stored_values, grid, "int8"), real, dtype="int8", quantization=grid)
    if (found := _integers(builder, real)) and found.quantization == grid:
        return found
    source = builder.source
    if (node := builder.sole_producer(real, *_INTEGER_KERNELS)) and (inputs := _integer_operands(builder, node)):
        builder.absorb(node, named=True)
        found = builder.emit(node.op.kind, *inputs, dtype="int8", grid=grid, **node.op.attrs)
    elif depth and (node := builder.sole_producer(real, "reshape", "transpose", "concat")):
        inputs = [_on_grid(builder, x, grid, depth - 1) for x in operands(node)]
        builder.absorb(node, named=True)
        (found,) = _moved(builder, node, inputs)
    else:
        found = builder.emit("quantize", real, dtype="int8", grid=grid)
    builder.source = source
    return found


def _integer_operands(builder: Builder, node: Node) -> list[Tensor] | None:
    if node.op.kind not in _WEIGHTED:
        inputs = [_integers(builder, x) or _stored(builder, x, None) for x in operands(node)]
        return [x for x in inputs if x] if all(inputs) else None
    x, weights, *bias = operands(node)
    by_column = node.op.kind == "conv_transpose" or (node.op.kind == "matmul" and not node.attr("transpose_b", False))
    stored_x, stored_weights = _integers(builder, x), _stored(builder, weights, rank(weights) - 1 if by_column else 0)
    if not (stored_x and stored_x.quantization and stored_weights and stored_weights.quantization):
        return None
    if not bias:
        return [stored_x, stored_weights]
    scales = tuple(stored_x.quantization.scales[0] * scale for scale in stored_weights.quantization.scales)
    grid = Quantization(scales, (0,) * len(scales))
    stored_bias = builder.computed(partial(_stored_values, grid, "int32"), bias[0], dtype="int32", quantization=grid)
    return [stored_x, stored_weights, stored_bias]


def _stored(builder: Builder, real: Tensor, axis: int | None) -> Tensor | None:
    """Real weights as the integers that they came from, if they still are those. `axis` may have many scales."""
    if not (real.data and isinstance(real.origin, _Stored)):
        return None
    grid = replace(real.origin.grid, axis=axis or 0)
    if len(grid.scales) > 1 and (axis is None or len(grid.scales) != dims(real)[axis]):
        return None
    values = real.data.array()
    stored = _stored_values(grid, "int8", values)
    if not np.allclose(_real_values(grid, (0,), stored), values, rtol=1e-6, atol=0):
        return None
    return builder.computed(lambda _: stored, real, dtype="int8", quantization=grid, origin=None)
