"""Planning one network, its bodies first."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from groupinfo.graph import Network
from groupinfo.groups import Group
from groupinfo.planning import bodies
from groupinfo.planning.addresses import Addresses
from groupinfo.planning.draft import Draft
from groupinfo.planning.links import find_links, side_by_side_bytes
from groupinfo.planning.plan import Kinship, Plan, PlanOptions, Share, Step
from groupinfo.planning.search import best_layout, greedy_layout
from groupinfo.planning.targets import Target
from groupinfo.planning.verdicts import judge
from groupinfo.planning.workload import Purpose, Room, Workload, build_workload

type Body = tuple[str, int]
"""An operator's name, and the index of one of its calls."""


class Planner:
    def __init__(self, target: Target, options: PlanOptions, groups: Sequence[Group]) -> None:
        self._target, self._options = target, options
        self._groups = {group.op.name: group for group in groups if group.op}
        self._lent: dict[str, str] = {}
        """The caller's tensor for each that a body borrows, outer bodies first."""

    def plan(self, network: Network, inputs: Group | None) -> Plan:
        plan = self._plan(network, self._options, (), inputs)
        places = dict(plan.places)
        for inner, outer in self._lent.items():
            if outer in places:
                places[inner] = replace(places[outer], shares=Share(Kinship.ARGUMENT, outer))
        return replace(plan, places=places)

    def _plan(self, network: Network, options: PlanOptions, borrowed: Collection[str], inputs: Group | None) -> Plan:
        target = self._target
        groups = [self._groups[op.name] for op in network.ops if op.name in self._groups]
        beside = {g.op.name: g for g in groups if target.side_by_side and g.op and g.kind != "concat"}
        plans = self._plan_bodies(network)

        def workload_with(body_bytes: Mapping[Body, int]) -> Workload:
            rooms = {name: {Purpose.SIDE_BY_SIDE: side_by_side_bytes(g, options.align)} for name, g in beside.items()}
            for (name, _), size in body_bytes.items():
                room = rooms.setdefault(name, {})
                room[Purpose.BODY] = max(room.get(Purpose.BODY, 0), size)
            return build_workload(network, target, options, borrowed, rooms)

        workload = workload_with({body: plan.arena_bytes for body, plan in plans.items()})
        links = find_links(workload, beside, inputs if target.side_by_side else None)
        roomier = workload
        if any(plan.greedy_bytes > plan.arena_bytes for plan in plans.values()):
            roomier = workload_with({body: plan.greedy_bytes for body, plan in plans.items()})
        greedy = greedy_layout(roomier, links)
        layout = best_layout(workload, links, greedy)

        draft, addresses = layout.draft, Addresses(layout)
        verdicts, copied = judge(draft, links, [*groups, inputs] if inputs else groups)
        for plan in plans.values():
            verdicts |= plan.verdicts
            copied |= plan.copied_bytes
        causes = [workload.unknown, *(plan.unknown for plan in plans.values()), bodies.unbounded_recursion(network)]
        # A runtime with an alignment of its own does not round the topmost buffer up to ours.
        loads = [min(load, addresses.end) for load in draft.live_bytes]
        return Plan(
            options=options,
            target=target.name,
            arena_bytes=addresses.end,
            lower_bound_bytes=min(addresses.end, draft.bound),
            persistent_bytes=0,
            greedy_bytes=greedy.height,
            no_reuse_bytes=_unshared_bytes(greedy.draft) + sum(plan.no_reuse_bytes for plan in plans.values()),
            steps=tuple(Step(workload.tasks[i].node.op, live) for i, live in zip(draft.order, loads)),
            buffers=addresses.buffers(),
            places=addresses.places(plans),
            verdicts=verdicts,
            copied_bytes=copied,
            bodies=plans,
            unknown=next(filter(None, causes), None),
        )

    def _plan_bodies(self, network: Network) -> dict[Body, Plan]:
        interprets, plans = self._target.interprets, {}
        for op in network.ops:
            for index, call in enumerate(op.calls):
                if call.body:
                    borrowed = bodies.borrowed_tensors(op, call, network, copies=interprets)
                    self._lent |= {inner: outer for inner, outer in borrowed.items() if inner != outer}
                    options = replace(
                        self._options,
                        keep_inputs=call.function in bodies.restarted(call.body),
                        keep_order=self._options.keep_order or interprets,
                    )
                    plans[op.name, index] = self._plan(call.body, options, borrowed, None)
        return plans


def _unshared_bytes(draft: Draft) -> int:
    """With bytes of its own for every tensor, scratch buffer and copy of a vendor operator's member. No bodies."""
    padded = draft.workload.padded
    for_bodies = sum(size for key, size in padded.items() if isinstance(key, Room) and key.purpose is Purpose.BODY)
    in_rooms = sum(padded[part.name] for link, part in draft.sharing.held if isinstance(link.whole, Room))
    return sum(padded.values()) - for_bodies - in_rooms
