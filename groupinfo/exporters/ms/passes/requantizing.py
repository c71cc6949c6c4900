"""Integer kernels in the place of the real operators that lie between conversions.

Only kernels that round as TensorFlow Lite's reference ones do are used, since a network amplifies a step of difference.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from groupinfo.exporters.ms.builder import Builder, dim, dims, is_float, operands, rank, same_shape
from groupinfo.exporters.ms.lowering.images import is_grouped
from groupinfo.exporters.ms.lowering.movement import cropped
from groupinfo.exporters.ms.passes.quantized import Stored, quantized_constant, real_values, stored_values
from groupinfo.exporters.ms.rewriting import Replacement, improve
from groupinfo.graph import Array, Network, Quantization, Tensor
from groupinfo.graph.dims import ceil_div
from groupinfo.ops import Node
from groupinfo.ops.node import shape_of

_MOVING = ("reshape", "transpose", "concat", "split", "strided_slice", "max_pool", "pad", "resize")
_HIGHEST_RANK = 4
_DEEPEST_SEARCH = 4
"""How many rearrangements may lie between a kernel and the conversion of its result."""


def requantize(network: Network) -> Network:
    return improve(network, _rewritten) if any(op.kind == "dequantize" for op in network.ops) else network


def _rewritten(builder: Builder, node: Node) -> Replacement:
    if node.op.kind == "quantize" and is_float(node.input()):
        return _on_grid(builder, node.input(), _grid_of(node.output()), _DEEPEST_SEARCH)
    if _only_moves(node):
        inputs = [found for x in operands(node) if (found := _integers(builder, x))]
        if len(inputs) == len(node.op.inputs) and len({x.quantization for x in inputs}) == 1:
            return [builder.emit("dequantize", result) for result in _moved(builder, node, inputs)]
    return None


def _grid_of(tensor: Tensor) -> Quantization:
    assert tensor.quantization
    return tensor.quantization


def _only_moves(node: Node) -> bool:
    if node.op.kind not in _MOVING or (node.op.kind != "reshape" and rank(node.input()) > _HIGHEST_RANK):
        return False
    return not node.attr("value", 0) and node.attr("method", "nearest") == "nearest"


def _moved(builder: Builder, node: Node, inputs: Sequence[Tensor]) -> list[Tensor]:
    if node.op.kind == "reshape":
        return [builder.reshape(inputs[0], shape_of(node.output()))]
    dtypes = [None] * len(node.op.outputs)
    return builder.emit_many(node.op.kind, inputs, dtypes, dict(node.op.attrs), inputs[0].quantization)


def _integers(builder: Builder, real: Tensor, axis: int | None = None) -> Tensor | None:
    """The int8 tensor that a real one is converted from. Weights may have a scale for each index of `axis`."""
    if conversion := builder.producer(real, "dequantize"):
        return conversion.input()
    if not (real.data and isinstance(real.origin, Stored)):
        return None
    many = len(real.origin.grid.scales) > 1
    if many and (axis is None or len(real.origin.grid.scales) != dim(real, axis)):
        return None
    # Lowering has moved the weights, and fusing may have changed them.
    grid, values = replace(real.origin.grid, axis=(axis or 0) if many else 0), real.data.array()
    on_grid = np.allclose(real_values(grid, (0,), stored_values(grid, "int8", values)), values, rtol=1e-6, atol=0)
    return quantized_constant(builder, real, grid) if on_grid else None


def _on_grid(builder: Builder, real: Tensor, grid: Quantization, depth: int) -> Tensor:
    """A real tensor as int8, made by integer kernels as far back as there are any."""
    if real.constant:
        return quantized_constant(builder, real, grid)
    if (found := _integers(builder, real)) and rank(found) <= _HIGHEST_RANK:
        return found if found.quantization == grid else _scaled(builder, found, 1, grid)
    source = builder.source
    try:
        if depth and (node := builder.sole_producer(real, "reshape", "transpose", "concat")) and _only_moves(node):
            inputs = [_on_grid(builder, x, grid, depth - 1) for x in operands(node)]
            builder.absorb(node, named=True)
            return _moved(builder, node, inputs)[0]
        if (node := builder.sole_producer(real, *_KERNELS)) and rank(real) <= _HIGHEST_RANK:
            builder.absorb(node, named=True)
            if result := _KERNELS[node.op.kind](builder, node, grid):
                return result
    finally:
        builder.source = source
    return builder.emit("quantize", real, dtype="int8", grid=grid)


def _scaled(builder: Builder, x: Tensor, factor: float, grid: Quantization) -> Tensor:
    one = builder.add_tensor(replace(builder.constant([1], "int8"), quantization=Quantization((factor,), (0,))))
    return builder.emit("mul", x, one, grid=grid)


def _binary(builder: Builder, node: Node, grid: Quantization) -> Tensor | None:
    """The kernels broadcast rightly only a second operand along the last axis, and Mul ignores its activation."""
    shape, activation = shape_of(node.output()), node.attr("activation", None)
    whole, other = sorted(operands(node), key=lambda x: not same_shape(shape_of(x), shape))
    if not same_shape(shape_of(whole), shape):
        return None
    if not same_shape(shape_of(other), shape) and math.prod(shape_of(other)[:-1]) != 1:
        return None
    if node.op.kind == "mul" and activation and not _clips_as(grid, activation):
        return None
    a, b = _integers(builder, whole), _integers(builder, other)
    return builder.emit(node.op.kind, a, b, grid=grid, activation=activation) if a and b else None


def _clips_as(grid: Quantization, activation: str) -> bool:
    """Whether a grid ends where an activation would cut off anyway."""
    ends = stored_values(grid, "int8", np.array([0, 6 if activation == "relu6" else np.inf]))
    return np.array_equal(ends, [-128, 127])


def _weighted_operands(builder: Builder, node: Node, axis: int) -> list[Tensor] | None:
    x, weights, *bias = operands(node)
    stored_x, stored_weights = _integers(builder, x), _integers(builder, weights, axis)
    if not (stored_x and stored_weights and stored_weights.constant and all(term.constant for term in bias)):
        return None
    if not all(_grid_of(stored_weights).scales):
        return None
    scales = tuple(_grid_of(stored_x).scales[0] * scale for scale in _grid_of(stored_weights).scales)
    grid = Quantization(scales, (0,) * len(scales))
    real_bias = bias[0] if bias else builder.constant(np.zeros(dim(node.output(), -1)), "float32", "bias")
    return [stored_x, stored_weights, quantized_constant(builder, real_bias, grid, "int32")]


def _conv(builder: Builder, node: Node, grid: Quantization) -> Tensor | None:
    # The runtime's grouped integer convolution takes no scale for each channel.
    inputs = None if is_grouped(node) else _weighted_operands(builder, node, 0)
    return builder.emit("conv", *inputs, grid=grid, **node.op.attrs) if inputs else None


def _matmul(builder: Builder, node: Node, grid: Quantization) -> Tensor | None:
    if rank(node.input(1)) != 2 or node.attr("transpose_a", False):
        return None
    by_row = node.attr("transpose_b", False)
    if not (inputs := _weighted_operands(builder, node, 0 if by_row else 1)):
        return None
    x, weights, bias = inputs
    if not by_row:
        by_output = replace(_grid_of(weights), axis=0)
        weights = builder.computed(np.transpose, weights, shape=dims(weights)[::-1], quantization=by_output)
    rows = builder.reshape(x, (math.prod(shape_of(x)[:-1]), dim(x, -1)))
    result = builder.emit(
        "dense", rows, weights, bias, grid=grid, has_bias=True, activation=node.attr("activation", None)
    )
    return builder.reshape(result, shape_of(node.output()))


def _by_phase(strides: Sequence[int], taps: Sequence[int], zero_points: Array, weights: Array) -> Array:
    """A transposed convolution's filter as a plain one, with output channels for each cell of a stride."""
    inputs, height, width, outputs = weights.shape
    whole = np.empty((inputs, taps[0] * strides[0], taps[1] * strides[1], outputs), weights.dtype)
    whole[...], whole[:, :height, :width] = zero_points, weights
    phases = whole.reshape(inputs, taps[0], strides[0], taps[1], strides[1], outputs)[:, ::-1, :, ::-1]
    return phases.transpose(2, 4, 5, 1, 3, 0).reshape(-1, *taps, inputs)


