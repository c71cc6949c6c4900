"""Planning one network, its bodies first, and writing the chosen layout down as a `Plan`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from groupinfo.graph import Network
from groupinfo.groups import Group
from groupinfo.planning import bodies
from groupinfo.planning.links import SIDE_BY_SIDE, find_links, side_by_side_bytes
from groupinfo.planning.plan import Buffer, Place, Plan, PlanOptions, Step
from groupinfo.planning.search import Layout, best_layout, greedy_layout
from groupinfo.planning.targets import Target
from groupinfo.planning.verdicts import judge
from groupinfo.planning.workload import Room, Workload, build_workload, round_up

_BODY = "body"
_SHARES = {"view": "a view of", "cut": "a slice of", "join": "a member of", "strided": "a member of"}


class Planner:
    def __init__(self, target: Target, options: PlanOptions, groups: Sequence[Group]) -> None:
        self._target, self._options = target, options
        self._groups = {group.op.name: group for group in groups if group.op}

    def plan(self, network: Network, inputs: Group | None = None) -> Plan:
        return self._plan(network, self._options, (), inputs)

    def _plan(self, network: Network, options: PlanOptions, borrowed: Collection[str], inputs: Group | None) -> Plan:
        target = self._target
        groups = [self._groups[op.name] for op in network.ops if op.name in self._groups]
        beside = {g.op.name: g for g in groups if target.side_by_side and g.op and g.kind != "concat"}
        plans, lent = self._plan_bodies(network)

        def workload_for(figure: str, neighbours: Mapping[str, Group]) -> Workload:
            rooms = {name: {SIDE_BY_SIDE: side_by_side_bytes(g, options.align)} for name, g in neighbours.items()}
            for (name, _), plan in plans.items():
                room = rooms.setdefault(name, {})
                room[_BODY] = max(room.get(_BODY, 0), getattr(plan, figure))
            return build_workload(network, target, options, borrowed, rooms)

        workload = workload_for("arena_bytes", beside)
        links = find_links(workload, beside, inputs if target.side_by_side else None)
        greedy = greedy_layout(workload)
        layout = best_layout(workload, links, greedy)
        if plans or beside:
            greedy = greedy_layout(workload_for("greedy_bytes", {}))

        draft = layout.draft
        places, buffers = _places(layout), _buffers(layout)
        verdicts, copied = judge(draft, links, [*groups, inputs] if inputs else groups)
        for plan in plans.values():
            verdicts |= plan.verdicts
            copied |= plan.copied_bytes
        if plans:
            places |= dict(_body_places(layout, plans, lent, places))
        arena = max((buffer.offset + buffer.size for buffer in buffers), default=0)
        causes = [workload.unknown, *(plan.unknown for plan in plans.values()), bodies.unbounded_recursion(network)]
        unshared = sum(
            size for key, size in workload.padded.items() if isinstance(key, str) or key.purpose == "scratch"
        )
        return Plan(
            options=options,
            target=target.name,
            arena_bytes=arena,
            lower_bound_bytes=min(arena, draft.bound),
            persistent_bytes=0,
            greedy_bytes=greedy.height,
            no_reuse_bytes=unshared + sum(plan.no_reuse_bytes for plan in plans.values()),
            steps=tuple(Step(workload.tasks[i].node.op, live) for i, live in zip(draft.order, draft.live_bytes)),
            buffers=tuple(buffers),
            places=places,
            verdicts=verdicts,
            copied_bytes=copied,
            bodies=plans,
            unknown=next(filter(None, causes), None),
            leaves_out=target.leaves_out,
        )

    def _plan_bodies(self, network: Network) -> tuple[dict[tuple[str, int], Plan], dict[str, str]]:
        """The plan of each body, and the caller's tensor for each that a body borrows."""
        options = replace(
            self._options, keep_inputs=False, keep_order=self._options.keep_order or self._target.interprets
        )
        plans, lent = {}, {}
        for op in network.ops:
            for index, call in enumerate(op.calls):
                if call.body:
                    borrowed = {} if self._target.interprets else bodies.borrowed_tensors(op, call, network)
                    restarts = call.function in bodies.restarted(call.body)
                    plans[op.name, index] = self._plan(
                        call.body, replace(options, keep_inputs=restarts), borrowed, None
                    )
                    lent |= borrowed
        return plans, lent


