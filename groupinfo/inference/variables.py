"""Telling the variables that a model writes, which are state, from those that it only reads, which are weights."""

from collections.abc import Mapping

from msgspec.structs import replace

from groupinfo.graph import Network, Op, Role
from groupinfo.ops import OPERATORS, Trait


def with_written_variables(main: Network, functions: Mapping[str, Network]) -> Network:
    """The network with the role of state for each constant that it, or a function that it calls, assigns to."""
    networks = dict[str | None, Network]([(None, main), *functions.items()])
    pending = [
        (scope, op.inputs[0])
        for scope, network in networks.items()
        for op in network.ops
        if op.kind == "assign_variable" and op.inputs
    ]
    if not pending:
        return main
    producers = {scope: network.producers() for scope, network in networks.items()}
    passed: dict[tuple[str | None, str], list[tuple[str | None, str]]] = {}
    for scope, network in networks.items():
        for call in (call for op in network.ops for call in op.calls if call.function in functions):
            for inner, outer in zip(functions[call.function].inputs, call.arguments):
                passed.setdefault((call.function, inner), []).append((scope, outer))

    written = set(pending)
    while pending:
        scope, name = pending.pop()
        op = producers[scope].get(name)
        sources = [(scope, source) for source in _stands_for(op, name)] if op else passed.get((scope, name), [])
        pending += set(sources) - written
        written.update(sources)
    variables = (main.tensors.get(name) for scope, name in written if scope is None)
    state = {t.name: replace(t, role=Role.STATE, data=None) for t in variables if t and t.constant}
    return replace(main, tensors={**main.tensors, **state})


def _stands_for(op: Op, result: str) -> tuple[str, ...]:
    """The operands that a result may be a reference to."""
    traits = OPERATORS[op.kind].traits
    if Trait.VIEW in traits or op.kind == "assign_variable":
        return op.inputs[:1]
    if op.kind in ("while", "identity_n"):
        operands, position = op.calls[-1].arguments if op.calls else op.inputs, op.outputs.index(result)
        return operands[position : position + 1]
    return op.inputs if Trait.JOINS_BRANCHES in traits else ()