def _conv_transpose(builder: Builder, node: Node, grid: Quantization) -> Tensor | None:
    """The runtime's own kernel is wrong, so a convolution makes all cells of a stride, which are then interleaved."""
    strides, (batch, height, width, _) = node.attr("strides"), node.shape()
    taps = [ceil_div(size, stride) for size, stride in zip(node.attr("kernel"), strides)]
    counts = (height + taps[0] - 1, width + taps[1] - 1)
    sides = zip(node.attr("padding"), counts, strides, dims(node.output(), slice(1, 3)))
    margins = [(before, count * stride - before - size) for (before, _), count, stride, size in sides]
    inputs = _weighted_operands(builder, node, 3)
    if not inputs or node.attr("dilations") != (1, 1) or min(map(min, margins)) < 0:
        return None
    (x, weights, bias), cells, channels = inputs, math.prod(strides), dim(node.output(), 3)

    def for_all_cells(tensor: Tensor, arrange: Callable[[Array], Array], *others: int) -> Tensor:
        old = _grid_of(tensor)
        new = Quantization(old.scales * cells, old.zero_points * cells) if len(old.scales) > 1 else old
        return builder.computed(arrange, tensor, shape=(cells * channels, *others), quantization=new)

    weights = for_all_cells(
        weights, partial(_by_phase, strides, taps, np.array(_grid_of(weights).zero_points)), *taps, dim(x, 3)
    )
    window = {"kernel": tuple(taps), "strides": (1, 1), "padding": tuple((count - 1,) * 2 for count in taps)}
    attrs = {**node.op.attrs, **window, "filter_layout": "OSI", "out_channel": cells * channels}
    y = builder.emit("conv", x, weights, for_all_cells(bias, partial(np.tile, reps=cells)), grid=grid, **attrs)
    y = builder.transpose(
        builder.reshape(y, (batch * counts[0], counts[1], strides[0], strides[1] * channels)), (0, 2, 1, 3)
    )
    y = builder.reshape(y, (batch, counts[0] * strides[0], counts[1] * strides[1], channels))
    return cropped(builder, y, [(0, 0), *margins, (0, 0)])


