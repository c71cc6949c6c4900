"""Operators that pick or replace elements by index."""

from typing import Any

import numpy as np

from groupinfo.graph import Array, Shape, Unknown
from groupinfo.ops.node import Node, shape_of
from groupinfo.ops.registry import Trait, operator


def _gathered(node: Node, x: Array, indices: Array) -> Array:
    if node.attr("batch_dims", 0):
        raise Unknown
    return np.take(x, indices.reshape(-1), node.axis(x.ndim, 0)).reshape(_gather(node))


@operator("gather", Trait.MOVES, value=_gathered)
def _gather(node: Node) -> Shape:
    """x, indices; axis, batch_dims."""
    shape, indices = node.shape(), node.shape(1)
    axis, batch = node.axis(len(shape), 0), node.attr("batch_dims", 0)
    return shape[:axis] + indices[batch:] + shape[axis + 1 :]


def _gathered_nd(node: Node, x: Array, indices: Array) -> Array:
    if node.attr("batch_dims", 0):
        raise Unknown
    return x[(*np.moveaxis(indices, -1, 0), ...)]


@operator("gather_nd", Trait.MOVES, value=_gathered_nd)
def _gather_nd(node: Node) -> Shape:
    """x, indices; batch_dims."""
    indices = node.shape(1)
    if type(indices[-1]) is not int:
        raise Unknown
    return indices[:-1] + node.shape()[node.attr("batch_dims", 0) + indices[-1] :]


@operator("packed_gather", dtype=(2,))
def _packed_gather(node: Node) -> Shape:
    """x, indices, scales, any others; axis, bits (of each of the codes that a byte of x holds along its last axis)."""
    *leading, last = _gather(node)
    return (*leading, last * (8 // node.attr("bits") if node.input().dtype == "uint8" else 1))


def _gathered_elements(node: Node, x: Array, indices: Array) -> Array:
    positions: list[Any] = list(np.indices(indices.shape, sparse=True))
    positions[node.axis(x.ndim, 0)] = indices
    return x[(*positions, ...)]


@operator("gather_elements", Trait.MOVES, value=_gathered_elements)
def _gather_elements(node: Node) -> Shape:
    """x, indices; axis."""
    return node.shape(1)


def _updated(node: Node, x: Array, indices: Array, updates: Array) -> Array:
    if node.attr("reduction", None):
        raise Unknown
    result = x.astype(np.result_type(x, updates))
    result[(*np.moveaxis(indices, -1, 0), ...)] = updates
    return result


@operator("update_nd", Trait.UPDATES, Trait.MOVES, value=_updated)
def _update_nd(node: Node) -> Shape:
    """x, indices, updates; reduction (optional)."""
    return node.shape()


@operator("update", Trait.UPDATES)
def _update(node: Node) -> Shape:
    """x, any others: any other replacement of parts of x, of which only the size is known."""
    return node.shape()


def _scattered(node: Node, indices: Array, updates: Array) -> Array:
    result = np.zeros(shape_of(node.output()), updates.dtype)
    np.add.at(result, tuple(np.moveaxis(indices, -1, 0)), updates)
    return result


@operator("scatter_nd", dtype=(1,), value=_scattered)
def _scatter_nd(node: Node) -> Shape:
    """indices, updates; shape."""
    return node.dims("shape")


def _one_hot_value(node: Node, indices: Array) -> Array:
    off, on = node.numbers("values") if node.given("values") else (node.attr("off", 0), node.attr("on", 1))
    depth = node.integer("depth")
    if node.attr("wraps", False):
        indices = np.where(indices < 0, indices + depth, indices)
    rows: Array = np.where(indices[..., None] == np.arange(depth), on, off)
    return np.moveaxis(rows, -1, node.integer("axis", -1))


@operator("one_hot", dtype=("float32",), value=_one_hot_value)
def _one_hot(node: Node) -> Shape:
    """indices; depth, axis, on and off (or values: off, on), wraps (a negative index counts from the end)."""
    dims = list(node.shape())
    dims.insert(node.axis(len(dims) + 1, -1), node.dims("depth")[0])
    return tuple(dims)


def _triangle_value(node: Node, x: Array) -> Array:
    return (np.triu if node.attr("upper") else np.tril)(x, node.integer("diagonal", 0))


@operator("triangle", Trait.UPDATES, value=_triangle_value)
def _triangle(node: Node) -> Shape:
    """Matrices; upper, diagonal (optional). The other triangle becomes 0."""
    return node.shape()


@operator("unravel_index")
def _unravel_index(node: Node) -> Shape:
    """indices, shape."""
    return (*node.shape(1), *node.shape())
