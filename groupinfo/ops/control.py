"""Calls and branches. Their rules have the engine size a function for given arguments."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from groupinfo import limits
from groupinfo.graph import Array, Call, Items, Open, Role, Shape, Tensor, Unknown
from groupinfo.graph.dims import either, is_exact
from groupinfo.ops.node import Mismatch, Node, require
from groupinfo.ops.registry import NEVER, Never, Result, Trait, operator

Outcome = Sequence[Tensor | Never]


class Caller(Node, ABC):
    """A node that can look into the functions it calls."""

    __slots__ = ()

    calls: list[Call]
    """The operator's calls, each with the body of its last run."""

    @abstractmethod
    def run(self, index: int, arguments: Sequence[Tensor]) -> Outcome:
        """Size the function of `op.calls[index]` and return its results. The last run gives the call its body."""

    def arguments(self, index: int) -> list[Tensor]:
        return [self.tensors[name] for name in self.op.calls[index].arguments if name]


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
    return None if a is None or b is None or len(a) != len(b) else tuple(map(either, a, b))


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


def known_array(tensor: Tensor) -> Array | None:
    """A tensor's elements, if they are known exactly before the model runs."""
    if tensor.data is None or tensor.data.cost > limits.SHAPE_VALUE_ELEMENTS or tensor.quantization:
        return None
    try:
        array = tensor.data.array()
    except Unknown:
        return None
    return None if array.dtype == object else array


def known_integer(tensor: Tensor) -> int | None:
    """The value of a tensor of one element, if it is known before the model runs."""
    array = known_array(tensor)
    return int(array.item()) if array is not None and array.size == 1 and array.dtype.kind in "biu" else None


@operator("call", Trait.STATEFUL, dtype=())
def _call(node: Caller) -> list[Result]:
    """One call. Inference inlines it, unless it is recursive."""
    return list(node.run(0, node.arguments(0)))


@operator("branch", Trait.STATEFUL, dtype=())
def _branch(node: Caller) -> list[Result]:
    """selector; by_index (else the calls are those for true and false; an index outside them takes the last)."""
    possible, selector = list(range(len(node.op.calls))), known_integer(node.input())
    if selector is not None:
        taken = selector if node.attr("by_index", False) else 0 if selector else 1
        possible = [taken if taken in possible else possible[-1]]
    results: Outcome = [NEVER] * len(node.op.outputs)
    failures = []
    for index in possible:
        try:
            outcome = node.run(index, node.arguments(index))
        except Mismatch as failure:  # No run that succeeds takes a branch that does not fit these shapes.
            failures.append(failure)
            continue
        require(len(outcome) >= len(results), "a branch returns fewer values than the operator has results")
        results = [one_of(a, b, f"the branches of {node.op.name} differ") for a, b in zip(results, outcome)]
    if len(failures) == len(possible):
        raise failures[0]
    return list(results)


@operator("switch", Trait.VIEW, views=lambda node: dict.fromkeys(range(len(node.op.outputs)), 0))
def _switch(node: Node) -> list[Result]:
    """x; condition. Gives x as the result of that index (the first for false), or else as the last."""
    x, count = node.input(), len(node.op.outputs)
    if not node.known("condition"):
        # Whether a result exists depends on the data, so even a weight that passes through is no constant.
        return [replace(x, role=Role.ACTIVATION) if x.constant else x] * count
    taken = node.integer("condition")
    return [x if index == (taken if 0 <= taken < count else count - 1) else NEVER for index in range(count)]


@operator("merge", Trait.JOINS_BRANCHES, dtype=(0, "int32"))
def _merge(node: Node) -> list[Result]:
    """Operands of which one exists. Gives that one, and its index."""
    merged: Tensor | Never = NEVER
    for name in filter(None, node.op.inputs):
        merged = one_of(merged, node.tensors[name], f"the branches that {node.op.name} merges differ")
    return [merged, ()]
