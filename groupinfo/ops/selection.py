"""Operators that keep only some elements, so that the data decides the size."""

import math
from collections import Counter

import numpy as np

from groupinfo.graph import Array, Open, Shape
from groupinfo.graph.dims import at_most
from groupinfo.ops.broadcasting import broadcast_all
from groupinfo.ops.node import Node, known_array, shape_of
from groupinfo.ops.registry import Result, Trait, operator


def _positions(node: Node, x: Array) -> Array:
    return np.argwhere(np.atleast_1d(x)).T if node.attr("by_axis", False) else np.argwhere(x)


@operator("nonzero", dtype=("int64",), value=_positions, varies="how many elements are true")
def _nonzero(node: Node) -> Shape:
    """x; by_axis (one row for each axis, instead of one for each element)."""
    shape, x = node.shape(), known_array(node.input())
    count = at_most(math.prod(shape)) if x is None else int(np.count_nonzero(x))
    return (max(len(shape), 1), count) if node.attr("by_axis", False) else (count, len(shape))


@operator("masked_select", varies="how many elements are true")
def _masked_select(node: Node) -> Shape:
    """x, mask; the two broadcast. Gives a vector."""
    return (at_most(math.prod(broadcast_all(node))),)


def _along_or_flat(node: Node) -> tuple[list[int], int]:
    dims = list(node.shape()) if node.given("axis") else [math.prod(node.shape())]
    return dims, node.axis(len(dims), 0)


@operator("compress", varies="how many conditions are true")
def _compress(node: Node) -> Shape:
    """x; condition, axis (left out: x is flattened)."""
    dims, axis = _along_or_flat(node)
    if node.known("condition"):
        dims[axis] = sum(node.ints("condition"))
    else:
        dims[axis] = at_most(min(dims[axis], math.prod(shape_of(node.param("condition")))))
    return tuple(dims)


@operator("unique", dtype=(0, "int32"), varies="how many elements differ")
def _unique(node: Node) -> list[Result]:
    """A vector. Gives its distinct values, where each element is among them, and how often each occurs."""
    (length,) = node.shape()
    distinct = at_most(length)
    return [(distinct,), (length,), (distinct,)]


@operator("unique_slices", dtype=(0, "int64"), varies="how many elements differ")
def _unique_slices(node: Node) -> list[Result]:
    """x; axis (left out: x is flattened).

    Gives the distinct slices, where each first occurs, where each slice is among them, and how often each occurs."""
    dims, axis = _along_or_flat(node)
    length, dims[axis] = dims[axis], at_most(dims[axis])
    return [tuple(dims), (dims[axis],), (length,), (dims[axis],)]


@operator("partition", varies="how the rows are shared out")
def _partition(node: Node) -> list[Result]:
    """x; parts (the result that each row goes to)."""
    parts = shape_of(node.param("parts"))
    row, count = node.shape()[len(parts) :], len(node.op.outputs)
    if node.known("parts"):
        rows = Counter(node.ints("parts"))
        return [(rows[index], *row) for index in range(count)]
    return [(at_most(math.prod(parts)), *row) for _ in range(count)]


def _stitched(node: Node, *arrays: Array) -> Array:
    result = np.zeros(shape_of(node.output()), np.result_type(*arrays))
    for index, rows in enumerate(arrays):
        result[node.attr(f"indices_{index}")] = rows
    return result


@operator("stitch", Trait.MOVES, value=_stitched, varies="its indices")
def _stitch(node: Node) -> Shape:
    """Any number of parts; indices_0, indices_1 and so on (where the rows of each part go)."""
    row = node.shape()[len(shape_of(node.param("indices_0"))) :]
    if not node.known(*node.op.params):
        return (Open(), *row)
    return (max((index for name in node.op.params for index in node.ints(name)), default=-1) + 1, *row)


def _only_in_first(_: Node, a: Array, b: Array) -> list[Array]:
    (positions,) = np.nonzero(~np.isin(a, b))
    return [a[positions], positions]


@operator("set_difference", dtype=(0, "int32"), value=_only_in_first, varies="how many elements are left")
def _set_difference(node: Node) -> list[Result]:
    """Two vectors. Gives what only the first holds, and its positions there."""
    a, b = known_array(node.input()), known_array(node.input(1))
    return [(at_most(node.shape()[0]),) if a is None or b is None else _only_in_first(node, a, b)[0].shape] * 2


@operator("ctc_decode", dtype=(), varies="how many labels are decoded")
def _ctc_decode(node: Node) -> list[Result]:
    """logits [time, batch, classes], lengths; paths.

    Gives a sparse tensor for each path (all indices, all values, all shapes), and then the scores."""
    (time, batch, _), paths = node.shape(), node.attr("paths")
    counts = [at_most(time * batch) for _ in range(paths)]
    return [*((count, 2) for count in counts), *((count,) for count in counts), *[(2,)] * paths, (batch, paths)]
