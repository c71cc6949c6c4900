"""How the body of a branch, a loop or a recursive function uses its caller's arena."""

from itertools import compress

from groupinfo.graph import Call, Network, Op, Tensor
from groupinfo.ops import OPERATORS, Trait


def is_fixed(tensor: Tensor) -> bool:
    """Whether its value is the same in every run and every pass."""
    return tensor.constant or (tensor.data is not None and tensor.data.exact)


def carriers(op: Op) -> dict[str, str]:
    """For each input of a loop's bodies that changes from pass to pass, the loop's result that holds it."""
    results = op.outputs[: op.attrs.get("carried")] if Trait.LOOPS in OPERATORS[op.kind].traits else ()
    return {
        inner: result
        for call in op.calls
        if call.body
        for inner, result in zip(compress(call.body.inputs, call.arguments), results)
        if result and not is_fixed(call.body.tensors[inner])
    }


def borrowed_tensors(op: Op, call: Call, caller: Network, copies: bool) -> dict[str, str]:
    """The body's inputs, and their views, that it reads in the caller's arena; each with the caller's tensor.

    A loop keeps what it carries in its own results. A function that starts itself again needs inputs of its own, as
    does a body that is handed one row at a time. A runtime that `copies` arguments lends only what is captured by name.
    """
    body = call.body
    if body is None or call.function in restarted(body):
        return {}
    given = [(inner, outer) for inner, outer in zip(body.inputs, call.arguments) if outer]
    if copies:
        return {inner: outer for inner, outer in given if inner == outer}
    carried, borrowed = carriers(op), {}
    for inner, outer in given:
        if inner not in carried and is_fixed(caller.tensors[outer]) and not is_fixed(body.tensors[inner]):
            continue  # The only row of a weight is as large as the weight, which has no place to lend.
        home = carried.get(inner, outer)
        size, room = body.tensors[inner].footprint or 0, caller.tensors[home].footprint or 0
        if size == room or (inner in carried and size < room):
            borrowed[inner] = home
    # A loop's result that is merely a view could be overwritten while the results are copied back.
    copied_back = set(body.outputs) if Trait.LOOPS in OPERATORS[op.kind].traits else set()
    for step in body.ops:
        if Trait.VIEW in OPERATORS[step.kind].traits and step.outputs and step.inputs[0] in borrowed:
            view, source = step.outputs[0], step.inputs[0]
            if view and view not in copied_back and body.tensors[view].footprint == body.tensors[source].footprint:
                borrowed[view] = borrowed[source]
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
