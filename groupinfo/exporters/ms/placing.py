"""Giving each subgraph the order and the offsets that the plan has for it."""

from collections.abc import Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from groupinfo.graph import Model, Network
from groupinfo.planning import Plan
from groupinfo.study import Study


class Subgraph(Struct, frozen=True):
    network: Network
    offsets: Mapping[str, int] = field(default_factory=dict)
    """By tensor. In a called subgraph they count from the start of the room that its caller has for it."""
    rooms: Mapping[str, int] = field(default_factory=dict)
    """By calling operator, where that room starts."""


def placed(model: Model, study: Study) -> list[Subgraph]:
    """The main graph and the functions of a converted model, of which `study` is the analysis."""
    networks = {network.name: network for network in (model.main, *model.functions.values())}
    found: dict[str, Subgraph] = {}
    pending = [(model.main, study.model.main, study.plan)]
    while pending:
        network, sized, plan = pending.pop()
        if network.name not in found:
            found[network.name] = _planned(network, sized, plan)
            calls = ((op.name, index, call) for op in sized.ops for index, call in enumerate(op.calls))
            pending += ((networks[c.function], c.body, plan.bodies[op, index]) for op, index, c in calls if c.body)
    return [found.get(name) or Subgraph(network) for name, network in networks.items()]


def _planned(network: Network, sized: Network, plan: Plan) -> Subgraph:
    prefix = sized.outputs[0].removesuffix(network.outputs[0])
    steps = {step.op.name: index for index, step in enumerate(plan.steps)}
    # What follows from constants alone is no step, and can run first.
    ops = sorted(network.ops, key=lambda op: (op.attrs.get("tail", False), steps.get(prefix + op.name, -1)))
    places = ((name, plan.places.get(prefix + name)) for name in network.tensors)
    return Subgraph(
        replace(network, ops=tuple(ops)),
        {name: place.offset for name, place in places if place},
        {buffer.name.removeprefix(prefix): buffer.offset for buffer in plan.buffers if buffer.kind == "body"},
    )
