"""Random ONNX models run inside one buffer at the offsets that `analyze --json` gives."""

import onnx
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


def test_a_loop_has_room_for_what_it_carries_and_does_not_return():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 21]>
        sums (float[256] x) => (float[] y) <int64 n = {3}> {
            [loop] "", y = Loop(n, "", x) <body = f (int64 i, bool go, float[] v) => (bool go, float[] w, float[] s) {
                w = Sin(v)
                s = ReduceSum(v)
            }>
        }""")
    offsets = {tensor["name"]: tensor["offset"] for tensor in groupinfo.analyze(model).to_dict()["tensors"]}
    assert offsets["v"] == offsets["loop/last_0"]
    assert min(abs(offsets["v"] - offsets[name]) for name in "xw") >= 1024