def _leaky_relu(builder: Builder, node: Node, grid: Quantization) -> Tensor | None:
    """The runtime's own kernel tests the stored number's sign and not the real one's."""
    if not (x := _integers(builder, node.input())) or not 0 < node.attr("alpha") <= 1:
        return None
    sides = (builder.emit("dequantize", _scaled(builder, x, factor, grid)) for factor in (1, node.attr("alpha")))
    return builder.emit("quantize", builder.emit("maximum", *sides), dtype="int8", grid=grid)


def _avg_pool(builder: Builder, node: Node, grid: Quantization) -> Tensor | None:
    """Many means lie halfway between two steps. A nudge away from the stored 0 settles which they take."""
    nudge = 1 / (512 * math.prod(node.attr("kernel")))
    nudged = builder.emit(
        "add", builder.emit("mul", node.output(), 1 + nudge), nudge * grid.zero_points[0] * grid.scales[0]
    )
    return builder.emit("quantize", nudged, dtype="int8", grid=grid)


_KERNELS: dict[str, Callable[[Builder, Node, Quantization], Tensor | None]] = {
    "add": _binary,
    "mul": _binary,
    "conv": _conv,
    "conv_transpose": _conv_transpose,
    "matmul": _matmul,
    "leaky_relu": _leaky_relu,
    "avg_pool": _avg_pool,
}
