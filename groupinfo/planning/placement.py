"""Giving offsets to blocks of rectangles. The placer knows nothing about tensors or operators."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from groupinfo.planning.occupancy import Occupancy, Rectangle

__all__ = ["Overlap", "Packing", "Placement", "Rectangle"]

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
        self._blocks, self._loads, self._overlaps = blocks, loads, overlaps
        self._heights = [max(rectangle[1] for rectangle in block) for block in blocks]
        self.bound = max(loads, default=0)
        self.floor = max([self.bound, *self._heights])
        """No placement is lower: a block can be taller than what is alive of it at any one step."""

    @cached_property
    def _forbidden(self) -> list[list[tuple[int, int, int]]] | None:
        """For each block, (other, low, high): its offset less the other's must not be strictly between the two.

        None if there are too many pairs to list.
        """
        rectangles = sorted(
            (first, last, low, high, index)
            for index, block in enumerate(self._blocks)
            for low, high, first, last in block
        )
        ended = [0] * (len(self._loads) + 1)
        for rectangle in rectangles:
            ended[rectangle[1] + 1] += 1
        ended = list(accumulate(ended))
        pairs = sum(begun - ended[rectangle[0]] for begun, rectangle in enumerate(rectangles))
        if pairs > _LISTED_PAIRS + _LISTED_PAIRS_PER_RECTANGLE * len(rectangles):
            return None

        leads = {overlap[:5]: overlap.lead for overlap in self._overlaps}
        found: list[set[tuple[int, int, int]]] = [set() for _ in self._blocks]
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
        offsets = [-1] * len(self._blocks)
        if (forbidden := self._forbidden) is None:
            occupancy = Occupancy(len(self._loads))
            for index in order:
                offsets[index] = occupancy.place(self._blocks[index])
        else:
            for index in order:
                taken = [(at + low, at + high) for other, low, high in forbidden[index] if (at := offsets[other]) >= 0]
                taken.sort()
                offset = 0
                for low, high in taken:
                    if low >= offset:
                        break
                    if high > offset:
                        offset = high
                offsets[index] = offset
        return Placement(max(map(int.__add__, offsets, self._heights), default=0), offsets, order)

    def largest_first(self) -> Placement:
        """As TensorFlow Lite Micro does it: among equals, the later block goes first."""
        return self.first_fit(sorted(range(len(self._blocks)), key=self._heights.__getitem__)[::-1])

    def quick(self) -> Placement:
        """The best of first fit in a few natural orders."""
        best = None
        for order in self._orders():
            placement = self.first_fit(order)
            if best is None or placement.height < best.height:
                best = placement
            if best.height <= self.floor or self._forbidden is None:
                break
        assert best
        return best

    def _orders(self) -> Iterator[list[int]]:
        blocks, heights = self._blocks, self._heights

        def by(key: Callable[[int], object]) -> list[int]:
            return sorted(range(len(blocks)), key=key)  # type: ignore[arg-type]

        yield by(lambda index: -heights[index])
        births = [min(rectangle[2] for rectangle in block) for block in blocks]
        deaths = [max(rectangle[3] for rectangle in block) for block in blocks]
        yield by(lambda index: (births[index] - deaths[index], -heights[index]))
        yield by(lambda index: -sum((high - low) * (last - first + 1) for low, high, first, last in blocks[index]))
        yield by(lambda index: (-deaths[index], -heights[index]))
        yield by(lambda index: (births[index], -heights[index]))
        crowding = [max(self._loads[born : dies + 1]) for born, dies in zip(births, deaths)]
        yield by(lambda index: (-crowding[index], -deaths[index], -heights[index]))
        yield by(lambda index: (-crowding[index], births[index] - deaths[index], -heights[index]))

    def improve(self, start: Placement, effort: int) -> Placement:
        """Reorder the blocks that stick out and their neighbours. `effort` counts pairs looked at, so runs repeat."""
        if (forbidden := self._forbidden) is None or start.height <= self.floor:
            return start
        generator = random.Random(0)
        best = current = start
        cost = self._cost(current)
        for _ in range(effort // (sum(map(len, forbidden)) + 4 * len(forbidden))):
            too_high = [i for i, offset in enumerate(current.offsets) if offset + self._heights[i] > self.floor]
            moved = generator.choice(too_high)
            while generator.random() < 0.5 and forbidden[moved]:
                moved = generator.choice(forbidden[moved])[0]
            if not forbidden[moved]:
                continue
            order = list(current.order)
            order.remove(moved)
            order.insert(order.index(generator.choice(forbidden[moved])[0]) + generator.randrange(2), moved)
            trial = self.first_fit(order)
            if (trial_cost := self._cost(trial)) <= cost * (1 + 0.05 * generator.random()):
                current, cost = trial, trial_cost
            if trial.height < best.height:
                best = trial
                if best.height <= self.floor:
                    break
        return best

    def _cost(self, placement: Placement) -> float:
        floor = self.floor
        tops = map(int.__add__, placement.offsets, self._heights)
        return float(sum((top - floor) ** 2 for top in tops if top > floor) ** 0.5)
