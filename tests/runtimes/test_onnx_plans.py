"""Random ONNX models run inside one buffer at the offsets that `analyze --json` gives."""

import pytest

import groupinfo
from tests.runtimes.onnx_arena import Arena
from tests.runtimes.onnx_graphs import random_model


@pytest.fixture(scope="module")
def models():
    found = {seed: case for seed in range(250) if (case := random_model(seed))}
    assert len(found) > 150
    return found


@pytest.mark.parametrize("overlap", [False, True])
@pytest.mark.parametrize("target", ["generic", "npu", "tflm"])
def test_no_step_damages_what_a_later_one_reads(models, target, overlap):
    for seed, (model, inputs) in models.items():
        options = {"keep_inputs": seed % 5 == 0, "keep_order": seed % 7 == 0, "align": (16, 1, 4, 64)[seed % 4]}
        document = groupinfo.analyze(model, target=target, overlap=overlap, advice=False, **options).to_dict()
        plan = document["plan"]
        assert plan["complete"], seed
        assert max(step["live_bytes"] for step in plan["steps"]) <= plan["lower_bound_bytes"], seed
        assert plan["lower_bound_bytes"] <= plan["arena_bytes"] <= plan["greedy_bytes"] <= plan["no_reuse_bytes"], seed
        Arena(model, document).run(inputs)


def test_tensors_that_all_start_at_zero_are_found_out(models):
    for model, inputs in list(models.values())[10:20]:
        document = groupinfo.analyze(model, keep_inputs=True, advice=False).to_dict()
        for tensor in document["tensors"]:
            tensor["offset"] = tensor["offset"] and 0
        with pytest.raises(AssertionError):
            Arena(model, document).run(inputs)
