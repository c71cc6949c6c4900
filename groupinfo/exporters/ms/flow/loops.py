"""Loops in the one form that the runtime has: a header that branches to a step or an exit, and a step that calls it.

This comes before inference, which then sizes all that is added here. What a loop collects is kept in a tensor list.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from groupinfo.graph import ABSENT, Call, Model, Network, Op, Tensor
from groupinfo.inference.inlining import Functions

type Names = Sequence[str]


class _Draft(Struct):
    """Operators being written down."""

    prefix: str
    loop: Op
    ops: list[Op] = field(default_factory=list)
    tensors: dict[str, Tensor] = field(default_factory=dict)

    def many(self, kind: str, count: int, inputs: Names = (), attrs: Any = None, **fields: Any) -> tuple[str, ...]:
        name = f"{self.prefix}{kind}_{len(self.ops)}"
        outputs = tuple(f"{name}:{index}" for index in range(count))
        self.ops.append(Op(name, kind, self.loop.type, tuple(inputs), outputs, attrs or {}, **fields))
        return outputs

    def one(self, kind: str, *inputs: str, params: dict[str, str] | None = None, **attrs: Any) -> str:
        return self.many(kind, 1, inputs, attrs, params=params or {})[0]

    def call(self, function: str, arguments: Names, count: int) -> tuple[str, ...]:
        return self.many("call", count, calls=(Call(function, tuple(arguments)),))

    def constant(self, value: int | bool) -> str:
        name, array = f"{self.prefix}constant_{len(self.tensors)}", np.array(value)
        self.tensors[name] = Tensor.of(name, array)
        return name

    def function(self, name: str, inputs: Names, outputs: Names) -> Network:
        return Network(name, tuple(self.ops), self.tensors, tuple(inputs), tuple(outputs))


class _Loop(Struct, frozen=True):
    """Any loop. Its functions are given what it carries, and the values of `fixed`."""

    first: Names
    fixed: Names
    goes_on: Callable[[_Draft, Names, Names], str]
    step: Callable[[_Draft, Names, Names], Names]
    results: Callable[[_Draft, Names], Names] = lambda _, carried: carried
    """Runs after the loop."""


def with_loops_as_recursion(sized: Model) -> Model:
    """The model that an inferred one was read as. A loop stays only if the data decides how much it collects."""
    assert sized.source
    model, bindings = sized.source
    if not model.functions:
        return model
    ragged = {
        op.calls[0].function
        for network in sized.main.walk()
        for op in network.ops
        if op.kind == "loop" and not all(network.tensors[n].exact for n in op.outputs[op.attrs["carried"] :] if n)
    }
    parts: dict[str, Network] = {}

    def without_loops(network: Network) -> Network:
        return _without_loops(network, model.functions, ragged, parts)

    # Outputs that the user chose may lie inside a call.
    main = without_loops(Functions(model.main, model.functions).inlined(model.main) if bindings.outputs else model.main)
    functions = {name: without_loops(function) for name, function in model.functions.items()} | parts
    whole = Functions(main, functions)
    # The condition goes into the header and the body into the step, in every loop that can run.
    reached = {name: whole.inlined(part) for name, part in parts.items() if name.partition("/")[0] in whole.recursive}
    return replace(model, main=main, functions=functions | reached)


def _without_loops(
    network: Network, functions: Mapping[str, Network], ragged: Collection[str], parts: dict[str, Network]
) -> Network:
    ops, tensors = [], dict(network.tensors)
    for op in network.ops:
        if op.kind not in _LOOPS or op.calls[0].function in ragged or "lengths" in op.params:
            ops.append(op)
            continue
        caller = _Draft(f"{op.name}/", op)
        loop = _LOOPS[op.kind](caller, op, len(functions[op.calls[-1].function].outputs))
        header = f"loop_{len(parts) // 3}"
        parts |= {function.name: function for function in _recursion(loop, header, op)}
        last = caller.call(header, [*loop.first, *loop.fixed], len(loop.first))
        caller.ops[-1] = replace(caller.ops[-1], name=op.name, after=op.after)
        for result, name in zip(loop.results(caller, last), op.outputs):
            caller.ops.append(Op(f"{op.name}/result_{len(caller.ops)}", "identity", op.type, (result,), (name,)))
        ops += [step for step in caller.ops if step.writes]
        tensors |= caller.tensors
    return replace(network, ops=tuple(ops), tensors=tensors)


def _recursion(loop: _Loop, name: str, op: Op) -> list[Network]:
    carried = [f"carried_{index}" for index in range(len(loop.first))]
    fixed = [f"fixed_{index}" for index in range(len(loop.fixed))]
    state = (*carried, *fixed)
    header, step, end = (_Draft("", op) for _ in range(3))
    calls = (Call(f"{name}/step", state), Call(f"{name}/exit", tuple(carried)))
    chosen = header.many("branch", len(carried), [loop.goes_on(header, carried, fixed)], calls=calls)
    again = step.call(name, [*loop.step(step, carried, fixed), *fixed], len(carried))
    return [
        header.function(name, state, chosen),
        step.function(f"{name}/step", state, again),
        end.function(f"{name}/exit", carried, carried),
    ]


def _while(caller: _Draft, op: Op, returned: int) -> _Loop:
    (condition, body), count = op.calls, len(op.outputs)
    own = len(condition.arguments) - count

    def goes_on(draft: _Draft, carried: Names, fixed: Names) -> str:
        return draft.call(condition.function, [*carried, *fixed[:own]], 1)[0]

    def step(draft: _Draft, carried: Names, fixed: Names) -> Names:
        return draft.call(body.function, [*carried, *fixed[own:]], count)

    return _Loop(body.arguments[:count], (*condition.arguments[count:], *body.arguments[count:]), goes_on, step)


def _collected(draft: _Draft, lists: Names, items: Names, positions: Names) -> list[str]:
    return [draft.one("list_set", *pair, params={"index": at}) for *pair, at in zip(lists, items, positions)]


def _loop(caller: _Draft, op: Op, returned: int) -> _Loop:
    """It carries the pass, the condition, the body's own values and the lists."""
    (body,), count = op.calls, op.attrs["carried"]
    arguments = [name for name in body.arguments if name != ABSENT]
    trips = op.params.get("trips") or caller.constant(2**31 - 1)
    collects = returned - 1 - count
    lists = [caller.one("new_list", params={"count": trips}) for _ in range(collects)]

    def goes_on(draft: _Draft, carried: Names, fixed: Names) -> str:
        early = draft.one("less", carried[0], fixed[0])
        return draft.one("logical_and", early, carried[1]) if "condition" in op.params else early

    def step(draft: _Draft, carried: Names, fixed: Names) -> Names:
        results = draft.call(body.function, [*carried[: 2 + count], *fixed[1:]], returned)
        filled = _collected(draft, carried[2 + count :], results[1 + count :], [carried[0]] * collects)
        return [draft.one("add", carried[0], draft.constant(1)), *results[: 1 + count], *filled]

    def results(draft: _Draft, carried: Names) -> Names:
        return [*carried[2 : 2 + count], *(draft.one("list_stack", name) for name in carried[2 + count :])]

    first = [caller.constant(0), op.params.get("condition") or caller.constant(True), *arguments[:count], *lists]
    return _Loop(first, [trips, *arguments[count:]], goes_on, step, results)


