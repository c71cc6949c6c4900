"""Reading a finished layout out as the places of tensors and the buffers of the arena."""

from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping
from heapq import heappop, heappush
from operator import attrgetter
from typing import Literal

from msgspec.structs import replace

from groupinfo.planning.plan import Buffer, Kinship, Place, Plan, Share
from groupinfo.planning.search import Layout
from groupinfo.planning.workload import Key, Purpose, Room, Span, round_up

_KINSHIPS = {"view": Kinship.VIEW, "cut": Kinship.SLICE, "join": Kinship.MEMBER, "strided": Kinship.MEMBER}


class Addresses:
    def __init__(self, layout: Layout) -> None:
        self._draft = draft = layout.draft
        self._workload = workload = draft.workload
        self._shifts = draft.shifts(layout.placement)
        at, of, interleaved = draft.clusters.at, draft.clusters.of, draft.sharing.interleaved
        self._offsets = {key: self._shifts[of[key]] + at[key] if size else 0 for key, size in workload.sizes.items()}
        for key, within in interleaved.items():
            self._offsets[key] += within.column
        self._scratch = list(self._runtime_scratch())
        ends = [buffer.offset + buffer.size for buffer in self._scratch]
        self.end = max([*ends, *(self._end(key) for key in workload.sizes if not _is_scratch(key))], default=0)

    def _end(self, key: Key) -> int:
        workload = self._workload
        if key in self._draft.sharing.interleaved:
            return self._end(self._draft.sharing.interleaved[key].whole)
        # A runtime that rounds sizes itself does so to its own alignment, whatever the offsets are aligned to.
        alignment = workload.target.alignment if workload.target.interprets else workload.options.align
        return self._offsets[key] + round_up(workload.sizes[key], alignment)

    def _steps(self, first: int, last: int) -> Span:
        """Without the moments before the first step and after the last."""
        return max(0, first), max(0, min(last, len(self._draft.order) - 1))

    def _name(self, key: Key) -> str:
        return key if isinstance(key, str) else self._workload.tasks[key.task].node.op.name

    def _runtime_scratch(self) -> Iterator[Buffer]:
        """Scratch where the runtime will put it. The layout has left a gap for it, so that is no higher."""
        lifetimes = self._draft.lifetimes
        born = [key for key in reversed(lifetimes) if not _is_scratch(key)]
        taken: list[tuple[int, int]] = []
        ending: list[tuple[int, tuple[int, int]]] = []

        def take(low: int, high: int, until: int) -> None:
            insort(taken, (low, high))
            heappush(ending, (until, (low, high)))

        for room in filter(_is_scratch, lifetimes):
            assert isinstance(room, Room)
            step = lifetimes[room][0]
            while born and lifetimes[key := born[-1]][0] <= step:
                take(self._offsets[key], self._end(key), lifetimes[born.pop()][1])
            while ending and ending[0][0] < step:
                del taken[bisect_left(taken, heappop(ending)[1])]
            for size in sorted(filter(None, self._workload.tasks[room.task].scratch), reverse=True):
                offset = 0
                for low, high in taken:
                    if low >= offset + size:
                        break
                    if high > offset:
                        offset = high
                take(offset, offset + size, step)
                yield Buffer(self._name(room), "scratch", offset, size, step, step)

    def buffers(self) -> tuple[Buffer, ...]:
        found = list(self._scratch)
        for cluster, pieces in self._draft.pieces().items():
            shift = self._shifts[cluster]
            for low, high, first, last, key in pieces:
                if (size := min(shift + high, self.end) - shift - low) > 0 and last >= 0 and not _is_scratch(key):
                    found.append(Buffer(self._name(key), _kind(key), shift + low, size, *self._steps(first, last)))
        return tuple(sorted(found, key=attrgetter("first", "offset")))

    def places(self, bodies: Mapping[tuple[str, int], Plan]) -> dict[str, Place]:
        """Those inside `bodies` too."""
        draft, sizes, shares = self._draft, self._workload.sizes, self._shares()
        places = {}
        for key, (first, last) in draft.lifetimes.items():
            if isinstance(key, str):
                within = draft.sharing.interleaved.get(key)
                stride = (sizes[key] // within.rows, sizes[within.whole] // within.rows) if within else None
                places[key] = Place(self._offsets[key], *self._steps(first, last), stride, shares.get(key))
        for step, index in enumerate(draft.order if bodies else ()):
            op, base = self._workload.tasks[index].node.op, self._offsets.get(Room(index, Purpose.BODY), 0)
            for plan in filter(None, (bodies.get((op.name, call)) for call in range(len(op.calls)))):
                for name, place in plan.places.items():
                    places[name] = replace(place, offset=base + place.offset, first=step, last=step)
        return places

    def _shares(self) -> dict[str, Share]:
        draft, offsets = self._draft, self._offsets
        shares = {result: Share(Kinship.IN_PLACE, operand) for result, operand in draft.in_place.items()}
        for link, part in draft.sharing.held:
            if link.kind in _KINSHIPS and isinstance(link.whole, str):
                shares[part.name] = Share(_KINSHIPS[link.kind], link.whole)
        for option in draft.overlaps:
            if offsets[option.result] < offsets[option.operand] < self._end(option.result):
                shares.setdefault(option.result, Share(Kinship.OVERLAP, option.operand))
        return shares


def _kind(key: Key) -> Literal["tensor", "body", "scratch"]:
    return "tensor" if isinstance(key, str) else "body" if key.purpose is Purpose.BODY else "scratch"


def _is_scratch(key: Key) -> bool:
    return isinstance(key, Room) and key.purpose is Purpose.SCRATCH
