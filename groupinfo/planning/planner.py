"""Planning one network, its bodies first."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from groupinfo.graph import Network
from groupinfo.groups import Group
from groupinfo.planning import bodies
from groupinfo.planning.addresses import Addresses
from groupinfo.planning.links import find_links, side_by_side_bytes
from groupinfo.planning.plan import Plan, PlanOptions, Step
from groupinfo.planning.search import best_layout, greedy_layout
from groupinfo.planning.targets import Target
from groupinfo.planning.verdicts import judge
from groupinfo.planning.workload import Purpose, Workload, build_workload

Body = tuple[str, int]
"""An operator's name, and the index of one of its calls."""


class Planner:
    def __init__(self, target: Target, options: PlanOptions, groups: Sequence[Group]) -> None:
        self._target, self._options = target, options
        self._groups = {group.op.name: group for group in groups if group.op}

    def plan(self, network: Network, inputs: Group | None) -> Plan:
        return self._plan(network, self._options, (), inputs)

    def _plan(self, network: Network, options: PlanOptions, borrowed: Collection[str], inputs: Group | None) -> Plan:
        target = self._target
        groups = [self._groups[op.name] for op in network.ops if op.name in self._groups]
        beside = {g.op.name: g for g in groups if target.side_by_side and g.op and g.kind != "concat"}
        plans, lent = self._plan_bodies(network)

        def workload_with(body_bytes: Mapping[Body, int]) -> Workload:
            rooms = {name: {Purpose.SIDE_BY_SIDE: side_by_side_bytes(g, options.align)} for name, g in beside.items()}
            for (name, _), size in body_bytes.items():
                room = rooms.setdefault(name, {})
                room[Purpose.BODY] = max(room.get(Purpose.BODY, 0), size)
            return build_workload(network, target, options, borrowed, rooms)

        workload = workload_with({body: plan.arena_bytes for body, plan in plans.items()})
        links = find_links(workload, beside, inputs if target.side_by_side else None)
        greedy = greedy_layout(workload, links)
        layout = best_layout(workload, links, greedy)
        if any(plan.greedy_bytes > plan.arena_bytes for plan in plans.values()):
            greedy = greedy_layout(workload_with({body: plan.greedy_bytes for body, plan in plans.items()}), links)

        draft, addresses = layout.draft, Addresses(layout)
        verdicts, copied = judge(draft, links, [*groups, inputs] if inputs else groups)
        for plan in plans.values():
            verdicts |= plan.verdicts
            copied |= plan.copied_bytes
        causes = [workload.unknown, *(plan.unknown for plan in plans.values()), bodies.unbounded_recursion(network)]
        return Plan(
            options=options,
            target=target.name,
            arena_bytes=addresses.end,
            lower_bound_bytes=min(addresses.end, draft.bound),
            persistent_bytes=0,
            greedy_bytes=greedy.height,
            no_reuse_bytes=workload.unshared_bytes + sum(plan.no_reuse_bytes for plan in plans.values()),
            steps=tuple(Step(workload.tasks[i].node.op, live) for i, live in zip(draft.order, draft.live_bytes)),
            buffers=addresses.buffers(),
            places=addresses.places(plans, lent),
            verdicts=verdicts,
            copied_bytes=copied,
            bodies=plans,
            unknown=next(filter(None, causes), None),
        )

    def _plan_bodies(self, network: Network) -> tuple[dict[Body, Plan], dict[str, str]]:
        """The plan of each body, and the caller's tensor for each that a body borrows."""
        interprets = self._target.interprets
        plans, lent = {}, dict[str, str]()
        for op in network.ops:
            for index, call in enumerate(op.calls):
                if call.body:
                    borrowed = {} if interprets else bodies.borrowed_tensors(op, call, network)
                    options = replace(
                        self._options,
                        keep_inputs=call.function in bodies.restarted(call.body),
                        keep_order=self._options.keep_order or interprets,
                    )
                    plans[op.name, index] = self._plan(call.body, options, borrowed, None)
                    lent |= borrowed
        return plans, lent
