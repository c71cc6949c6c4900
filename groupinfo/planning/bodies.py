"""How the body of a branch, a loop or a recursive function uses its caller's arena."""

from groupinfo.graph import Call, Network, Op
from groupinfo.ops import OPERATORS, Trait


def borrowed_tensors(op: Op, call: Call, caller: Network) -> dict[str, str]:
    """The body's inputs, and their views, that it reads where the caller has them; each with the caller's tensor.

    A loop keeps what it carries in its own results between passes. A function that starts itself again needs inputs
    of its own, as does a body that is handed one row at a time.
    """
    body = call.body
    if body is None or call.function in restarted(body):
        return {}
    borrowed = {
        inner: outer
        for inner, outer in zip(body.inputs, call.arguments)
        if outer and (body.tensors[inner].footprint or 0) >= (caller.tensors[outer].footprint or 0)
    }
    loops = Trait.LOOPS in OPERATORS[op.kind].traits
    # A loop's result that is merely a view could be overwritten while the results are copied back.
    copied_back = set(body.outputs) if loops else set()
    for step in body.ops:
        viewing = Trait.VIEW in OPERATORS[step.kind].traits and step.outputs and step.inputs[0] in borrowed
        if viewing and step.outputs[0] and step.outputs[0] not in copied_back:
            borrowed[step.outputs[0]] = borrowed[step.inputs[0]]
    return borrowed


def restarted(network: Network) -> set[str]:
    """The functions around this network that it calls again."""
    return set().union(*(_restarted_by(op) for op in network.ops if op.calls))


def _restarted_by(op: Op) -> set[str]:
    found = {call.function for call in op.calls if call.recursive}
    return found.union(*(restarted(call.body) - {call.function} for call in op.calls if call.body))


def unbounded_recursion(network: Network) -> str | None:
    """The cause, if a recursive call is not the last thing that its function does: every level then needs room."""
    recursive = {name: op for op in network.ops if op.calls and _restarted_by(op) for name in op.writes}
    for op in network.ops if recursive else ():
        for name in recursive.keys() & op.reads:
            if Trait.VIEW not in OPERATORS[op.kind].traits:
                return f"{recursive[name].name} recurses, and the depth depends on the data"
            recursive |= dict.fromkeys(op.writes, recursive[name])
    return None
