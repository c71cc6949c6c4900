"""Whatever way blocks get their offsets, no two rectangles may meet."""

import itertools
import random

import pytest

from groupinfo.planning.occupancy import Occupancy
from groupinfo.planning.packing import Packing
from groupinfo.planning.placer import improve, place

STEPS = 30


def packing_of(blocks):
    rectangles = [rectangle for block in blocks for rectangle in block]
    alive = [sum(high - low for low, high, first, last in rectangles if first <= s <= last) for s in range(STEPS)]
    return Packing(blocks, alive)


def random_packing(seed):
    generator, blocks = random.Random(seed), []
    for _ in range(25):
        edges = itertools.accumulate(
            (16 * generator.randint(1, 9) for _ in range(generator.choice([1, 1, 3]))), initial=0
        )
        starts = [generator.randrange(STEPS - 8) for _ in range(3)]
        blocks.append([(*span, s, s + generator.randrange(8)) for span, s in zip(itertools.pairwise(edges), starts)])
    return packing_of(blocks)


def cells(packing, offsets):
    return [
        (step, address)
        for block, offset in zip(packing.blocks, offsets)
        for low, high, first, last in block
        for step in range(first, last + 1)
        for address in range(offset + low, offset + high, 16)
    ]


@pytest.mark.parametrize("seed", range(15))
def test_placements_are_disjoint_and_aligned(seed):
    packing = random_packing(seed)
    first, order = place(packing), range(len(packing.blocks))
    hung = packing.from_both_ends(order, first.height, [block % 3 - 1 for block in order])
    better = improve(packing, first, 30_000)
    for placement in (first, packing.bottom_up(order), hung, better):
        taken = cells(packing, placement.offsets)
        assert len(taken) == len(set(taken))
        assert all(address % 16 == 0 and 0 <= address < placement.height for _, address in taken)
    assert packing.bound <= better.height <= first.height


@pytest.mark.parametrize("seed", range(15))
def test_the_tree_for_crowded_packings_finds_the_same_gaps(seed):
    packing, occupancy = random_packing(seed), Occupancy(STEPS)
    assert list(map(occupancy.place, packing.blocks)) == packing.first_fit(range(len(packing.blocks))).offsets


@pytest.mark.parametrize("seed", range(10))
def test_a_rectangle_that_was_cut_up_is_put_together_again(seed):
    generator, pieces = random.Random(seed), [(1024, 0, STEPS - 1)]
    while len(pieces) < 14:
        size, first, last = pieces.pop(generator.randrange(len(pieces)))
        step, cut = generator.randint(first, last), 16 * generator.randrange(size // 16)
        if step > first and generator.random() < 0.5:
            pieces += [(size, first, step - 1), (size, step, last)]
        else:
            pieces += [(part, first, last) for part in (cut, size - cut) if part]
    packing = packing_of([[(0, size, first, last)] for size, first, last in pieces])
    assert improve(packing, place(packing), 400_000).height == 1024
