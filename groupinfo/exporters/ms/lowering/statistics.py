"""Reductions, rankings and norms."""

import math
from collections.abc import Sequence

import numpy as np

from groupinfo.exporters.ms.builder import Builder, dim, dims, inverse, rank
from groupinfo.exporters.ms.lowering.elementwise import along, power, times
from groupinfo.exporters.ms.lowering.movement import take
from groupinfo.exporters.ms.lowering.registry import lowers
from groupinfo.graph import Tensor
from groupinfo.ops import Node
from groupinfo.ops.node import from_end, shape_of
from groupinfo.ops.reductions import reduced_axes

# For each: what is done to the elements, how they are reduced, and what is done to that.
_REDUCTIONS = {
    **{name: (None, name, None) for name in ("sum", "mean", "prod", "max", "min")},
    "l1": ("abs", "sum", None),
    "l2": ("square", "sum", "sqrt"),
    "sum_square": ("square", "sum", None),
    "log_sum": (None, "sum", "log"),
    "all": (None, "min", None),
    "any": (None, "max", None),
}


def _reduced(builder: Builder, how: str, x: Tensor, axes: Sequence[int], keep_dims: bool = True) -> Tensor:
    return builder.emit(f"reduce_{how}", x, axes=tuple(axes), keep_dims=keep_dims) if axes else x


@lowers(" ".join(f"reduce_{name}" for name in _REDUCTIONS), "axes keep_dims empty_is_all")
def _reduce(builder: Builder, node: Node) -> Tensor:
    before, how, after = _REDUCTIONS[node.op.kind.removeprefix("reduce_")]
    x = builder.emit(before, node.input()) if before else node.input()
    x = _reduced(builder, how, x, reduced_axes(node), bool(node.attr("keep_dims", False)))
    return builder.emit(after, x) if after else x


@lowers("reduce_log_sum_exp", "axes keep_dims empty_is_all")
def _log_sum_exp(builder: Builder, node: Node) -> Tensor:
    x, axes = node.input(), reduced_axes(node)
    largest = _reduced(builder, "max", x, axes)
    total = _reduced(builder, "sum", builder.emit("exp", builder.emit("sub", x, largest)), axes)
    return builder.reshape(builder.emit("add", builder.emit("log", total), largest), shape_of(node.output()))


@lowers("arg_max arg_min", "axis keep_dims last index_type")
def _arg_extreme(builder: Builder, node: Node) -> Tensor:
    x, axis, last = node.input(), node.axis(rank(node.input()), 0), node.attr("last", False)
    if last:
        x = take(builder, x, range(dim(x, axis))[::-1], axis)
    found = builder.emit(node.op.kind, x, dtype="int32", axis=axis, keep_dims=True)
    if last:
        found = builder.emit("sub", dim(x, axis) - 1, found)
    return builder.cast(builder.reshape(found, shape_of(node.output())), node.output().dtype)


@lowers("top_k", "k axis smallest")
def _top_k(builder: Builder, node: Node) -> list[Tensor]:
    x, smallest = node.input(), node.attr("smallest", False)
    perm = list(range(rank(x)))
    axis = node.axis(len(perm), -1)
    perm[axis], perm[-1] = perm[-1], perm[axis]
    x = builder.transpose(builder.emit("neg", x) if smallest else x, perm)
    attrs = {"k": node.integer("k"), "axis": len(perm) - 1}
    best, indices = (builder.transpose(y, perm) for y in builder.emit_many("top_k", [x], [None, "int32"], attrs))
    return [builder.emit("neg", best) if smallest else best, indices]


@lowers("cumsum", "axis exclusive reverse")
def _cumsum(builder: Builder, node: Node) -> Tensor:
    flags = {name: node.attr(name, False) for name in ("exclusive", "reverse")}
    return builder.emit("cumsum", node.input(), axis=node.axis(rank(node.input())), **flags)


@lowers("softmax log_softmax", "axis to_end beta")
def _softmax(builder: Builder, node: Node) -> Tensor:
    x = times(builder, node.input(), node.attr("beta", 1))
    axis, shape, to_end = node.axis(rank(x), -1), shape_of(x), node.attr("to_end", False)
    if rank(x) <= 4 and (axis == rank(x) - 1 or not to_end):
        return builder.emit(node.op.kind, x, axis=axis)
    parts = (shape[:axis], shape[axis:]) if to_end else (shape[:axis], shape[axis : axis + 1], shape[axis + 1 :])
    rows = builder.reshape(x, [math.prod(part) for part in parts])
    return builder.reshape(builder.emit(node.op.kind, rows, axis=1), shape)


