"""Sequences: lists that are values, so that each change makes a new one. Where items differ, the largest counts."""

import functools
from collections.abc import Sequence

from groupinfo.graph import AtMost, Data, Items, Open, Shape, Tensor, Unknown
from groupinfo.graph.dims import at_most, ceil_div, either, is_bounded, is_exact
from groupinfo.ops.node import Node, from_end
from groupinfo.ops.registry import Result, operator


def _sequence(node: Node, count: int, shapes: Sequence[Shape], dtype: str | None) -> Tensor:
    if len({len(shape) for shape in shapes}) > 1:
        raise Unknown("holds tensors of different ranks")
    shape = tuple(functools.reduce(either, dims) for dims in zip(*shapes)) if shapes else None
    differ = all(map(is_exact, shapes)) and not is_exact(shape or ())
    note = f"the items of {node.op.outputs[0]} differ in size, and each counts as the largest" if differ else None
    return Tensor("", "variant", (), items=Items(count, shape, dtype), note=note)


def _items(node: Node) -> Items:
    items = node.input().items
    if items is None or not is_bounded(items.shape or ()):
        raise Unknown
    return items


def _one_item(items: Items) -> list[int]:
    if items.shape is None:
        raise Unknown("reads an empty sequence")
    return [at_most(dim) if isinstance(dim, AtMost) else dim for dim in items.shape]


@operator("sequence_of", dtype=("variant",))
def _sequence_of(node: Node) -> Tensor:
    """Any number of items; dtype (if there are none)."""
    return _sequence(
        node, len(node.op.inputs), node.shapes(), node.input().dtype if node.has(0) else node.attr("dtype")
    )


@operator("sequence_insert")
def _sequence_insert(node: Node) -> Tensor:
    """sequence, item; position."""
    items = _items(node)
    held = [] if items.shape is None else [items.shape]
    return _sequence(node, items.count + 1, [*held, node.shape(1)], node.input(1).dtype)


@operator("sequence_erase")
def _sequence_erase(node: Node) -> Tensor:
    """sequence; position."""
    items = _items(node)
    return _sequence(node, items.count - 1, [tuple(_one_item(items))], items.dtype)


@operator("sequence_at", dtype=())
def _sequence_at(node: Node) -> Tensor:
    """sequence; position."""
    items = _items(node)
    return Tensor("", items.dtype, tuple(_one_item(items)))


@operator("sequence_length", dtype=("int64",))
def _sequence_length(node: Node) -> Result:
    """sequence."""
    items = node.input().items
    return Tensor("", "int64", (), data=Data.of(items.count)) if items and is_exact([items.count]) else ()


@operator("sequence_join", dtype=())
def _sequence_join(node: Node) -> Tensor:
    """sequence; axis, new_axis (the items are stacked instead of concatenated)."""
    items = _items(node)
    dims = _one_item(items)
    if node.attr("new_axis", False):
        dims.insert(node.axis(len(dims) + 1), items.count)
    else:
        dims[node.axis(len(dims))] *= items.count
    return Tensor("", items.dtype, tuple(dims))


@operator("sequence_split", dtype=("variant",))
def _sequence_split(node: Node) -> Tensor:
    """x; axis, sizes (a list, or one size for all parts but the last), keep_dims (if sizes is left out)."""
    shape = node.shape()
    axis = from_end(node.integer("axis"), len(shape))
    total = shape[axis]
    parts: list[Shape]
    if not node.given("sizes"):
        count, parts = total, [(1,) if node.attr("keep_dims") else ()]
    elif node.tensors[node.op.params["sizes"]].shape != ():
        parts = [(at_most(total) if isinstance(size, Open) else size,) for size in node.dims("sizes")]
        count = len(parts)
    else:
        size = node.integer("sizes")
        count = ceil_div(total, size)
        parts = [(min(size, total),), (total % size or size,)] if is_exact([total]) else [(at_most(size),)]
    return _sequence(node, count, [(*shape[:axis], *part, *shape[axis + 1 :]) for part in parts], node.input().dtype)
