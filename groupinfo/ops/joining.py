"""Operators that put tensors together, and those that take them apart into even or listed parts."""

import itertools

import numpy as np

from groupinfo.graph import Array, AtMost, Shape, Unknown
from groupinfo.graph.dims import ceil_div, format_shape, is_exact, is_exactly
from groupinfo.ops.node import Mismatch, Node, require
from groupinfo.ops.registry import Box, Result, Trait, operator
from groupinfo.ops.slicing import cut_out


def _agreed(shapes: list[Shape], free_axis: int | None = None) -> list[int]:
    """The tightest of dimensions that must be equal at run time."""
    dims = list(shapes[0])
    for shape in shapes[1:]:
        fits = len(shape) == len(dims)
        for axis, (dim, other) in enumerate(zip(dims, shape)):
            if axis == free_axis or dim is other:
                continue
            if isinstance(dim, AtMost):
                dims[axis] = min(dim, other) if isinstance(other, AtMost) else other
            else:
                fits = fits and (dim == other or isinstance(other, AtMost))
        if not fits:
            raise Mismatch(f"{format_shape(shapes[0])} and {format_shape(shape)} cannot be joined")
    return dims


def _members(node: Node) -> list[Shape]:
    shapes = [node.shape(index) for index in range(len(node.op.inputs))]
    # Exporters start a concatenation from an empty vector, whatever the rank of the rest.
    return [shape or (1,) for shape in shapes if shape != (0,)] or shapes


def _concat_axis(node: Node) -> int:
    return node.axis(len(_members(node)[0]))


def _concatenated(node: Node, *arrays: Array) -> Array:
    members = [np.atleast_1d(array) for array in arrays if array.shape != (0,)] or list(arrays)
    return np.concatenate(members, _concat_axis(node))


@operator("concat", Trait.MOVES, value=_concatenated, joins=_concat_axis)
def _concat(node: Node) -> Shape:
    """Any number of members; axis, activation, requantizes (members are rescaled by parameters given as tensors)."""
    shapes = _members(node)
    axis = node.axis(len(shapes[0]))
    dims = _agreed(shapes, axis)
    dims[axis] = sum(shape[axis] for shape in shapes)
    return tuple(dims)


def _stack_axis(node: Node) -> int:
    return node.axis(len(node.shape()) + 1, 0)


@operator("stack", Trait.MOVES, value=lambda node, *arrays: np.stack(arrays, _stack_axis(node)), joins=_stack_axis)
def _stack(node: Node) -> Shape:
    """Any number of members of one shape; axis."""
    dims = _agreed(node.shapes())
    dims.insert(_stack_axis(node), len(node.op.inputs))
    return tuple(dims)


def _split_sizes(node: Node, total: int) -> list[int]:
    count = len(node.op.outputs)
    if not node.given("sizes"):
        if node.attr("uneven", False) and is_exact([total]):
            part = ceil_div(total, count)
            return [max(0, min(part, total - index * part)) for index in range(count)]
        require(isinstance(total, AtMost) or total % count == 0, f"{total} does not split into {count} equal parts")
        return [total // count] * count
    sizes = list(node.dims("sizes"))
    rest = total - sum(size for size in sizes if not is_exactly(size, -1))
    sizes = [rest if is_exactly(size, -1) else size for size in sizes]
    sizes = [AtMost(total) if isinstance(size, AtMost) and size > total else size for size in sizes]
    require(len(sizes) == count, f"it has {len(sizes)} sizes for {count} results")
    require(not is_exact((total, *sizes)) or sum(sizes) == total, f"its sizes {sizes} do not add up to {total}")
    return sizes


def _boxes_along(shape: Shape, axis: int, sizes: list[int]) -> list[Box]:
    if not is_exact((*shape, *sizes)):
        raise Unknown
    whole = [range(dim) for dim in shape]
    edges = itertools.accumulate(sizes, initial=0)
    return [(*whole[:axis], range(low, high), *whole[axis + 1 :]) for low, high in itertools.pairwise(edges)]


def _split_boxes(node: Node) -> list[Box]:
    shape = node.shape()
    axis = node.axis(len(shape), 0)
    return _boxes_along(shape, axis, _split_sizes(node, shape[axis]))


@operator("split", Trait.MOVES, value=cut_out, cuts=_split_boxes)
def _split(node: Node) -> list[Result]:
    """x; axis, sizes (one may be -1; left out: equal parts), uneven (the last part may be smaller)."""
    shape = node.shape()
    axis = node.axis(len(shape), 0)
    return [(*shape[:axis], size, *shape[axis + 1 :]) for size in _split_sizes(node, shape[axis])]


def _unstack_boxes(node: Node) -> list[Box]:
    shape = node.shape()
    return _boxes_along(shape, node.axis(len(shape), 0), [1] * len(node.op.outputs))


@operator("unstack", Trait.MOVES, value=cut_out, cuts=_unstack_boxes)
def _unstack(node: Node) -> list[Result]:
    """x; axis."""
    shape, count = node.shape(), len(node.op.outputs)
    axis = node.axis(len(shape), 0)
    require(isinstance(shape[axis], AtMost) or shape[axis] == count, f"it has {count} results for {shape[axis]} rows")
    return [shape[:axis] + shape[axis + 1 :]] * count
