"""Loops. A body is sized again and again, until its sizes cover every pass."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from groupinfo.graph import AtMost, Data, Network, Open, Role, Tensor
from groupinfo.graph.dims import at_most, is_bounded, is_exact
from groupinfo.ops.control import Caller, Outcome
from groupinfo.ops.node import Mismatch, from_end, known_integer, require, shape_of
from groupinfo.ops.registry import NEVER, OPERATORS, Never, Result, Trait, operator
from groupinfo.ops.widening import one_of, widened

_FOLLOWED_OPERATORS = 30_000
"""The most operators that are sized in order to follow one loop pass by pass."""

type _State = list[Tensor]
"""What a loop carries from one pass to the next."""


def _iterate(node: Caller, index: int, supplied: _State, first: _State, fixed: _State) -> tuple[_State, Outcome]:
    """Run a loop's body on (supplied, carried, fixed) until what it carries is stable."""
    carried = first
    while True:
        results = node.run(index, supplied + carried + fixed)
        require(len(results) >= len(carried), "its body returns fewer values than the loop carries")
        wider = [
            _detached(widened(before, after, node.op.name), start, after)
            for start, before, after in zip(first, carried, results)
        ]
        if all(before is after for before, after in zip(carried, wider)):
            return carried, results
        carried = wider


def _detached(carried: Tensor, start: Tensor, after: Tensor | Never) -> Tensor:
    """A bounded dimension that a pass replaces is no longer the run-time value that entered the loop."""
    if after is NEVER or not (carried.shape and start.shape and after.shape):
        return carried
    replaced = [
        isinstance(a, AtMost) and a is b and a is not c for a, b, c in zip(carried.shape, start.shape, after.shape)
    ]
    shape = tuple(at_most(dim) if anew else dim for dim, anew in zip(carried.shape, replaced))
    return replace(carried, shape=shape) if any(replaced) else carried


class _Course(NamedTuple):
    """States that cover a loop's passes."""

    entering: _State
    tested: _State
    results: _State


