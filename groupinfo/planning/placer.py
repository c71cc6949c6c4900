"""Searching for the lowest placement of a packing. Effort is counted in pairs of blocks, so that runs repeat."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from operator import attrgetter

from groupinfo.planning.packing import Packing, Placement, Rectangle

_height = attrgetter("height")
_PATIENCE = 150
"""Rounds without a gain, after which blocks are promoted afresh from another order."""
_PROMOTIONS = 4


def place(packing: Packing) -> Placement:
    """The best of first fit in a few natural orders."""
    tried = []
    for order in _orders(packing):
        tried.append(packing.first_fit(order))
        if tried[-1].height <= packing.floor:
            break
    return min(tried, key=_height)


def improve(packing: Packing, best: Placement, effort: int) -> Placement:
    if packing.conflicts is None:
        return best
    rounds = effort // (sum(map(len, packing.conflicts)) + 4 * len(packing.conflicts) + 1)
    searches = [_promoted, _reordered, *([_hung] if any(len(block) > 1 for block in packing.blocks) else [])]
    for search in searches:
        trials = search(packing, best, random.Random(0))
        for _ in range(rounds // len(searches)):
            if best.height <= packing.floor:
                return best
            best = min(best, next(trials), key=_height)
    return best


def _orders(packing: Packing) -> Iterator[list[int]]:
    """Each key is negated where the most goes first: the tallest, the latest to end, the longest-lived."""
    blocks, tall = packing.blocks, [-height for height in packing.heights]

    def by(*columns: Sequence[int]) -> list[int]:
        return [row[-1] for row in sorted(zip(*columns, range(len(blocks))))]

    yield by(tall)
    births = [min(rectangle[2] for rectangle in block) for block in blocks]
    late = [-max(rectangle[3] for rectangle in block) for block in blocks]
    if packing.conflicts is None:  # Each order is slow here. This one lets a stack grow behind one that is used up.
        yield by(late, tall)
        return
    long = [born + dies for born, dies in zip(births, late)]
    yield by(long, tall)
    yield by([sum((low - high) * (last - first + 1) for low, high, first, last in block) for block in blocks])
    yield by(late, tall)
    yield by(births, tall)
    crowded = [-max(packing.loads[born : 1 - dies]) for born, dies in zip(births, late)]
    yield by(crowded, late, tall)
    yield by(crowded, long, tall)


def _promoted(packing: Packing, start: Placement, generator: random.Random) -> Iterator[Placement]:
    """Fill from the bottom up, again and again, each time giving the blocks that stuck out an earlier turn."""
    stride = max(4, len(start.order) / 10)
    orders = list(_orders(packing))
    while True:
        for order in (*orders[1:], orders[0]):
            turns = [0.0] * len(order)
            for turn, block in enumerate(order):
                turns[block] = turn
            lowest, idle = math.inf, 0
            while idle < _PATIENCE:
                yield (trial := packing.bottom_up(turns))
                lowest, idle = (trial.height, 0) if trial.height < lowest else (lowest, idle + 1)
                for block in packing.excess(trial, packing.floor):
                    turns[block] -= stride * generator.random()


def _reordered(packing: Packing, current: Placement, generator: random.Random) -> Iterator[Placement]:
    """First fit, each time with a block that sticks out, or one near it, moved next to a neighbour in the order."""
    conflicts, excess = packing.conflicts, packing.excess(current, packing.floor)
    assert conflicts
    while True:
        moved = generator.choice(list(excess))
        while generator.random() < 0.5:
            moved = generator.choice(conflicts[moved])[0]
        order = list(current.order)
        order.remove(moved)
        order.insert(order.index(generator.choice(conflicts[moved])[0]) + generator.randrange(2), moved)
        yield (trial := packing.first_fit(order))
        trial_excess = packing.excess(trial, packing.floor)
        # A slightly worse order is accepted too, or the search would stall at the first ledge.
        if math.hypot(*trial_excess.values()) <= math.hypot(*excess.values()) * (1 + 0.05 * generator.random()):
            current, excess = trial, trial_excess


def _hung(packing: Packing, start: Placement, generator: random.Random) -> Iterator[Placement]:
    """For staircases: an input that is eaten row by row hangs from a ceiling, and the growing result stands below."""
    leans = list(map(_lean, packing.blocks, packing.heights, strict=True))
    grain = math.gcd(*packing.heights)  # A ceiling on this grid keeps the offsets aligned.
    lowest = start.height
    for attempt, order in enumerate(cycle(islice(_orders(packing), 3))):
        slack = 0 if attempt < 6 else (lowest - packing.floor) * generator.random()
        ceiling = math.ceil((packing.floor + slack) / grain) * grain
        sides = [lean or -1 for lean in leans] if attempt % 2 else leans
        for _ in range(_PROMOTIONS):
            yield (trial := packing.from_both_ends(order, ceiling, sides))
            lowest, excess = min(lowest, trial.height), packing.excess(trial, ceiling)
            turns = {block: turn * generator.random() if block in excess else turn for turn, block in enumerate(order)}
            order = sorted(order, key=turns.__getitem__)


def _lean(block: Sequence[Rectangle], height: int) -> int:
    """Whether most of a block's area is in its upper half (1), its lower half (-1), or neither."""
    areas = [(high - low) * (last - first + 1) for low, high, first, last in block]
    lean = sum(area * (low + high - height) for area, (low, high, _, _) in zip(areas, block)) / sum(areas) / height
    return (lean > 0.02) - (lean < -0.02)
