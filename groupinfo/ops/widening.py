"""Tensors that are large enough to be any of several: the results of branches, and what a loop carries."""

from msgspec.structs import replace

from groupinfo.graph import Items, Open, Role, Shape, Tensor
from groupinfo.graph.dims import either, is_exact
from groupinfo.ops.registry import NEVER, Never


def one_of(a: Tensor | Never, b: Tensor | Never, why: str) -> Tensor | Never:
    """A tensor that is large enough to be either."""
    if a is NEVER or b is NEVER:
        return b if a is NEVER else a
    same = a.data is b.data and a.role is b.role
    joined = replace(
        a,
        dtype=a.dtype if a.dtype == b.dtype else None,
        shape=_either_shape(a.shape, b.shape),
        items=_either_items(a.items, b.items),
        role=a.role if same else Role.ACTIVATION,
        data=a.data if same else None,
    )
    if _is_settled(joined):
        return joined
    return replace(joined, note=next((x.note for x in (a, b) if x.note and not _is_settled(x)), why))


def _is_settled(tensor: Tensor) -> bool:
    """Whether its size is exact, and that of the list it stands for."""
    return tensor.exact and (tensor.items is None or is_exact((tensor.items.count, *(tensor.items.shape or ()))))


def _either_shape(a: Shape | None, b: Shape | None) -> Shape | None:
    return None if a is None or b is None or len(a) != len(b) else tuple(map(either, a, b, strict=True))


def _either_items(a: Items | None, b: Items | None) -> Items | None:
    if a is None or b is None:
        return None
    if a.shape is None or b.shape is None:
        return replace(b if a.shape is None else a, count=either(a.count, b.count))
    shape = _either_shape(a.shape, b.shape)
    return Items(either(a.count, b.count), (Open(),) if shape is None else shape, a.dtype)


def widened(before: Tensor, after: Tensor | Never, loop: str) -> Tensor:
    """A loop-carried tensor that covers one more pass: `before` itself if it does already. What grows has no bound."""
    joined = one_of(before, after, f"its size changes from one pass of {loop} to the next")
    assert joined is not NEVER
    if _extent(joined) == _extent(before):
        return before
    items = joined.items
    if items and before.items:
        (count,) = _unbounded_where_grown((before.items.count,), (items.count,)) or ()
        items = replace(items, count=count, shape=_unbounded_where_grown(before.items.shape, items.shape))
    return replace(joined, shape=_unbounded_where_grown(before.shape, joined.shape), items=items)


def _extent(tensor: Tensor) -> tuple[object, ...]:
    return tensor.dtype, repr(tensor.shape), repr(tensor.items), tensor.role, tensor.data


def _unbounded_where_grown(before: Shape | None, after: Shape | None) -> Shape | None:
    if before is None or after is None or len(before) != len(after):
        return after
    return tuple(Open() if new > old else new for old, new in zip(before, after))