def _followed(
    node: Caller,
    first: _State,
    stable: _State,
    demands_of: Callable[[_State], list[int | None]],
    advance: Callable[[_State], Outcome],
) -> _Course | None:
    """What grows has no bound in the `stable` state. If a counter ends the loop, taking it pass by pass gives one.

    `demands_of` gives the value, where it is known, of each thing that must hold for the loop to go on.
    """
    body = node.calls[-1].body
    if body is None or not _loses_a_size(body, first, stable):
        return None
    ops = [op for network in body.walk() for op in network.ops]
    if any(Trait.LOOPS in OPERATORS[op.kind].traits for op in ops):
        return None
    states, ends = [first], []
    for _ in range(_FOLLOWED_OPERATORS // (len(ops) + len(first))):
        demands = demands_of(states[-1])
        if not all(demands):
            ends.append(states[-1])
        if 0 in demands:
            tested = _covering(node, states)
            # The results hold what is carried between passes, so they need the room of the largest.
            results = [
                end if end.footprint == most.footprint else most for end, most in zip(_covering(node, ends), tested)
            ]
            return _Course(_covering(node, states[:-1] or states), tested, results)
        if not any(demands):
            break
        try:
            outcome = advance(states[-1])[: len(first)]
        except Mismatch:  # The data may end the loop before the counter leaves its range.
            break
        if NEVER in outcome:
            break
        states.append([result for result in outcome if result is not NEVER])
    return None


def _loses_a_size(body: Network, first: _State, stable: _State) -> bool:
    """Whether something carried grows, or a size inside may hang on the counter."""
    if any(before.footprint is not None and after.footprint is None for before, after in zip(first, stable)):
        return True
    unbounded = {name for name, tensor in body.tensors.items() if not is_bounded(tensor.shape or ())}
    return bool(unbounded) and unbounded.isdisjoint(body.inputs)


def _covering(node: Caller, states: Sequence[_State]) -> _State:
    """A state that is large enough to be any of these. A counter becomes a bound."""
    why, covering = f"its size changes from one pass of {node.op.name} to the next", []
    for history in zip(*states):
        joined = functools.reduce(lambda a, b: one_of(a, b, why), history)
        if joined.data is None and joined.shape == () and joined.dtype in ("int32", "int64"):
            counts = [count for count in map(known_integer, history) if count is not None and count >= 0]
            if len(counts) == len(history):
                bound = functools.partial(np.array, AtMost(max(counts)), object)
                joined = replace(joined, role=Role.ACTIVATION, data=Data(bound, 1, exact=False), note=why)
        covering.append(joined)
    return covering


@operator("while", Trait.STATEFUL, Trait.LOOPS, dtype=())
def _while(node: Caller) -> list[Result]:
    """The calls are the condition and the body. Of the body's arguments it carries as many as it has results."""
    count = len(node.op.outputs)
    first, fixed = node.arguments(1)[:count], node.arguments(1)[count:]

    def demands_of(state: _State) -> list[int | None]:
        node.run(0, state + node.arguments(0)[count:])
        return _conjuncts(node.calls[0].body)

    stable, _ = _iterate(node, 1, [], first, fixed)
    course = _followed(node, first, stable, demands_of, lambda state: node.run(1, state + fixed))
    entering, tested, results = course or (stable, stable, stable)
    node.run(1, entering + fixed)
    demands_of(tested)
    return list(results)


def _conjuncts(condition: Network | None) -> list[int | None]:
    """The value, where known, of each part of a condition: `i < 20 and not done` has two."""
    if condition is None:
        return []
    producers, values = condition.producers(), []
    pending = [name for name in condition.outputs if name in condition.tensors]
    seen = set(pending)
    for name in pending:
        if name in producers and producers[name].kind in ("logical_and", "identity"):
            pending += sorted(set(producers[name].inputs) - seen)
            seen.update(producers[name].inputs)
        else:
            values.append(known_integer(condition.tensors[name]))
    return values


def _stacked(result: Tensor | Never, passes: int, axis: int, why: str) -> Result:
    if result is NEVER or result.shape is None:
        return result
    dims = list(result.shape)
    dims.insert(from_end(axis, len(dims) + 1), passes)
    return Tensor(result.name, result.dtype, tuple(dims), note=None if is_exact(dims) else result.note or why)


@operator("loop", Trait.STATEFUL, Trait.LOOPS, dtype=())
def _loop(node: Caller) -> list[Result]:
    """; trips and condition (both optional), carried (a count). The body goes from (pass, condition, carried, fixed)
    to (condition, carried, collected); the first two of its call's arguments are absent."""
    arguments, count = node.arguments(0), node.attr("carried")
    # The body runs only while the condition holds. If that value survives a pass, nothing but `trips` ends the loop.
    condition, index = Tensor("condition", "bool", (), data=Data.of(True)), Tensor("pass", "int64", ())
    first, fixed = [condition, *arguments[:count]], arguments[count:]
    carried, results = _iterate(node, 0, [index], first, fixed)
    passes = trips = max(0, node.dims("trips")[0]) if node.given("trips") else Open()
    if node.given("condition") and not (_is_true(results[0]) and _is_true(node.param("condition"))):
        passes = at_most(passes)

    def demands_of(state: _State) -> list[int | None]:
        return [None if isinstance(trips, Open) else _passes_done(state) < trips, 1 if is_exact([passes]) else None]

    def advance(state: _State) -> Outcome:
        following = replace(index, data=Data.of(np.int64(_passes_done(state) + 1)))
        return [following, condition, *node.run(0, state + fixed)[1:]]

    start = [replace(index, data=Data.of(np.int64(0))), *first]
    if course := _followed(node, start, [index, *carried], demands_of, advance):
        carried, results = course.results[1:], node.run(0, course.entering + fixed)
    else:  # An attempt that is given up leaves the body sized for a single pass.
        node.run(0, [index, *carried, *fixed])
    why = f"the number of passes of {node.op.name} depends on the data"
    return [*carried[1:], *(_stacked(result, passes, 0, why) for result in results[1 + count :])]


def _passes_done(state: _State) -> int:
    return known_integer(state[0]) or 0


def _is_true(condition: Tensor | Never) -> bool:
    return condition is not NEVER and bool(known_integer(condition))


@operator("scan", Trait.STATEFUL, Trait.LOOPS, dtype=())
def _scan(node: Caller) -> list[Result]:
    """; carried (a count), input_axes, output_axes.

    The body goes from (carried, rows, fixed) to (carried, collected)."""
    arguments, count, axes = node.arguments(0), node.attr("carried"), node.ints("input_axes")
    rows, passes = [], 0
    for tensor, axis in zip(arguments[count:], axes):
        dims = list(shape_of(tensor))
        passes = dims.pop(from_end(axis, len(dims)))
        rows.append(Tensor(tensor.name, tensor.dtype, tuple(dims), note=tensor.note))
    carried, results = _iterate(node, 0, [], arguments[:count], rows + arguments[count + len(rows) :])
    collected = results[count:]
    output_axes = node.ints("output_axes", ()) or (0,) * len(collected)
    why = f"the length of what {node.op.name} scans depends on the data"
    return [*carried, *(_stacked(result, passes, axis, why) for result, axis in zip(collected, output_axes))]
