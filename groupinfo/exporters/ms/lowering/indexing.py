"""Operators that pick or replace elements by index. All become a Gather along one axis, or a choice by a mask."""

import math
from collections.abc import Sequence

import numpy as np

from groupinfo.exporters.ms.builder import Builder, dim, dims, expressible, operands, rank, single_value
from groupinfo.exporters.ms.lowering.elementwise import scalar, select
from groupinfo.exporters.ms.lowering.movement import cut_along
from groupinfo.exporters.ms.lowering.registry import lowers
from groupinfo.graph import Tensor
from groupinfo.ops import Node
from groupinfo.ops.node import shape_of


def _steps(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _wrapped(builder: Builder, indices: Tensor, sizes: Sequence[int]) -> Tensor:
    """Indices of which none counts from the end."""
    negative = builder.cast(builder.emit("less", indices, 0), "int32")
    return builder.emit("add", indices, builder.emit("mul", negative, builder.constant(sizes, "int32")))


def _gathered(builder: Builder, x: Tensor, indices: Tensor, axis: int, shape: Sequence[int]) -> Tensor:
    return builder.reshape(builder.emit("gather", x, builder.with_rank(indices, 1), axis=axis), shape)


@lowers("gather", "axis batch_dims")
def _gather(builder: Builder, node: Node) -> Tensor:
    x, indices, shape = node.input(), builder.cast(node.input(1), "int32"), shape_of(node.output())
    axis, batch = node.axis(rank(x), 0), node.attr("batch_dims", 0)
    batch += rank(indices) if batch < 0 else 0
    if (position := single_value(indices)) is not None:
        return builder.reshape(cut_along(builder, x, axis, range(dim(x, axis))[position], 1), shape)
    if not batch:
        return _gathered(builder, x, indices, axis, shape)
    expressible(batch == axis, "it gathers in batches along a later axis")
    return _picked(builder, node, builder.reshape(indices, (*dims(indices), 1)), batch)


@lowers("gather_nd", "batch_dims")
def _gather_nd(builder: Builder, node: Node) -> Tensor:
    return _picked(builder, node, node.input(1), node.attr("batch_dims", 0))


def _rows(builder: Builder, x: Tensor, indices: Tensor, batch: int) -> tuple[Tensor, Tensor]:
    """`x` as a flat table, and the row of it that each row of indices means after `batch` shared axes."""
    shape, depth = dims(x), dim(indices, -1)
    indexed, batches = shape[batch : batch + depth], math.prod(shape[:batch])
    rows = builder.reshape(indices, (batches, math.prod(shape_of(indices)[batch:-1]), depth))
    rows = builder.emit("mul", _wrapped(builder, rows, indexed), builder.constant(_steps(indexed), "int32"))
    rows = builder.emit("reduce_sum", rows, axes=(2,))
    if batch:
        rows = builder.emit("add", rows, builder.constant(np.arange(batches)[:, None] * math.prod(indexed), "int32"))
    return builder.reshape(x, (batches * math.prod(indexed), math.prod(shape[batch + depth :]))), rows


def _picked(builder: Builder, node: Node, indices: Tensor, batch: int) -> Tensor:
    return _gathered(builder, *_rows(builder, node.input(), indices, batch), 0, shape_of(node.output()))


@lowers("gather_elements", "axis")
def _gather_elements(builder: Builder, node: Node) -> Tensor:
    x, indices = operands(node)
    axis, shape = node.axis(rank(x), 0), dims(x)
    steps, grids = _steps(shape), np.indices(dims(indices), sparse=True)
    starts = sum((grid * step for at, (grid, step) in enumerate(zip(grids, steps)) if at != axis), np.zeros(1, int))
    offsets = builder.emit("mul", _wrapped(builder, indices, [shape[axis]]), steps[axis])
    positions = builder.emit("add", offsets, builder.constant(starts, "int32"))
    return builder.emit("gather", builder.reshape(x, (math.prod(shape),)), positions, axis=0)


@lowers("update_nd")
def _update_nd(builder: Builder, node: Node) -> Tensor:
    """Each row of the result is gathered from the updates, or else stays."""
    x, indices, updates = operands(node)
    table, rows = _rows(builder, x, indices, 0)
    count, (length, width) = math.prod(dims(rows)), dims(table)
    if rows.data:
        numbers = np.zeros(length, int)
        numbers[rows.data.array().ravel()] = np.arange(1, count + 1)
        latest = builder.constant(numbers, "int32")
    else:
        hits = builder.emit("equal", rows, builder.constant(np.arange(length)[:, None], "int32"))
        numbered = builder.emit("mul", builder.cast(hits, "int32"), builder.constant(np.arange(1, count + 1), "int32"))
        latest = builder.emit("reduce_max", numbered, axes=(1,))
    sources = builder.emit("maximum", builder.emit("sub", latest, 1), 0)
    spread = builder.emit("gather", builder.reshape(updates, (count, width)), sources, axis=0)
    updated = builder.reshape(builder.emit("greater", latest, 0), (length, 1))
    return builder.reshape(select(builder, updated, spread, table), dims(x))


@lowers("one_hot", "axis depth on off values wraps")
def _one_hot(builder: Builder, node: Node) -> Tensor:
    result, indices = node.output(), builder.cast(node.input(), "int32")
    axis = node.axis(rank(result), -1)
    depth = dim(result, axis)
    if node.attr("wraps", False):
        indices = _wrapped(builder, builder.with_rank(indices, 1), [depth])
    column = builder.reshape(indices, [1 if at == axis else size for at, size in enumerate(shape_of(result))])
    classes = builder.constant(np.arange(depth).reshape(-1, *[1] * (rank(result) - 1 - axis)), "int32")
    if node.given("values"):
        off, on = (builder.constant(value, result.dtype) for value in node.numbers("values"))
    else:
        off, on = (scalar(builder, node, name, default, result.dtype) for name, default in (("off", 0), ("on", 1)))
    return select(builder, builder.emit("equal", column, classes), on, off)


def _diagonals(builder: Builder, x: Tensor) -> Tensor:
    """For each element of a matrix, how far it is above the main diagonal."""
    return builder.constant(np.arange(dim(x, -1)) - np.arange(dim(x, -2))[:, None], "int32", "diagonals")


@lowers("triangle", "upper diagonal")
def _triangle(builder: Builder, node: Node) -> Tensor:
    x, edge = node.input(), scalar(builder, node, "diagonal", 0, "int32")
    return select(
        builder, builder.emit("less" if node.attr("upper") else "greater", _diagonals(builder, x), edge), 0, x
    )


@lowers("band_part", "below above")
def _band_part(builder: Builder, node: Node) -> Tensor:
    x = node.input()
    for side, beyond, sign in (("below", "less", -1), ("above", "greater", 1)):
        if (count := node.integer(side)) >= 0:
            x = select(builder, builder.emit(beyond, _diagonals(builder, x), sign * count), 0, x)
    return x