def _places(layout: Layout) -> dict[str, Place]:
    draft, offsets = layout.draft, layout.placement.offsets
    sizes, end = draft.workload.sizes, max(0, len(draft.order) - 1)
    shares = {result: ("written in place over", operand) for result, operand in draft.in_place.items()}
    for link, part in draft.sharing.held:
        if link.kind in _SHARES and isinstance(link.whole, str):
            shares[part.name] = (_SHARES[link.kind], link.whole)
    for option in draft.overlaps:
        start = draft.offset(option.result, offsets)
        if start < draft.offset(option.operand, offsets) < start + sizes[option.result]:
            shares.setdefault(option.result, ("written just behind the reading of", option.operand))
    places = {}
    for key, (first, last) in draft.lifetimes.items():
        if isinstance(key, str):
            within = draft.sharing.interleaved.get(key)
            stride = within and (sizes[key] // within.rows, sizes[within.whole] // within.rows)
            places[key] = Place(draft.offset(key, offsets), first, min(last, end), stride, shares.get(key))
    return places


def _buffers(layout: Layout) -> list[Buffer]:
    draft, offsets = layout.draft, layout.placement.offsets
    workload, end = draft.workload, max(0, len(draft.order) - 1)
    # A runtime that rounds sizes itself does so to its own alignment, whatever the offsets are aligned to.
    rounding = workload.target.alignment if workload.target.interprets else workload.options.align
    buffers, scratch = [], []
    for cluster, pieces in draft.pieces().items():
        shift = draft.shift(cluster, offsets)
        for low, high, first, last, key in pieces:
            if rounding != workload.options.align:
                high = min(high, draft.clusters.at[key] + round_up(workload.sizes[key], rounding))
            if isinstance(key, str):
                if high > low:
                    buffers.append(Buffer(key, "tensor", shift + low, high - low, first, min(last, end)))
            elif key.purpose == "scratch":
                scratch.append((key, first))
            else:
                name = workload.tasks[key.task].node.op.name
                buffers.append(
                    Buffer(name, "body" if key.purpose == _BODY else "scratch", shift + low, high - low, first, last)
                )
    buffers += _scratch_buffers(workload, scratch, buffers)
    return sorted(buffers, key=lambda buffer: (buffer.first, buffer.offset))


def _scratch_buffers(workload: Workload, rooms: list[tuple[Room, int]], buffers: Sequence[Buffer]) -> list[Buffer]:
    """Scratch where the runtime will put it. The layout has left a gap for it, so that is no higher."""
    found, alive = [], list[Buffer]()
    waiting = sorted(buffers, key=lambda buffer: -buffer.first)
    for room, step in sorted(rooms, key=lambda pair: pair[1]):
        while waiting and waiting[-1].first <= step:
            alive.append(waiting.pop())
        alive = [buffer for buffer in alive if buffer.last >= step]
        task = workload.tasks[room.task]
        for size in sorted(filter(None, task.scratch), reverse=True):
            offset = 0
            for buffer in sorted(alive, key=lambda buffer: buffer.offset):
                if buffer.offset < offset + size:
                    offset = max(offset, buffer.offset + buffer.size)
            found.append(Buffer(task.node.op.name, "scratch", offset, size, step, step))
            alive.append(found[-1])
    return found


def _body_places(
    layout: Layout, plans: Mapping[tuple[str, int], Plan], lent: Mapping[str, str], places: Mapping[str, Place]
) -> Iterator[tuple[str, Place]]:
    draft = layout.draft
    steps = {draft.workload.tasks[index].node.op.name: (step, index) for step, index in enumerate(draft.order)}
    for (name, _), plan in plans.items():
        step, index = steps[name]
        room = Room(index, _BODY)
        base = draft.offset(room, layout.placement.offsets) if room in draft.lifetimes else 0
        for inner, place in plan.places.items():
            yield inner, replace(place, offset=base + place.offset, first=step, last=step)
    for inner, outer in lent.items():
        if outer in places:
            yield inner, replace(places[outer], shares=("passed in as", outer))
