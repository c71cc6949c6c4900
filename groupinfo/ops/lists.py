"""Lists of tensors. The first operand is the list, or the token that stands for it; either has `items`."""

import functools

import numpy as np
from msgspec.structs import replace

from groupinfo.graph import AtMost, Data, Items, Open, Shape, Tensor, Unknown
from groupinfo.graph.dims import at_most, either, is_bounded, is_exact, larger, stored_shape
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, Trait, operator


def _items(node: Node) -> Items:
    if (items := node.input().items) is None:
        raise Unknown(node.input().note or "")
    return items


def _promised_shape(node: Node) -> Shape | None:
    """The attribute `item_shape`, if it is whole. A lone -1 stands for an unknown rank."""
    if not node.given("item_shape") or not node.known("item_shape"):
        return None
    shape = node.attr("item_shape")
    shape = stored_shape(node.ints("item_shape")) if "item_shape" in node.op.params else shape
    return shape if is_bounded(shape) else None


def _item_shape(node: Node) -> Shape:
    for shape in (_items(node).shape, _promised_shape(node)):
        if shape is not None:
            return shape
    raise Unknown("reads a list that nothing has been stored in")


def one_item(shape: Shape) -> Shape:
    """One of the items that fit in this shape. Two items need not share a run-time dimension."""
    return tuple(at_most(dim) if isinstance(dim, AtMost) else dim for dim in shape)


def known_length(node: Node, dtype: str) -> Result:
    """The number of items as a scalar, with its value if that is known."""
    items = node.input().items
    if items is None or not is_exact([items.count]):
        return ()
    return Tensor("", dtype, (), data=Data.of(np.array(items.count, dtype)))


def _changed(node: Node, items: Items) -> Tensor:
    endless = isinstance(_items(node).count, Open) and isinstance(items.count, Open)
    return Tensor("", node.input().dtype, (), items=items, note=node.input().note if endless else None)


def _holding(node: Node, count: int, shape: Shape, dtype: str | None) -> Tensor:
    """The list once it holds `count` items, some of them of this shape."""
    before = _items(node)
    if before.shape is not None:
        shape = tuple(map(either, before.shape, shape, strict=True)) if len(before.shape) == len(shape) else (Open(),)
    return _changed(node, Items(count, shape, dtype or before.dtype))


@operator("new_list", dtype=("variant",))
def _new_list(node: Node) -> Tensor:
    """; count (left out: none yet), item_shape, dtype."""
    count = node.dims("count")[0] if node.given("count") else 0
    return Tensor("", "variant", (), items=Items(count, _promised_shape(node), node.attr("dtype", None)))


@operator("new_array", Trait.STATEFUL, dtype=("resource", "float32"))
def _new_array(node: Node) -> list[Result]:
    """; as new_list, and grows (a write past its end extends it). Gives a handle, and the token."""
    items = _new_list(node).items
    assert items
    if not node.attr("grows"):
        return [(2,), Tensor("", "float32", (), items=items)]
    why = f"{node.op.name} ({node.op.type}) grows as it is written to, so its length depends on the data"
    return [(2,), Tensor("", "float32", (), items=replace(items, count=Open()), note=why)]


def _count_with_indices(node: Node, count: int) -> int:
    """The length of a list of `count` items that is extended to hold the attribute `indices`."""
    return larger(count, max(node.ints("indices"), default=-1) + 1) if node.known("indices") else Open()


@operator("list_from_rows", dtype=("variant",))
def _list_from_rows(node: Node) -> Tensor:
    """x; indices (where each row goes) and count, both optional."""
    count, *shape = node.shape()
    if node.given("indices"):
        count = _count_with_indices(node, node.dims("count")[0] if node.given("count") else 0)
    return Tensor("", "variant", (), items=Items(count, tuple(shape), node.input().dtype))


@operator("list_set", Trait.UPDATES)
def _list_set(node: Node) -> Tensor:
    """list, item; index, grows."""
    count = _items(node).count
    count = larger(count, node.dims("index")[0] + 1) if node.attr("grows", False) else count
    return _holding(node, count, node.shape(1), node.input(1).dtype)


@operator("list_set_rows", Trait.UPDATES)
def _list_set_rows(node: Node) -> Tensor:
    """list, x; indices, grows."""
    count = _items(node).count
    count = _count_with_indices(node, count) if node.attr("grows", False) else count
    return _holding(node, count, node.shape(1)[1:], node.input(1).dtype)


@operator("list_resize")
def _list_resize(node: Node) -> Tensor:
    """list; count."""
    return _changed(node, replace(_items(node), count=node.dims("count")[0]))


@operator("list_from_pieces", dtype=("variant",))
def _list_from_pieces(node: Node) -> Tensor:
    """x; lengths (the rows of each item)."""
    rows, *rest = node.shape()
    lengths = [at_most(rows) if isinstance(length, Open) else length for length in node.dims("lengths")]
    longest = functools.reduce(either, lengths) if lengths else 0
    return Tensor("", "variant", (), items=Items(len(lengths), (longest, *rest), node.input().dtype))


@operator("list_push")
def _list_push(node: Node) -> Tensor:
    """list, item."""
    return _holding(node, _items(node).count + 1, node.shape(1), node.input(1).dtype)


@operator("list_pop")
def _list_pop(node: Node) -> list[Result]:
    """list; item_shape. Gives the rest of the list, and its last item."""
    items = _items(node)
    return [_changed(node, replace(items, count=items.count - 1 if items.count else 0)), _item_shape(node)]


@operator("list_get", dtype=())
def _list_get(node: Node) -> Shape:
    """list; index, item_shape."""
    return one_item(_item_shape(node))


@operator("list_stack", dtype=())
def _list_stack(node: Node) -> Shape:
    """list; indices (left out: all), item_shape."""
    taken = node.param("indices").shape if node.given("indices") else (_items(node).count,)
    return (*(taken or (Open(),)), *_item_shape(node))


@operator("list_concat", dtype=("float32", "int64"))
def _list_concat(node: Node) -> list[Result]:
    """list; item_shape. Gives the items end to end, and the length of each."""
    count, (rows, *rest) = _items(node).count, _item_shape(node)
    return [(count * rows, *rest), (count,)]


@operator("list_length", Trait.SHAPE_ONLY, dtype=("int32",))
def _list_length(node: Node) -> Result:
    """list."""
    return known_length(node, "int32")
