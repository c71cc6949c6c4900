"""Whether a plan runs every operator in time, and has a place for every tensor that needs one."""

from collections.abc import Sequence

from groupinfo.errors import UnsafePlanError
from groupinfo.graph import Network, Role
from groupinfo.ops import OPERATORS, Trait
from groupinfo.planning.plan import Plan, Step


def unsafe(fault: str) -> UnsafePlanError:
    return UnsafePlanError(f"the plan failed its check, so it is withheld: {fault}. Please report this as a bug")


def check_order(network: Network, plan: Plan) -> None:
    position = {step.op.name: index for index, step in enumerate(plan.steps)}
    if len(position) != len(plan.steps):
        raise unsafe("an operator runs twice")
    state = {name for name, tensor in network.tensors.items() if tensor.role is Role.STATE}
    # When an operator is over: for one that is no step, when all that it waits for are.
    over: dict[str, int] = {}
    made: dict[str, int] = {}
    last_effect = -1
    for op in network.ops:
        waits = max([-1, *[made.get(name, -1) for name in op.reads], *[over.get(name, -1) for name in op.after]])
        at = position.get(op.name)
        if at is None and not all(network.tensors[name].constant for name in op.writes):
            raise unsafe(f"{op.name} never runs")
        if at is not None:
            if Trait.STATEFUL in OPERATORS[op.kind].traits or not state.isdisjoint(op.reads):
                waits, last_effect = max(waits, last_effect), at
            if at <= waits:
                raise unsafe(f"{op.name} runs too early")
        over[op.name] = waits if at is None else at
        for name in op.writes:
            made[name] = over[op.name]


def check_places(network: Network, steps: Sequence[Step], plan: Plan) -> None:
    """`plan` is that of the whole model, which also places what a body borrows."""
    needed = {name for step in steps for name in step.op.reads}.union(network.outputs)
    for name in sorted(needed - plan.places.keys()):
        tensor = network.tensors.get(name)
        if tensor is None or tensor.role is not Role.ACTIVATION:
            continue
        if tensor.footprint is None and plan.complete:
            raise unsafe(f"{name} has no size, yet the plan is called complete")
        if tensor.footprint and (tensor.data is None or tensor.footprint > 4096):
            raise unsafe(f"{name} has no place")
