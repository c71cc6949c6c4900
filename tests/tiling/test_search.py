"""What `tile` chooses, with and without a budget, and what it leaves alone."""

from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace

from groupinfo.errors import UsageError
from groupinfo.planning import PlanOptions, plan_memory
from groupinfo.tiling import PRICE, tile
from sample_graphs.builders.tflite import ModelBuilder
from sample_graphs.recipes.tflite import detector
from tests.support.tflite_files import sized, written
from tests.tiling.evaluation import evaluate

QUICK = PlanOptions(effort=40_000)


def model_of(layers, shape=(1, 48, 48, 4), dtype="int8"):
    model = ModelBuilder()
    model.main.outputs.append(layers(model.main, model.main.input(shape, dtype, name="image")))
    return sized(model.build())


def bulge(g, x):
    return g.conv(g.conv(g.conv(x, 32, 3), 32, 3), 2)


@cache
def smallest():
    return tile(model_of(bulge), QUICK)


def conv_macs(network):
    sizes = ((network.tensors[op.outputs[0]], network.tensors[op.inputs[1]]) for op in network.ops if op.kind == "conv")
    return sum(np.prod(result.shape[:3]) * np.prod(weights.shape) for result, weights in sizes)


def test_a_bulge_between_small_ends_shrinks():
    tiling = smallest()
    assert tiling.before.arena_bytes == 2 * 48 * 48 * 32
    assert tiling.plan.total_bytes < tiling.before.total_bytes / 3
    assert tiling.macs == 48 * 48 * (9 * 4 * 32 + 9 * 32 * 32 + 32 * 2)
    assert tiling.macs + tiling.extra_macs == conv_macs(tiling.model.main)
    assert [stretch.ops for stretch in tiling.stretches] == [("CONV_2D_0", "CONV_2D_1", "CONV_2D_2")]
    assert tiling.plan.options == tiling.before.options


def test_the_chosen_strips_give_the_same_results():
    model = model_of(bulge, (1, 31, 17, 3), "float32")
    tiling = tile(model, QUICK)
    assert tiling.stretches
    np.testing.assert_allclose(evaluate(tiling.model.main), evaluate(model.main), atol=1e-9)


def test_a_result_is_written_over_the_input_that_is_used_up():
    tiling = tile(model_of(lambda g, x: g.conv(x, 16), (1, 64, 64, 16)), QUICK)
    assert tiling.plan.arena_bytes < 1.2 * 64 * 64 * 16
    assert tiling.extra_macs == 0


def test_overlap_never_costs_more():
    def score(tiling):
        return tiling.plan.total_bytes * (1 + PRICE * tiling.extra_macs / tiling.macs)

    assert score(tile(model_of(bulge), replace(QUICK, overlap=True))) <= score(smallest())


def test_kept_inputs_are_not_written_over():
    tiling = tile(model_of(lambda g, x: g.conv(x, 16), (1, 64, 64, 16)), replace(QUICK, keep_inputs=True))
    assert not tiling.stretches
    assert "--keep-inputs" in tiling.obstacle


@pytest.mark.parametrize("shape", [(1, 1, 900, 4), (12, 9, 9, 4), (1, 47, 45, 3)], ids=["line", "batch", "odd"])
def test_rows_are_the_outermost_axis_whatever_it_means(shape):
    tiling = tile(model_of(lambda g, x: g.conv(g.conv(x, 64), 2), shape), QUICK)
    assert tiling.plan.total_bytes < tiling.before.total_bytes / 2


def test_the_same_model_gives_the_same_file():
    first, second = smallest(), tile(model_of(bulge), QUICK)
    assert written(first.model, first.plan) == written(second.model, second.plan)


def test_names_quantisation_and_weights_survive():
    model = sized(detector())
    tiling = tile(model, QUICK)
    before, after = model.main, (again := sized(written(tiling.model, tiling.plan))).main
    assert tiling.stretches
    assert again.aliases == model.aliases
    assert (after.inputs, after.outputs) == (before.inputs, before.outputs)
    assert all(after.tensors[name] == before.tensors[name] for name in (*before.inputs, *before.outputs))
    weights = [
        {name for op in network.ops if op.kind == "conv" for name in op.inputs[1:]} for network in (before, after)
    ]
    assert weights[0] == weights[1]