def _scan(caller: _Draft, op: Op, returned: int) -> _Loop:
    """It carries the pass, the body's own values and the lists."""
    (body,), count, axes = op.calls, op.attrs["carried"], op.attrs["input_axes"]
    collects = returned - count
    extent = caller.one("shape", body.arguments[count])
    length = caller.one("gather", extent, caller.constant(axes[0]), axis=0)

    def positions(draft: _Draft, at: str, length: str, directions: str, number: int) -> list[str]:
        from_end = draft.one("sub", draft.one("sub", length, draft.constant(1)), at)
        return [from_end if backwards else at for backwards in op.attrs.get(directions) or [False] * number]

    def step(draft: _Draft, carried: Names, fixed: Names) -> Names:
        read = zip(fixed[1:], positions(draft, carried[0], fixed[0], "input_reversed", len(axes)), axes)
        rows = [draft.one("gather", x, at, axis=axis) for x, at, axis in read]
        results = draft.call(body.function, [*carried[1 : 1 + count], *rows, *fixed[1 + len(axes) :]], returned)
        written = positions(draft, carried[0], fixed[0], "output_reversed", collects)
        filled = _collected(draft, carried[1 + count :], results[count:], written)
        return [draft.one("add", carried[0], draft.constant(1)), *results[:count], *filled]

    def results(draft: _Draft, carried: Names) -> Names:
        lists = zip(carried[1 + count :], op.attrs.get("output_axes") or [0] * collects)
        return [*carried[1 : 1 + count], *(draft.one("list_stack", name, axis=axis) for name, axis in lists)]

    lists = [caller.one("new_list", params={"count": length}) for _ in range(collects)]
    return _Loop(
        [caller.constant(0), *body.arguments[:count], *lists],
        [length, *body.arguments[count:]],
        lambda draft, carried, fixed: draft.one("less", carried[0], fixed[0]),
        step,
        results,
    )


_LOOPS = {"while": _while, "loop": _loop, "scan": _scan}
