"""Choosing the order of the tasks, so that few bytes are alive at once.

The costs here know about links and reuse, but only roughly. The planner measures the orders that come out exactly.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from groupinfo.planning.beam import Beam, WindowTask
from groupinfo.planning.reuse import Reuse
from groupinfo.planning.sharing import Sharing
from groupinfo.planning.workload import Key, Workload

_SEARCHES = ((96, 12), (384, 6), (48, 96))
"""The steps on each side of the peak that a search may reorder, and its width. Each starts where the last one fails."""
_MOVES = 40_000
_ATOMS_PER_CLUSTER = 128


class Scheduler:
    """Memory is a set of atoms: runs of bytes that one task makes, and that are free once all their users have run."""

    def __init__(self, workload: Workload, sharing: Sharing, reuse: Mapping[int, Sequence[Reuse]]) -> None:
        self._workload = workload
        self._sizes: list[int] = []
        atoms = dict(self._atoms(sharing))
        self._kept = {atom for name in workload.kept for atom in atoms[name]}
        born = {atom for name in workload.inputs for atom in atoms[name]}
        self._start = sum(self._sizes[atom] for atom in born)
        self._made: list[int] = []
        self._uses: list[set[int]] = []
        self.floor = 0
        """No order does better than the task that needs most on its own."""
        for index, task in enumerate(workload.tasks):
            used = {atom for key in (*task.reads, *task.writes) for atom in atoms[key]}
            self._made.append(sum([self._sizes[atom] for atom in used - born]))
            self._uses.append(used - self._kept)
            born |= used
            saving = max((option.saving for option in reuse.get(index, ())), default=0)
            self.floor = max(self.floor, sum([self._sizes[atom] for atom in used]) - saving)
        self._savings = {
            index: [(atoms[o.operand], o.saving) for o in options if self._kept.isdisjoint(atoms[o.operand])]
            for index, options in reuse.items()
            if self._made[index]
        }

    def _atoms(self, sharing: Sharing) -> Iterator[tuple[Key, range]]:
        for cluster in sharing.clusters.all():
            extents = [sharing.extent(key) for key in cluster.keys]
            edges = sorted({edge for extent in extents for edge in extent})
            first = len(self._sizes)
            if len(edges) > _ATOMS_PER_CLUSTER:  # Too finely cut to follow: count its tensors as if they were apart.
                self._sizes += (high - low for low, high in extents)
                yield from ((key, range(atom, atom + 1)) for atom, key in enumerate(cluster.keys, first))
                continue
            self._sizes += (high - low for low, high in pairwise(edges))
            for key, (low, high) in zip(cluster.keys, extents):
                yield key, range(first + bisect_left(edges, low), first + bisect_left(edges, high))

    def best_order(self) -> list[int]:
        order = list(range(len(self._workload.tasks)))
        during, after = self._profile(order)
        if max(during, default=0) <= self.floor:
            return order
        other = self._depth_first()
        if max((profile := self._profile(other))[0]) < max(during):
            order, (during, after) = other, profile
        moves = _MOVES
        for reach, width in _SEARCHES:
            while (peak := max(during)) > self.floor and moves > 0:
                centre = during.index(peak)
                start, stop = max(0, centre - reach), min(len(order), centre + reach)
                beam = Beam(self._window(order[start:stop], order[stop:]), peak, moves)
                better = beam.search(after[start - 1] if start else self._start, self.floor, width)
                moves = beam.moves
                if better is None:
                    break
                order[start:stop] = [order[start + position] for position in better]
                during, after = self._profile(order)
                moves -= len(order)
        return order

    def _profile(self, order: Sequence[int]) -> tuple[list[int], list[int]]:
        """The bytes alive during each step, and after it."""
        last = {atom: index for index in order for atom in self._uses[index]}
        during, after, live = [], [], self._start
        for index in order:
            live += self._made[index]
            saving = 0
            for atoms, size in self._savings.get(index, ()):
                if size > saving and all(last[atom] == index for atom in atoms):
                    saving = size
            during.append(live - saving)
            live -= sum([self._sizes[atom] for atom in self._uses[index] if last[atom] == index])
            after.append(live)
        return during, after

    def _depth_first(self) -> list[int]:
        """Finish each operand before starting on the next, which suits graphs that are too wide to search."""
        before = self._workload.before
        awaited = set().union(*before)
        pending = [(index, False) for index in reversed(range(len(before))) if index not in awaited]
        order, seen = [], set()
        while pending:
            index, ready = pending.pop()
            if ready:
                order.append(index)
            elif index not in seen:
                seen.add(index)
                pending.append((index, True))
                pending += ((earlier, False) for earlier in sorted(before[index], reverse=True) if earlier not in seen)
        return order

    def _window(self, tasks: Sequence[int], later: Sequence[int]) -> list[WindowTask]:
        bit = {index: 1 << position for position, index in enumerate(tasks)}
        users: dict[int, int] = {}
        for index in tasks:
            for atom in self._uses[index]:
                users[atom] = users.get(atom, 0) | bit[index]
        for index in later:
            users.update(dict.fromkeys(self._uses[index] & users.keys(), -1))  # Never all done.
        return [
            WindowTask(
                needs=sum(bit.get(earlier, 0) for earlier in self._workload.before[index]),
                made=self._made[index],
                savings=[(_union(users, atoms), size) for atoms, size in self._savings.get(index, ())],
                releases=[(users[atom], self._sizes[atom]) for atom in self._uses[index] if users[atom] > 0],
            )
            for index in tasks
        ]


def _union(masks: Mapping[int, int], keys: range) -> int:
    union = 0
    for key in keys:
        union |= masks[key]
    return union
