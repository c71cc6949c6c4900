"""The three spellings of a slice. Each becomes a Python index, from which shape, value and position follow."""

from collections.abc import Callable
from types import EllipsisType

from groupinfo.graph import Array, AtMost, Shape, Unknown
from groupinfo.graph.dims import at_most, ceil_div, is_exact, is_exactly, is_natural, smaller
from groupinfo.ops.node import Node, from_end, require, shape_of
from groupinfo.ops.registry import OPERATORS, Box, Trait, operator

_ENDLESS = (2**31 - 1, 2**63 - 1)
"""Ends that stand for "all the way", in whichever direction."""

type Index = list[slice | int | None]
"""One entry for each axis of the operand, and None for each new axis. A position may be a run-time value."""


def cut_out(node: Node, x: Array) -> list[Array]:
    """The value rule of every operator that has `cuts`."""
    cuts = OPERATORS[node.op.kind].cuts
    assert cuts
    parts = [x[tuple(map(_as_slice, box))] if box else x for box in cuts(node)]
    return [part.reshape(shape_of(node.tensors[name])) if name else part for name, part in zip(node.op.outputs, parts)]


def _as_slice(indices: range) -> slice:
    return slice(indices.start, None if indices.stop < 0 else indices.stop, indices.step) if indices else slice(0)


def _length(dim: int, part: slice) -> int:
    start, stop, step = part.start, part.stop, part.step or 1
    if is_exact((dim, start, stop)):
        return len(range(*part.indices(dim)))
    if step < 0:
        return at_most(ceil_div(dim, -step))
    start = 0 if start is None else start
    stop = None if stop is not None and stop >= min(_ENDLESS) and is_exact([stop]) else stop
    end = dim if stop is None or not is_natural(stop) else smaller(dim, stop)
    if is_exactly(start, 0) and step == 1 and (stop is None or is_natural(stop)):
        return end
    if not isinstance(start, AtMost):
        end = max(0, end - start) if start >= 0 else min(end, -start)
    return at_most(ceil_div(end, step))


def _sliced(shape: Shape, index: Index) -> Shape:
    dims, result = iter(shape), []
    for part in index:
        if part is None:
            result.append(1)
        elif isinstance(part, slice):
            require(part.step != 0, "its stride is 0")
            result.append(_length(next(dims), part))
        else:
            dim = next(dims)
            require(
                isinstance(part, AtMost) or -int(dim) <= part < dim, f"index {part} is outside a dimension of {dim}"
            )
    return tuple(result)


def _indices(dim: int, part: slice | int) -> range:
    return range(dim)[part] if isinstance(part, slice) else range(part % dim, part % dim + 1)


def _cuts(index_of: Callable[[Node], Index]) -> Callable[[Node], list[Box]]:
    def boxes(node: Node) -> list[Box]:
        shape = node.shape()
        if not is_exact(shape) or not node.known(*node.op.params):
            raise Unknown
        return [tuple(map(_indices, shape, (part for part in index_of(node) if part is not None), strict=True))]

    return boxes


def _sized_index(node: Node) -> Index:
    shape, begins, sizes = node.shape(), node.dims("begin"), node.dims("size")
    index: Index = [slice(None)] * len(shape)
    for axis, begin, size in zip(node.ints("axes", range(len(shape))), begins, sizes, strict=True):
        require(size >= -1, f"it takes {size} elements")
        stop = None if is_exactly(size, -1) else begin + size
        fits = stop is None or isinstance(stop, AtMost) or stop <= shape[axis]
        require(fits, f"it ends at {stop}, outside a dimension of {shape[axis]}")
        index[axis] = slice(begin, stop)
    return index


@operator("slice", Trait.MOVES, value=cut_out, cuts=_cuts(_sized_index))
def _slice(node: Node) -> Shape:
    """x; begin, size (-1: to the end), axes (optional)."""
    _sized_index(node)  # Checks that the slice lies inside.
    dims = list(node.shape())
    for axis, begin, size in zip(node.ints("axes", range(len(dims))), node.dims("begin"), node.dims("size")):
        rest = _length(dims[axis], slice(begin, None))
        if is_natural(size) and (size <= rest or not isinstance(size, AtMost)):
            dims[axis] = size
        else:  # A run-time size that may be negative may be the -1.
            dims[axis] = rest if is_exactly(size, -1) else at_most(rest)
    return tuple(dims)


def _axes_index(node: Node) -> Index:
    shape, starts, ends = node.shape(), node.dims("starts"), node.dims("ends")
    axes, steps = node.ints("axes", range(len(starts))), node.ints("steps", [1] * len(starts))
    index: Index = [slice(None)] * len(shape)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        dim = shape[from_end(axis, len(shape))]
        # Going backwards, a start before the front is the first element. To Python it is none.
        start = 0 if step < 0 and is_exact([start]) and start < -int(dim) else start
        index[axis] = slice(start, None if is_exact([end]) and end in _ENDLESS else end, step)
    return index


@operator("slice_axes", Trait.MOVES, value=cut_out, cuts=_cuts(_axes_index))
def _slice_axes(node: Node) -> Shape:
    """x; starts, ends, axes and steps (both optional)."""
    return _sliced(node.shape(), _axes_index(node))


def _masked_index(node: Node) -> Index:
    begins, ends = node.dims("begin"), node.dims("end")
    strides = node.ints("strides", [1] * len(begins))
    index: list[slice | int | EllipsisType | None] = []
    for position, (begin, end, stride) in enumerate(zip(begins, ends, strides, strict=True)):
        masked = {
            name for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
            if node.attr(f"{name}_mask", 0) >> position & 1
        }  # fmt: skip
        if node.attr("relative_end", False):
            end += begin
        if "ellipsis" in masked:
            index.append(...)
        elif "new_axis" in masked:
            index.append(None)
        elif "shrink_axis" in masked:
            index.append(begin)
        else:
            index.append(slice(None if "begin" in masked else begin, None if "end" in masked else end, stride))
    if ... not in index:
        index.append(...)
    skipped = len(node.shape()) - sum(isinstance(part, slice | int) for part in index)
    require(skipped >= 0 and index.count(...) == 1, "it has more indices than its input has dimensions")
    return [axis for part in index for axis in ([slice(None)] * skipped if part is ... else [part])]


@operator("strided_slice", Trait.MOVES, value=cut_out, cuts=_cuts(_masked_index))
def _strided_slice(node: Node) -> Shape:
    """x; begin, end, strides, begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask, relative_end."""
    return _sliced(node.shape(), _masked_index(node))
