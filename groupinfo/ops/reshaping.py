"""Operators that give the same bytes another shape."""

import math

from groupinfo.graph import Array, AtMost, Open, Shape, Unknown
from groupinfo.graph.dims import at_most, format_shape, is_exact, is_exactly
from groupinfo.graph.dtypes import BITS
from groupinfo.ops.node import Mismatch, Node, from_end, require, shape_of
from groupinfo.ops.registry import Result, Trait, operator


def _reshaped(node: Node, x: Array) -> Array:
    return x.reshape(shape_of(node.output()))


@operator("reshape", Trait.VIEW, Trait.MOVES, value=_reshaped)
def _reshape(node: Node) -> Shape:
    """x; shape (one -1 is worked out), copy_zeros (a 0 stands for x's dimension)."""
    dims = list(node.dims("shape"))
    if node.attr("copy_zeros", False):
        dims = [node.shape()[axis] if is_exactly(dim, 0) else dim for axis, dim in enumerate(dims)]
    source = node.input().shape
    free = [axis for axis, dim in enumerate(dims) if is_exactly(dim, -1)]
    require(len(free) <= 1, f"its shape {dims} has more than one -1")
    # A lone dimension that is only known at run time follows from the others, just as -1 does.
    unknown = [axis for axis, dim in enumerate(dims) if isinstance(dim, Open)]
    if not free and len(unknown) == 1 and source is not None and not any(dims[unknown[0]] is dim for dim in source):
        free = unknown
    if free:
        dims[free[0]] = Open() if source is None else _quotient(source, dims[: free[0]] + dims[free[0] + 1 :])
    if source is not None and is_exact((*source, *dims)) and math.prod(source) != math.prod(dims):
        raise Mismatch(f"{format_shape(source)} cannot be reshaped to {format_shape(node.dims('shape'))}")
    return tuple(dims)


def _quotient(whole: Shape, parts: list[int]) -> int:
    """The dimension that makes `parts` as large as `whole`. A run-time dimension that is on both sides cancels."""
    rest, divisor, exact = list(whole), 1, True
    for part in parts:
        same = next((axis for axis, dim in enumerate(rest) if dim is part), None)
        if not isinstance(part, AtMost):
            divisor *= part
        elif same is None:
            exact = False
        else:
            del rest[same]
    if divisor == 0:
        return math.prod(dim for dim in rest if dim) // math.prod(part for part in parts if part)
    return math.prod(rest) // divisor if exact else at_most(math.prod(rest) // divisor)


@operator("flatten", Trait.VIEW, Trait.MOVES, value=_reshaped)
def _flatten(node: Node) -> Shape:
    """x; axis (the first of the dimensions that become the second)."""
    shape, axis = node.shape(), node.integer("axis", 1)
    return math.prod(shape[:axis]), math.prod(shape[axis:])


@operator("squeeze", Trait.VIEW, Trait.MOVES, value=_reshaped)
def _squeeze(node: Node) -> Shape:
    """x; axes (left out: every dimension of 1; empty: none, unless empty_is_all)."""
    shape = node.shape()
    if not node.given("axes") or (node.attr("empty_is_all", False) and not node.ints("axes")):
        if not is_exact(shape):
            raise Unknown
        return tuple(dim for dim in shape if dim != 1)
    axes = {from_end(axis, len(shape)) for axis in node.ints("axes")}
    require(all(shape[axis] == 1 or isinstance(shape[axis], AtMost) for axis in axes), "it drops a dimension above 1")
    return tuple(dim for axis, dim in enumerate(shape) if axis not in axes)


@operator("unsqueeze", Trait.VIEW, Trait.MOVES, value=_reshaped)
def _unsqueeze(node: Node) -> Shape:
    """x; axes (of the result)."""
    dims, axes = list(node.shape()), node.ints("axes")
    for axis in sorted(from_end(axis, len(dims) + len(axes)) for axis in axes):
        dims.insert(axis, 1)
    return tuple(dims)


@operator("bitcast", Trait.VIEW)
def _bitcast(node: Node) -> Result:
    """x; dtype. A wider type takes the last axis away, and a narrower one adds an axis."""
    shape, old, new = node.shape(), BITS[node.input().dtype or ""], BITS[node.attr("dtype")]
    if old == new:
        return shape
    return (*shape, old // new) if old > new else shape[:-1]
