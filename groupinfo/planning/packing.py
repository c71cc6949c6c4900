"""Blocks of rectangles that need offsets, and the ways to give them. Nothing here knows about tensors."""

from collections.abc import Sequence
from functools import cached_property
from heapq import heappop, heapreplace
from itertools import accumulate
from typing import NamedTuple

from groupinfo.planning.occupancy import Occupancy, Rectangle

__all__ = ["Overlap", "Packing", "Placement", "Rectangle"]

type Conflict = tuple[int, int, int]
"""(other, low, high): a block's offset less that of the other must not be strictly between the two."""

_LISTED_PAIRS = 200_000
_LISTED_PAIRS_PER_RECTANGLE = 24


class Overlap(NamedTuple):
    """At one step, a rectangle that begins there may reach into one that ends there, if it starts `lead` below it."""

    step: int
    old_block: int
    old_low: int
    new_block: int
    new_low: int
    lead: int


class Placement(NamedTuple):
    height: int
    offsets: Sequence[int]
    order: Sequence[int]
    """The order in which first fit gives these offsets."""


class Packing:
    def __init__(
        self, blocks: Sequence[Sequence[Rectangle]], loads: Sequence[int], overlaps: Sequence[Overlap] = ()
    ) -> None:
        """Each block starts at 0. `loads` has the bytes that each step needs at least."""
        self.blocks, self.loads, self._overlaps = blocks, loads, overlaps
        self.heights = [max(rectangle[1] for rectangle in block) for block in blocks]
        self.bound = max(loads, default=0)
        self.floor = max([self.bound, *self.heights])
        """No placement is lower: a block can be taller than what is alive of it at any one step."""

    @cached_property
    def conflicts(self) -> list[list[Conflict]] | None:
        """By block. None if there are too many pairs to list."""
        rectangles = sorted(
            (first, last, low, high, index)
            for index, block in enumerate(self.blocks)
            for low, high, first, last in block
        )
        ended = [0] * (len(self.loads) + 1)
        for rectangle in rectangles:
            ended[rectangle[1] + 1] += 1
        ended = list(accumulate(ended))
        pairs = sum(begun - ended[rectangle[0]] for begun, rectangle in enumerate(rectangles))
        if pairs > _LISTED_PAIRS + _LISTED_PAIRS_PER_RECTANGLE * len(rectangles):
            return None

        leads = {(o.step, o.old_block, o.old_low, o.new_block, o.new_low): o.lead for o in self._overlaps}
        found: list[set[Conflict]] = [set() for _ in self.blocks]
        alive: list[tuple[int, int, int, int, int]] = []
        for rectangle in rectangles:
            first, last, low, high, index = rectangle
            alive = [other for other in alive if other[1] >= first]
            for born, dies, start, end, other in alive:
                if other == index:
                    continue
                below, above = start - high, end - low
                if leads and dies == first and (lead := leads.get((first, other, start, index, low))):
                    below = start - low - lead
                elif leads and born == last and (lead := leads.get((born, index, low, other, start))):
                    above = start - low + lead
                found[index].add((other, below, above))
                found[other].add((index, -above, -below))
            alive.append(rectangle)
        return [sorted(intervals) for intervals in found]

    def first_fit(self, order: Sequence[int]) -> Placement:
        """Each block in turn at the lowest offset that is free."""
        offsets = [-1] * len(self.blocks)
        if (conflicts := self.conflicts) is None:
            occupancy = Occupancy(len(self.loads))
            for index in order:
                offsets[index] = occupancy.place(self.blocks[index])
        else:
            for index in order:
                offsets[index] = _lowest_free(_taken(conflicts[index], offsets), 0)
        return self._placement(offsets, order)

    def largest_first(self) -> Placement:
        """As TensorFlow Lite Micro does it: among equals, the later block goes first."""
        return self.first_fit(sorted(range(len(self.blocks)), key=self.heights.__getitem__)[::-1])

    def bottom_up(self, turns: Sequence[float]) -> Placement:
        """Always the block that can lie lowest, and of those the one with the earliest turn."""
        conflicts = self.conflicts
        assert conflicts
        offsets, order = [0] * len(conflicts), []
        above: list[list[tuple[int, int]]] = [[] for _ in conflicts]  # What is taken higher up, past a gap.
        placed = [False] * len(conflicts)
        waiting = sorted((0, turn, block) for block, turn in enumerate(turns))
        while waiting:
            offset, turn, block = waiting[0]
            offsets[block] = _lowest_free(above[block], offsets[block]) if above[block] else offsets[block]
            if offsets[block] > offset:
                heapreplace(waiting, (offsets[block], turn, block))
                continue
            heappop(waiting)
            order.append(block)
            placed[block] = True
            for other, low, high in conflicts[block]:
                if offsets[other] < offset - low and not placed[other]:
                    if offsets[other] > offset - high:
                        offsets[other] = offset - low
                    else:
                        above[other].append((offset - high, offset - low))
        return self._placement(offsets, order)

    def from_both_ends(self, order: Sequence[int], ceiling: int, leans: Sequence[int]) -> Placement:
        """First fit up from 0 for the blocks that lean down (-1), down from the ceiling (1), or from the nearer (0)."""
        conflicts, offsets = self.conflicts, [-1] * len(self.blocks)
        assert conflicts
        for block in order:
            taken = _taken(conflicts[block], offsets)
            offsets[block] = lowest = _lowest_free(taken, 0)
            if leans[block] >= 0 and lowest <= (highest := ceiling - self.heights[block]):
                hanging = -_lowest_free([(-high, -low) for low, high in taken], -highest)
                if leans[block] or highest - hanging < lowest:
                    offsets[block] = hanging
        return self._placement(offsets, order)

    def excess(self, placement: Placement, ceiling: int) -> dict[int, int]:
        """The blocks that reach past a ceiling, and by how much."""
        tops = map(int.__add__, placement.offsets, self.heights, strict=True)
        return {block: top - ceiling for block, top in enumerate(tops) if top > ceiling}

    def _placement(self, offsets: Sequence[int], order: Sequence[int]) -> Placement:
        return Placement(max(map(int.__add__, offsets, self.heights, strict=True), default=0), offsets, order)


def _taken(conflicts: Sequence[Conflict], offsets: Sequence[int]) -> list[tuple[int, int]]:
    """The ranges of offsets that a block's placed neighbours rule out."""
    return [(at + low, at + high) for other, low, high in conflicts if (at := offsets[other]) >= 0]


def _lowest_free(taken: list[tuple[int, int]], offset: int) -> int:
    """The lowest offset from this one on that is strictly inside none of the ranges."""
    taken.sort()
    for low, high in taken:
        if low >= offset:
            break
        if high > offset:
            offset = high
    return offset
