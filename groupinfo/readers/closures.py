"""MindSpore's control flow, where functions are values, as plain calls and branches.

A reader gives the operators that make, choose and apply such values the placeholder kinds below. A loop is a function
that calls itself through a branch, and stays that.
"""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from groupinfo.errors import ModelError
from groupinfo.graph import Call, Op

PARTIAL = "closure.partial"
"""The first arguments; function. Without that attribute, the first operand is the function, as a value."""
SWITCH = "closure.switch"
"""condition, the function for true, the function for false."""
SWITCH_LAYER = "closure.switch_layer"
"""index, any number of functions."""
APPLY = "closure.apply"
"""As `PARTIAL`, with all the remaining arguments. Its results are the function's."""


class _Closure(Struct, frozen=True):
    """A function value: one function with its first arguments, or several and the tensor that chooses."""

    calls: tuple[Call, ...]
    selector: str | None = None
    by_index: bool = False
    after: tuple[str, ...] = ()


def resolve_closures(ops: Iterable[Op]) -> tuple[Op, ...]:
    """The operators, given in a runnable order, with each `APPLY` a call or a branch and no other placeholder left."""
    closures: dict[str, _Closure] = {}
    resolved = []
    for op in ops:
        if op.kind == APPLY:
            op = _applied(op, _bound(op, closures))
        elif op.kind in (PARTIAL, SWITCH, SWITCH_LAYER):
            closures |= dict.fromkeys(op.outputs, _bound(op, closures) if op.kind == PARTIAL else _chosen(op, closures))
            continue
        if closures and not closures.keys().isdisjoint(op.reads):
            raise ModelError(f"{op.name} ({op.type}) takes a function as an operand, which groupinfo cannot follow")
        resolved.append(op)
    return tuple(resolved)


def _closure(op: Op, name: str, closures: Mapping[str, _Closure]) -> _Closure:
    if name not in closures:
        raise ModelError(f"{op.name} ({op.type}) needs a function, and {name} is none that its own graph makes")
    return closures[name]


def _bound(op: Op, closures: Mapping[str, _Closure]) -> _Closure:
    if "function" in op.attrs:
        return _Closure((Call(op.attrs["function"], op.inputs),), after=op.after)
    closure = _closure(op, op.inputs[0], closures)
    calls = tuple(Call(call.function, call.arguments + op.inputs[1:]) for call in closure.calls)
    return replace(closure, calls=calls, after=closure.after + op.after)


def _chosen(op: Op, closures: Mapping[str, _Closure]) -> _Closure:
    choices = [_closure(op, name, closures) for name in op.inputs[1:]]
    if not choices or (op.kind == SWITCH and len(choices) != 2):
        raise ModelError(f"{op.name} ({op.type}) chooses among {len(choices)} functions")
    if any(choice.selector for choice in choices):
        raise ModelError(f"{op.name} ({op.type}) chooses among other choices, which groupinfo cannot follow")
    after = op.after + tuple(name for choice in choices for name in choice.after)
    return _Closure(tuple(choice.calls[0] for choice in choices), op.inputs[0], op.kind == SWITCH_LAYER, after)


def _applied(op: Op, closure: _Closure) -> Op:
    op = replace(op, calls=closure.calls, after=tuple(dict.fromkeys(closure.after)))
    if closure.selector is None:
        return replace(op, kind="call", inputs=(), attrs={})
    return replace(op, kind="branch", inputs=(closure.selector,), attrs={"by_index": closure.by_index})
