import groupinfo
from groupinfo.advice import CHEAP_STEPS
from tests.support import SAMPLES
from tests.support.small_models import fork, joining, mystery, skip


def advised(analysis):
    return {advice.tensor or advice.action: advice for advice in analysis.advice}


def test_the_tensor_that_waits_across_the_peak():
    analysis = groupinfo.analyze(skip())
    assert analysis.arena_bytes == 1536
    assert (advised(analysis)["skip"].saved_bytes, advised(analysis)["skip"].total_bytes) == (256, 1280)


def test_following_advice_gives_its_figure():
    advice = advised(groupinfo.analyze(fork(), dims={"batch": 8}))["--target npu"]
    assert advice.total_bytes == groupinfo.analyze(fork(), dims={"batch": 8}, target="npu").total_bytes == 8 * 256
    assert advice.saved_bytes == 8 * (384 - 256)


def test_a_constraint_that_costs_memory_is_named():
    assert advised(groupinfo.analyze(fork(), align=1024))["--align 16"].total_bytes == 256


def test_there_are_at_most_three_and_the_best_is_first():
    advice = groupinfo.analyze(SAMPLES / "inception.pb", keep_inputs=True, keep_order=True, align=4096, budget=1).advice
    savings = [one.saved_bytes for one in advice]
    assert len(savings) == 3 and savings == sorted(savings, reverse=True) and savings[-1] > 0


def test_unknown_sizes_get_no_advice():
    assert groupinfo.analyze(mystery()).advice == []


def test_tiling_is_tried_on_request_only():
    path = SAMPLES / "detector_int8.tflite"
    assert "--tile" not in advised(groupinfo.analyze(path))
    assert advised(groupinfo.analyze(path, advice=True))["--tile"].saved_bytes > 0


def test_a_large_model_is_advised_only_on_request_or_over_budget():
    large, offer = joining([f"m{index}" for index in range(CHEAP_STEPS)]), "--advice works out"
    assert offer in str(groupinfo.analyze(large))
    assert offer not in str(groupinfo.analyze(large, advice=True))
    assert offer not in str(groupinfo.analyze(large, budget=1))
    assert offer not in str(groupinfo.analyze(fork()))
    assert offer in str(groupinfo.analyze(fork(), advice=False))


def test_advice_on_a_tiled_model_tiles_it_again():
    path = SAMPLES / "detector_int8.tflite"
    advice = advised(groupinfo.analyze(path, tile=True))["--overlap"]
    assert advice.total_bytes == groupinfo.analyze(path, tile=True, overlap=True).total_bytes
