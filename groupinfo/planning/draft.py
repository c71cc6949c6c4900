"""One way to run a workload: an order, links, and the reuse that they allow. All but the final offsets."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from groupinfo.planning.clusters import Cluster
from groupinfo.planning.links import Link
from groupinfo.planning.packing import Overlap, Packing, Placement, Rectangle
from groupinfo.planning.pieces import Piece, disjoint, outline
from groupinfo.planning.reuse import Reuse
from groupinfo.planning.sharing import Sharing
from groupinfo.planning.workload import Workload

_RECTANGLES_PER_CLUSTER = 512
"""Work in place no longer ties clusters of this size together: checking them would cost more than it can save."""


class Draft:
    def __init__(
        self,
        workload: Workload,
        order: Sequence[int],
        links: Iterable[Link],
        reuse: Mapping[int, Sequence[Reuse]],
        in_place_above: int = 0,
    ) -> None:
        """A step works in place only if more than `in_place_above` bytes would be alive otherwise."""
        self.workload, self.order, self.links = workload, order, list(links)
        self.lifetimes = workload.lifetimes(order)
        self.sharing = Sharing(workload, self.links)
        self.clusters = self.sharing.clusters
        pieces = self.pieces()
        self._outlines = {cluster: outline(own) for cluster, own in pieces.items()}

        free = self._free_operands(reuse, pieces) if reuse else {}
        self.in_place = dict(self.sharing.in_place)
        """From a result to the operand that it lies on."""
        loads = self._loads()[1:] if in_place_above else None
        for step, options in free.items():
            if loads is None or loads[step] > in_place_above:
                self._work_in_place(step, options, free)

        self.overlaps: list[Reuse] = []
        self.packing = self._packing(free)

    @property
    def bound(self) -> int:
        return self.packing.bound

    @property
    def live_bytes(self) -> Sequence[int]:
        return self.packing.loads[1:]

    def pieces(self) -> dict[Cluster, list[Piece]]:
        tensors: dict[Cluster, list[Piece]] = {}
        for key, (first, last) in self.lifetimes.items():
            low, high = self.sharing.extent(key)
            if high > low:
                tensors.setdefault(self.clusters.of[key], []).append(Piece(low, high, first, last, key))
        return {cluster: disjoint(pieces) for cluster, pieces in tensors.items()}

    def _loads(self) -> list[int]:
        """The bytes alive at each step, from step -1 on."""
        changes = [0] * (len(self.order) + 3)
        for rectangles in self._outlines.values():
            for low, high, first, last in rectangles:
                changes[first + 1] += high - low
                changes[last + 2] -= high - low
        return list(accumulate(changes[:-1]))

    def _free_operands(
        self, reuse: Mapping[int, Sequence[Reuse]], pieces: Mapping[Cluster, Sequence[Piece]]
    ) -> dict[int, list[Reuse]]:
        """By step, the options whose operand's bytes are needed by nothing else, at this step or later."""
        of, extent, interleaved = self.clusters.of, self.sharing.extent, self.sharing.interleaved
        ending = {
            (cluster, low, high, last)
            for cluster, own in pieces.items()
            for low, high, _, last, key in own
            if last == self.lifetimes[key][1]  # Or the piece only ends because a newer tensor takes it over.
        }
        free = {}
        for step, index in enumerate(self.order):
            options = []
            for option in reuse.get(index, ()):
                cluster, (low, high) = of[option.operand], extent(option.operand)
                if (cluster, low, high, step) not in ending:
                    continue
                if option.operand in interleaved or option.result in interleaved:
                    continue
                if len(cluster.keys) > 1:
                    if of[option.result] is cluster:
                        continue
                    others = (extent(name) for name in self.workload.tasks[index].reads if of[name] is cluster)
                    if sum(start < high and low < end for start, end in others) > 1:
                        continue
                options.append(option)
            if options:
                free[step] = options
        return free

    def _work_in_place(self, step: int, options: Sequence[Reuse], free: Mapping[int, Sequence[Reuse]]) -> None:
        clusters, outlines = self.clusters, self._outlines
        for option in options:
            if option.lead is not None:
                continue
            old, new = clusters.of[option.operand], clusters.of[option.result]
            shift = clusters.at[option.operand] - clusters.at[option.result]
            if old is not new and not self._collide(old, new, shift, free):
                survivor, other, shift = clusters.merge(option.operand, option.result, 0)
                moved = [(low + shift, high + shift, first, last) for low, high, first, last in outlines.pop(other)]
                outlines[survivor] = outline(outlines[survivor] + moved)
            elif old is not new or shift:
                continue
            self.in_place[option.result] = option.operand
            return

    def _collide(self, old: Cluster, new: Cluster, shift: int, free: Mapping[int, Sequence[Reuse]]) -> bool:
        """Whether two clusters would need the same bytes at once, other than at steps that can work in place."""
        these, those = self._outlines[old], self._outlines[new]
        if len(these) + len(those) > _RECTANGLES_PER_CLUSTER:
            return True
        of, at = self.clusters.of, self.clusters.at

        def handed_over(step: int, giver: Cluster, given: int, taker: Cluster, taken: int) -> bool:
            return any(
                option.lead is None
                and (of[option.operand], at[option.operand], of[option.result], at[option.result])
                == (giver, given, taker, taken)
                for option in free.get(step, ())
            )

        for low, high, first, last in these:
            for start, end, born, dies in those:
                if born > last or first > dies or start + shift >= high or low >= end + shift:
                    continue
                if (start + shift, end + shift) != (low, high):
                    return True
                if born == last and handed_over(born, old, low, new, start):
                    continue
                if not (first == dies and handed_over(first, new, start, old, low)):
                    return True
        return False

    def _packing(self, free: Mapping[int, Sequence[Reuse]]) -> Packing:
        """The clusters as blocks whose bytes and steps start at 0, with the overlaps that the placer may use."""
        of, at = self.clusters.of, self.clusters.at
        self._bases = [min(self._outlines[cluster])[0] for cluster in self._outlines]
        blocks: list[list[Rectangle]] = [
            [(low - base, high - base, first + 1, last + 1) for low, high, first, last in self._outlines[cluster]]
            for cluster, base in zip(self._outlines, self._bases)
        ]
        index = {cluster: position for position, cluster in enumerate(self._outlines)}
        loads, overlaps = self._loads(), []
        for step, options in free.items():
            options = [o for o in options if o.lead is not None and of[o.operand] is not of[o.result]]
            if not options or options[0].result in self.in_place:
                continue
            for option in options:
                old, new = index[of[option.operand]], index[of[option.result]]
                places = at[option.operand] - self._bases[old], at[option.result] - self._bases[new]
                overlaps.append(Overlap(step + 1, old, places[0], new, places[1], option.lead or 0))
            self.overlaps += options
            loads[step + 1] -= max(option.saving for option in options)
        return Packing(blocks, loads, overlaps)

    def shifts(self, placement: Placement) -> dict[Cluster, int]:
        """For each cluster, what to add to a position in it to get the offset in the arena."""
        offsets = dict(zip(self._outlines, placement.offsets))
        for name in self.workload.on_top:  # It is alive throughout, so all that lies above it can sink by its size.
            if (cluster := self.clusters.of[name]) in offsets:
                size, old = self.workload.padded[name], offsets[cluster]
                offsets = {other: offset - size if offset > old else offset for other, offset in offsets.items()}
                offsets[cluster] = placement.height - size
        return {cluster: offset - base for (cluster, offset), base in zip(offsets.items(), self._bases)}
