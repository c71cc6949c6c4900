"""Operators that sum up, count or rank, along axes or by segment."""

from collections.abc import Callable
from typing import Any

import numpy as np

from groupinfo.graph import Array, AtMost, Shape, Unknown
from groupinfo.graph.dims import at_most, is_exact, is_exactly
from groupinfo.ops.node import Node, from_end, require
from groupinfo.ops.registry import Result, Trait, operator


def reduced_axes(node: Node) -> tuple[int, ...]:
    rank = len(node.shape())
    axes = node.ints("axes", range(rank))
    if not axes and node.attr("empty_is_all", False):
        return tuple(range(rank))
    return tuple(sorted({from_end(axis, max(rank, 1)) for axis in axes})) if rank else ()


def _without(node: Node, axes: tuple[int, ...]) -> Shape:
    if node.attr("keep_dims", False):
        return tuple(1 if axis in axes else dim for axis, dim in enumerate(node.shape()))
    return tuple(dim for axis, dim in enumerate(node.shape()) if axis not in axes)


def _reduce(node: Node) -> Shape:
    """x; axes (left out: all; empty: none, unless empty_is_all), keep_dims."""
    if node.attr("keep_dims", False) and not node.known("axes"):
        return tuple(dim if is_exactly(dim, 1) else at_most(max(dim, 1)) for dim in node.shape())
    return _without(node, reduced_axes(node))


def _reducing(function: Callable[..., Any]) -> Callable[[Node, Array], Any]:
    def value(node: Node, x: Array) -> Any:
        if not x.size and function in (np.max, np.min, np.mean):  # Each runtime has its own answer.
            raise Unknown(f"{node.op.name} ({node.op.type}) reduces no elements")
        return function(x, reduced_axes(node), keepdims=bool(node.attr("keep_dims", False)))

    return value


operator("reduce_sum", Trait.MONOTONE, value=_reducing(np.sum))(_reduce)
operator("reduce_prod", Trait.MONOTONE, value=_reducing(np.prod))(_reduce)
for _kind, _function in {"mean": np.mean, "max": np.max, "min": np.min, "all": np.all, "any": np.any}.items():
    operator(f"reduce_{_kind}", value=_reducing(_function))(_reduce)  # type: ignore[arg-type]
for _kind in ("l1", "l2", "sum_square", "log_sum", "log_sum_exp"):
    operator(f"reduce_{_kind}")(_reduce)


@operator("arg_max", dtype=("int64",))
@operator("arg_min", dtype=("int64",))
def _arg_extreme(node: Node) -> Shape:
    """x; axis, keep_dims, last (the last of equals)."""
    return _without(node, (node.axis(len(node.shape()), 0),))


@operator("pick_with_index", dtype=())
def _pick_with_index(node: Node) -> list[Result]:
    """x; axis, keep_dims. Gives one element of each row, such as its largest, and its index, in the file's order."""
    shape = node.shape()
    axis = node.axis(len(shape) or 1)
    kept = (1,) if shape and node.attr("keep_dims", False) else ()
    return [(*shape[:axis], *kept, *shape[axis + 1 :])] * 2


def _ranked(node: Node, x: Array) -> list[Array]:
    axis, keys = node.axis(x.ndim, -1), x
    if not node.attr("smallest", False):
        keys = ~x if x.dtype.kind in "iu" else -x  # Negating would wrap the least integer, and every unsigned one.
    indices = np.argsort(keys, axis, kind="stable").take(range(node.integer("k")), axis)
    return [np.take_along_axis(x, indices, axis), indices]


@operator("top_k", dtype=(0, "int32"), value=_ranked)
def _top_k(node: Node) -> list[Result]:
    """x; k, axis, smallest. Gives values and indices."""
    dims, (k,) = list(node.shape()), node.dims("k")
    axis = node.axis(len(dims), -1)
    require(not is_exact((k, dims[axis])) or k <= dims[axis], f"k is {k}, of only {dims[axis]}")
    dims[axis] = at_most(dims[axis]) if isinstance(k, AtMost) and k > dims[axis] else k
    return [tuple(dims)] * 2


def _accumulated(node: Node, x: Array) -> Array:
    axis, backwards = node.axis(x.ndim), node.attr("reverse", False)
    sums = np.flip(np.cumsum(np.flip(x, axis), axis), axis) if backwards else np.cumsum(x, axis)
    return sums - x if node.attr("exclusive", False) else sums


@operator("cumsum", value=_accumulated)
def _cumsum(node: Node) -> Shape:
    """x; axis, exclusive, reverse."""
    return node.shape()


@operator("segment_reduce")
def _segment_reduce(node: Node) -> Shape:
    """x, segment ids; count."""
    return (node.dims("count")[0], *node.shape()[len(node.shape(1)) :])


@operator("sorted_segment_reduce")
def _sorted_segment_reduce(node: Node) -> Shape:
    """x; ids (one for each row)."""
    return (max(node.dims("ids"), default=-1) + 1, *node.shape()[1:])


@operator("sparse_segment_reduce")
def _sparse_segment_reduce(node: Node) -> Shape:
    """x, the rows to take, the segment of each; count."""
    return (node.dims("count")[0], *node.shape()[1:])


@operator("histogram")
def _histogram(node: Node) -> Shape:
    """x, any others; bins, by_row (each row of a matrix is counted apart)."""
    return (*(node.shape()[:-1] if node.attr("by_row", False) else ()), node.dims("bins")[0])