def test_a_tiled_file_is_planned_as_tiling_meant_it():
    tiling = smallest()
    again = sized(written(tiling.model, tiling.plan))
    assert plan_memory(again, replace(QUICK, keep_order=True)).total_bytes == tiling.plan.total_bytes


def test_a_model_that_fits_is_not_changed():
    model = model_of(bulge)
    tiling = tile(model, QUICK, smallest().before.total_bytes)
    assert tiling.model is model
    assert (tiling.stretches, tiling.extra_macs, tiling.obstacle) == ((), 0, None)


def test_a_loose_budget_gets_a_cheap_rewrite():
    tiling = tile(model_of(bulge), QUICK, budget=100_000)
    assert tiling.plan.total_bytes <= 100_000
    assert (tiling.extra_macs, tiling.obstacle) == (0, None)
    assert len(tiling.plan.steps) < len(smallest().plan.steps) / 2


def test_what_is_reached_without_a_budget_is_reached_with_it():
    tiling = tile(model_of(bulge), QUICK, smallest().plan.total_bytes)
    assert tiling.plan.total_bytes <= smallest().plan.total_bytes
    assert tiling.obstacle is None


@pytest.mark.parametrize(("budget", "cause"), [(10_000, "the input image is whole"), (100, "the tail alone")])
def test_a_budget_out_of_reach_gets_the_best_and_the_cause(budget, cause):
    tiling = tile(model_of(bulge), QUICK, budget)
    assert budget < tiling.plan.total_bytes <= smallest().plan.total_bytes
    assert cause in tiling.obstacle


def transposing(g, x):
    return g.op("TRANSPOSE", [x, g.constant([0, 2, 1, 3])], g.like(x))


def mirroring(g, x):
    return g.op("MIRROR_PAD", [x, g.constant([(0, 0), (1, 1), (1, 1), (0, 0)])], g.like(x, (1, 50, 50, 4)))


def hybrid(g, x):
    operands = [x, g.constant(np.ones((4, 1, 1, 4)), "int8"), g.constant(np.zeros(4), "float32")]
    return g.op("CONV_2D", operands, g.like(x), stride_h=1, stride_w=1)


def tripling(g, x):
    return g.op("RESIZE_BILINEAR", [x, g.constant([144, 16])], g.like(x, (1, 144, 16, 4)))


@pytest.mark.parametrize(
    ("layers", "dtype", "cause"),
    [
        (transposing, "int8", "TRANSPOSE_0 cannot run in strips"),
        (mirroring, "int8", "MIRROR_PAD_0 cannot run in strips"),
        (hybrid, "float32", "by the range of the whole"),
        (tripling, "int8", "power of two"),
        (lambda g, x: g.pool(x), "uint8", "image is uint8"),
    ],
)
def test_what_would_not_be_exact_is_left_alone(layers, dtype, cause):
    model = model_of(layers, dtype=dtype)
    tiling = tile(model, QUICK)
    assert tiling.model is model
    assert cause in tiling.obstacle


def test_a_model_of_unknown_size_is_left_alone():
    model = model_of(lambda g, x: g.op("Vendor", [bulge(g, x)], g.like(x, (), has_rank=False), custom=b""))
    tiling = tile(model, QUICK, budget=10**6)
    assert tiling.model is model
    assert tiling.obstacle


def test_other_formats_and_targets_are_refused():
    with pytest.raises(UsageError, match="tflm, not npu"):
        tile(model_of(bulge), PlanOptions(target="npu"))
    with pytest.raises(UsageError, match=r"needs a \.tflite"):
        tile(replace(model_of(bulge), format="onnx", default_target="generic"))


def test_progress_moves_forward():
    calls = []
    tile(model_of(bulge), QUICK, progress=lambda *call: calls.append(call))
    for stage in ("choosing strips", "planning strips"):
        shares = [done / total for name, done, total in calls if name == stage]
        assert shares == sorted(shares)
        assert 0 < shares[-1] <= 1
