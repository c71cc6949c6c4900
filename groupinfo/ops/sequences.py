"""Sequences: lists that are values, so that each change makes a new one."""

import functools
from collections.abc import Sequence

from msgspec.structs import replace

from groupinfo.graph import Items, Open, Shape, Tensor, Unknown
from groupinfo.graph.dims import at_most, ceil_div, either, is_bounded, is_exact
from groupinfo.ops.lists import known_length, one_item
from groupinfo.ops.node import Node, require
from groupinfo.ops.registry import Result, operator

_MOST_LISTED = 256
"""In a longer sequence, or one that is changed at a run-time position, each item counts as the largest."""


class _Listed(Items, frozen=True):
    """Items of which each one's shape is known."""

    shapes: tuple[Shape, ...]


def _sequence(node: Node, count: int, shapes: Sequence[Shape], dtype: str | None) -> Tensor:
    """A sequence of `count` items, each of which fits in one of the shapes."""
    if len({len(shape) for shape in shapes}) > 1:
        raise Unknown("holds tensors of different ranks")
    shape = tuple(functools.reduce(either, dims) for dims in zip(*shapes)) if shapes else None
    differ = all(map(is_exact, shapes)) and not is_exact(shape or ())
    note = f"the items of {node.op.outputs[0]} differ in size, and each counts as the largest" if differ else None
    return Tensor("", "variant", (), items=Items(count, shape, dtype), note=note)


def _listing(node: Node, shapes: Sequence[Shape], dtype: str | None) -> Tensor:
    """A sequence of one item for each shape."""
    sequence = _sequence(node, len(shapes), shapes, dtype)
    assert sequence.items
    return replace(sequence, items=_Listed(len(shapes), sequence.items.shape, dtype, tuple(shapes)))


def _items(node: Node) -> Items:
    items = node.input().items
    if items is None or not is_bounded(items.shape or ()):
        raise Unknown
    return items


def _listed(node: Node) -> list[Shape] | None:
    """The shape of each item, if those and the operator's position among them are known."""
    items = node.input().items
    if items is None or not is_exact([items.count]) or items.count > _MOST_LISTED or not node.known("position"):
        return None
    if isinstance(items, _Listed):
        return list(items.shapes)
    return [items.shape] * items.count if items.shape is not None and is_exact(items.shape) else None


def _position(node: Node, count: int) -> int:
    position = node.integer("position", -1)
    require(-count <= position < count, f"position {position} is outside a sequence of {count}")
    return position


def _any_item(items: Items) -> Shape:
    if items.shape is None:
        raise Unknown("reads an empty sequence")
    return one_item(items.shape)


@operator("sequence_of", dtype=("variant",))
def _sequence_of(node: Node) -> Tensor:
    """Any number of items; dtype (if there are none)."""
    return _listing(node, node.shapes(), node.input().dtype if node.has(0) else node.attr("dtype"))


@operator("sequence_insert")
def _sequence_insert(node: Node) -> Tensor:
    """sequence, item; position (left out: the end)."""
    if (shapes := _listed(node)) is not None:
        shapes.insert(node.integer("position", len(shapes)), node.shape(1))
        return _listing(node, shapes, node.input(1).dtype)
    items = _items(node)
    held = [] if items.shape is None else [items.shape]
    return _sequence(node, items.count + 1, [*held, node.shape(1)], node.input(1).dtype)


@operator("sequence_erase")
def _sequence_erase(node: Node) -> Tensor:
    """sequence; position (left out: the last)."""
    items = _items(node)
    if shapes := _listed(node):
        del shapes[_position(node, len(shapes))]
        return _listing(node, shapes, items.dtype)
    return _sequence(node, items.count - 1, [_any_item(items)], items.dtype)


@operator("sequence_at", dtype=())
def _sequence_at(node: Node) -> Tensor:
    """sequence; position."""
    items, shapes = _items(node), _listed(node)
    return Tensor("", items.dtype, shapes[_position(node, len(shapes))] if shapes else _any_item(items))


@operator("sequence_length", dtype=("int64",))
def _sequence_length(node: Node) -> Result:
    """sequence."""
    return known_length(node, "int64")


@operator("sequence_join", dtype=())
def _sequence_join(node: Node) -> Tensor:
    """sequence; axis, new_axis (the items are stacked instead of concatenated)."""
    items = _items(node)
    dims = list(_any_item(items))
    if node.attr("new_axis", False):
        dims.insert(node.axis(len(dims) + 1), items.count)
    else:
        axis, shapes = node.axis(len(dims)), _listed(node)
        dims[axis] = sum(shape[axis] for shape in shapes) if shapes else dims[axis] * items.count
    return Tensor("", items.dtype, tuple(dims))


@operator("sequence_split", dtype=("variant",))
def _sequence_split(node: Node) -> Tensor:
    """x; axis, sizes (a list, or one size for all parts but the last), keep_dims (if sizes is left out)."""
    shape, dtype = node.shape(), node.input().dtype
    axis = node.axis(len(shape))
    total = shape[axis]

    def parts(*sizes: int) -> list[Shape]:
        return [(*shape[:axis], size, *shape[axis + 1 :]) for size in sizes]

    if not node.given("sizes"):
        return _sequence(node, total, parts(1) if node.attr("keep_dims") else [shape[:axis] + shape[axis + 1 :]], dtype)
    if node.param("sizes").shape != ():
        sizes = (at_most(total) if isinstance(size, Open) else size for size in node.dims("sizes"))
        return _listing(node, parts(*sizes), dtype)
    size = node.integer("sizes")
    count = ceil_div(total, size)
    if not is_exact([total]):
        return _sequence(node, count, parts(at_most(size)), dtype)
    if count > _MOST_LISTED:
        return _sequence(node, count, parts(size, total % size or size), dtype)
    return _listing(node, parts(*(min(size, total - start) for start in range(0, total, size))), dtype)