def _by_root_mean_square(builder: Builder, x: Tensor, axes: Sequence[int], epsilon: float) -> Tensor:
    mean = _reduced(builder, "mean", builder.emit("square", x), axes)
    return builder.emit("div", x, builder.emit("sqrt", builder.emit("add", mean, epsilon)))


def _standardized(builder: Builder, x: Tensor, axes: Sequence[int], epsilon: float) -> Tensor:
    return _by_root_mean_square(builder, builder.emit("sub", x, _reduced(builder, "mean", x, axes)), axes, epsilon)


def _affine(builder: Builder, node: Node, x: Tensor, axis: int | None = None) -> Tensor:
    """Apply a norm's scale and offset, which run along `axis` or else broadcast."""
    for index, kind in ((1, "mul"), (2, "add")):
        if node.has(index):
            term = node.input(index)
            x = builder.emit(kind, x, term if axis is None else along(builder, term, axis, rank(x)))
    return x


@lowers("batch_norm", "axis epsilon training")
def _batch_norm(builder: Builder, node: Node) -> Tensor:
    x, epsilon = node.input(), node.attr("epsilon")
    axis = node.axis(rank(x))
    if node.attr("training", False):
        others = [at for at in range(rank(x)) if at != axis]
        return _affine(builder, node, _standardized(builder, x, others, epsilon), axis)
    scale, offset, mean, variance = map(node.input, range(1, 5))
    factor = builder.emit("div", scale, builder.emit("sqrt", builder.emit("add", variance, epsilon)))
    shift = builder.emit("sub", offset, builder.emit("mul", mean, factor))
    scaled = builder.emit("mul", x, along(builder, factor, axis, rank(x)))
    return builder.emit("add", scaled, along(builder, shift, axis, rank(x)))


@lowers("layer_norm rms_norm", "axis epsilon")
def _layer_norm(builder: Builder, node: Node) -> Tensor:
    x, epsilon = node.input(), node.attr("epsilon")
    axis = node.axis(rank(x), -1)
    if node.op.kind == "rms_norm":
        return _affine(builder, node, _by_root_mean_square(builder, x, range(axis, rank(x)), epsilon))
    row = dims(x, slice(axis, None))
    terms = [node.input(at) if node.has(at) else builder.constant(np.full(row, 2 - at), x.dtype) for at in (1, 2)]
    if all(term.shape == row for term in terms):
        return builder.emit("layer_norm", x, *terms, axis=axis, epsilon=epsilon)
    return _affine(builder, node, _standardized(builder, x, range(axis, rank(x)), epsilon))


def _channel_axis(node: Node) -> int:
    return rank(node.input()) - 1 if node.attr("channels_last") else 1


@lowers("instance_norm", "channels_last epsilon")
def _instance_norm(builder: Builder, node: Node) -> Tensor:
    x, axis = node.input(), _channel_axis(node)
    spatial = [at for at in range(1, rank(x)) if at != axis]
    return _affine(builder, node, _standardized(builder, x, spatial, node.attr("epsilon")), axis)


@lowers("l2_normalize", "axes epsilon")
def _l2_normalize(builder: Builder, node: Node) -> Tensor:
    x = node.input()
    total = _reduced(builder, "sum", builder.emit("square", x), [from_end(at, rank(x)) for at in node.ints("axes")])
    least = max(node.attr("epsilon", 0), float(np.finfo(np.float32).tiny))
    return builder.emit("div", x, builder.emit("sqrt", builder.emit("maximum", total, least)))


@lowers("lrn", "channels_last size bias alpha beta")
def _lrn(builder: Builder, node: Node) -> Tensor:
    """As a product with a band matrix, since the runtime's LRN is wrong for few channels and has no even window."""
    axis, size = _channel_axis(node), node.integer("size")
    perm = [*(at for at in range(rank(node.input())) if at != axis), axis]
    x = builder.transpose(node.input(), perm)
    distance = np.subtract.outer(*[np.arange(dim(x, -1))] * 2)
    band = builder.constant((-((size - 1) // 2) <= distance) & (distance <= size // 2), x.dtype, "window")
    total = builder.emit("matmul", builder.emit("square", x), times(builder, band, node.attr("alpha")))
    divisor = power(builder, builder.emit("add", total, node.attr("bias")), node.attr("beta"))
    return builder.transpose(builder.emit("div", x, divisor), inverse(perm))
