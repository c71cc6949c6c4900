"""A plan is safe if the graph, run inside one buffer at the planned offsets, gives what it gives unplanned."""

import os

import numpy as np
import pytest
from msgspec.structs import replace

from groupinfo.errors import UnsafePlanError
from groupinfo.planning import PlanOptions, plan_memory
from groupinfo.planning.verifier import verify
from tests.planning.machine import run_planned, run_unplanned
from tests.planning.random_graphs import random_model

SEEDS = range(int(os.environ.get("GROUPINFO_SEEDS", 50)))


def gives_the_same(network, plan):
    generator = np.random.default_rng(0)
    inputs = {name: generator.integers(1, 2**30, network.tensors[name].shape, np.int32) for name in network.inputs}
    expected, found = run_unplanned(network, inputs), run_planned(network, plan, inputs)
    kept = [*network.outputs, *(network.read_inputs() if plan.options.keep_inputs else ())]
    return all(np.array_equal(expected[name], found[name]) for name in kept)


@pytest.mark.parametrize("overlap", [False, True])
@pytest.mark.parametrize("target", ["generic", "npu", "tflm"])
def test_random_graphs_run_in_their_arena(target, overlap):
    for seed in SEEDS:
        model = random_model(seed)
        options = PlanOptions(target, overlap, seed % 5 == 0, seed % 7 == 0, (16, 4, 64)[seed % 3], effort=10_000)
        plan = plan_memory(model, options)
        assert gives_the_same(model.main, plan), seed
        assert plan.lower_bound_bytes <= plan.arena_bytes, seed
        assert plan.arena_bytes <= plan.greedy_bytes, seed
        assert plan == plan_memory(model, options), seed


@pytest.mark.parametrize(("target", "overlap"), [("generic", False), ("npu", False), ("tflm", True)])
def test_the_verifier_refuses_every_moved_tensor_that_changes_the_results(target, overlap):
    generator, harmful = np.random.default_rng(1), 0
    for seed in SEEDS:
        network = (model := random_model(seed)).main
        plan = plan_memory(model, PlanOptions(target, overlap, effort=10_000))
        names = list(plan.places)
        for moved, other in generator.choice(names, (6, 2)).tolist():
            offset = max(0, plan.places[other].offset + int(generator.choice([0, 0, 16, -16])))
            places = {**plan.places, moved: replace(plan.places[moved], offset=offset)}
            bad = replace(plan, places=places, arena_bytes=2 * plan.arena_bytes + 16)
            if not gives_the_same(network, bad):
                harmful += 1
                with pytest.raises(UnsafePlanError):
                    verify(network, bad)
    assert harmful > len(SEEDS)


@pytest.mark.parametrize("target", ["generic", "npu", "tflm"])
def test_overlap_never_costs_bytes(target):
    for seed in SEEDS:
        plain, overlapped = (
            plan_memory(random_model(seed), PlanOptions(target, o, effort=5_000)) for o in (False, True)
        )
        assert overlapped.arena_bytes <= plain.arena_bytes, seed
