"""Calls and branches. Their rules have the engine size a function for given arguments."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from msgspec.structs import replace

from groupinfo.graph import Call, Role, Tensor
from groupinfo.ops.node import Mismatch, Node, known_integer, require
from groupinfo.ops.registry import NEVER, Never, Result, Trait, operator
from groupinfo.ops.widening import one_of

type Outcome = Sequence[Tensor | Never]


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


@operator("call", Trait.STATEFUL, dtype=())
def _call(node: Caller) -> list[Result]:
    """One call. Inference inlines it, unless it is recursive."""
    return list(node.run(0, node.arguments(0)))


@operator("call_once", Trait.STATEFUL, dtype=())
def _call_once(node: Caller) -> list[Result]:
    """One call, made in the first run only."""
    node.run(0, ())
    return []


@operator("branch", Trait.STATEFUL, dtype=())
def _branch(node: Caller) -> list[Result]:
    """selector; by_index (else the calls are those for true and false; an index outside them takes the last)."""
    possible, selector = list(range(len(node.op.calls))), known_integer(node.input())
    if selector is not None:
        by_truth = 0 if selector else 1
        taken = selector if node.attr("by_index", False) else by_truth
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
