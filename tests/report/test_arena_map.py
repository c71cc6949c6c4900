from collections import Counter
from itertools import pairwise

import pytest

import groupinfo
from groupinfo.planning import PlanOptions
from groupinfo.report.arena_map import map_arena
from groupinfo.study import Study
from tests.planning.random_graphs import random_model
from tests.report.pictured import studied, two_branches
from tests.support import ROOT
from tests.support.networks import Net


def blocks_of(study, *roles):
    return {block.name: block for block in map_arena(study).blocks if not roles or block.role in roles}


def unit_edges(segments):
    """Level and upright segments, cut into pieces one step or one KiB long."""
    for (x0, y0), (x1, y1) in map(sorted, segments):
        yield from (("across", x, y0) for x in range(x0, x1))
        yield from (("up", x0, y) for y in range(y0, y1, 1024))


def test_a_zero_copy_group_is_one_family_inside_one_outline():
    study = two_branches()
    blocks = blocks_of(study)
    assert {name: block.family for name, block in blocks.items()} == {
        "x": None,
        "left": 0,
        "right": 0,
        "joined": 0,
        "y": None,
    }
    assert not any(block.copied for block in blocks.values())
    low = study.plan.places["joined"].offset
    middle, high = low + 2048, low + 6144
    # left is written in step 0, right in step 1, and step 3 is the last to read them.
    staircase = [(0, low), (4, low), (4, high), (1, high), (1, middle), (0, middle), (0, low)]
    (outline,) = map_arena(study).outlines
    assert Counter(unit_edges(outline)) == Counter(unit_edges(pairwise(staircase)))


def test_a_copied_group_marks_its_members_and_its_result():
    study = two_branches(axis=2)
    assert {name for name, block in blocks_of(study).items() if block.copied} == {"left", "right", "joined"}
    assert map_arena(study).outlines == []


def test_interleaved_members_are_bands_of_their_size_in_their_order():
    study = two_branches(axis=2, target="npu")
    low = study.plan.places["joined"].offset
    bands = {name: (band.low - low, band.high - low) for name, band in blocks_of(study, "band").items()}
    assert bands == {"left": (0, 2048), "right": (2048, 6144)}
    assert {(block.low, block.high) for block in blocks_of(study, "reserved").values()} == {(low, low + 6144)}


def test_nested_groups_share_a_family_and_separate_ones_do_not():
    net = Net()
    x = net.input("x", (1, 64))
    a, b, c, d, e = (net.op("matmul", x, net.weight((64, 64)), name=name) for name in "abcde")
    outer = net.op("concat", net.op("concat", a, b, axis=1), c, axis=1)
    blocks = blocks_of(studied(net, outer, net.op("concat", d, e, axis=1)))
    families = [blocks[name].family for name in "abcde"]
    assert families in ([0, 0, 0, 1, 1], [1, 1, 1, 0, 0])


def test_an_overlap_leans_both_sides():
    net = Net()
    y = net.op("matmul", net.input("x", (64, 16)), net.weight((16, 16)), name="y")
    blocks = blocks_of(studied(net, net.op("neg", y), overlap=True))
    assert (blocks["x"].grows, blocks["x"].shrinks) == (False, True)
    assert (blocks["y"].grows, blocks["y"].shrinks) == (True, False)


def extent_at(block, step, share):
    """The offsets that a block's shape covers, this far through a step."""
    size = block.high - block.low
    low = block.low + size * share if block.shrinks and step == block.last else block.low
    return low, block.low + size * share if block.grows and step == block.first else block.high


@pytest.mark.parametrize("options", [{}, {"target": "npu"}, {"overlap": True}, {"target": "npu", "overlap": True}])
def test_shapes_never_cover_each_other_and_bands_stay_in_their_room(options):
    for seed in range(40):
        study = Study.of(random_model(seed), PlanOptions(**options))
        blocks = map_arena(study).blocks
        buffers = [block for block in blocks if block.role != "band"]
        assert [(b.low, b.high - b.low, b.first, b.last) for b in buffers] == [
            (b.offset, b.size, b.first, b.last) for b in study.plan.buffers
        ]
        for step in range(len(study.plan.steps)):
            alive = [block for block in buffers if block.first <= step <= block.last]
            for share in (0.25, 0.75):
                reach = 0
                for low, high in sorted(extent_at(block, step, share) for block in alive):
                    assert low >= reach, (seed, step)
                    reach = high
            for band in blocks[len(buffers) :]:
                if band.first <= step <= band.last:
                    covered = sum(max(0, min(band.high, b.high) - max(band.low, b.low)) for b in alive)
                    assert covered >= band.high - band.low, (seed, band)


def test_what_an_interleaved_member_is_made_from_in_place_is_drawn_in_its_group():
    study = groupinfo.analyze(ROOT / "sample_graphs/inception.pb", target="npu").study
    bands = {block.name: block for block in map_arena(study).blocks if block.role == "band"}
    first, last = bands["mixed2/3x3/Conv2D:0"], bands["mixed2/3x3/Relu:0"]
    assert (first.family, first.low, first.high) == (last.family, last.low, last.high)
