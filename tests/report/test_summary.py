import numpy as np
import pytest
from rich.cells import cell_len

import groupinfo
from sample_graphs.builders.onnx import Graph, model
from tests.support import SAMPLES
from tests.support.small_models import fork, joining, mystery, skip


def said(source, **options):
    return " ".join(str(groupinfo.analyze(source, **options)).split())


@pytest.mark.parametrize(
    "words",
    [
        "4 steps, 5 tensors, 3.75 KiB of weights",
        "Assumed the open leading dimension of x is 1",
        "Arena 256 bytes for a runtime that follows this plan (--target generic --keep-order)",
        "no reuse 464 B 1.81x",
        "usual greedy planner 384 B 1.50x",
        "Bound 256 B at best in this order; the arena meets it",
        "Left out weights and kernel scratch",
        "Peak 256 B at step 1: b (MatMul) a 128 B waits until step 2",
        "x 64 B read here",
        "b 64 B written here",
        "nothing is copied",
        "joined 192 B concat a 128 B 64 B zero-copy b 64 B 64 B zero-copy",
    ],
)
def test_the_summary_tells(words):
    assert words in said(fork(), keep_order=True)


def test_a_reason_for_copying_is_given_once():
    text = said(fork(), dims={"batch": 2})
    assert "384 B is copied" in text and text.count("copied (1)") == 2
    assert text.count("axis 1 is not outermost; zero-copy with --target npu") == 1


def test_unknown_sizes_make_every_total_a_lower_limit_and_name_the_cause():
    text = said(mystery())
    assert "Arena at least" in text and "Peak at least" in text and "joined unknown" in text
    assert "give --shape odd=DIMS" in text
    assert "meets it" not in text and "saves" not in text


def test_a_bound_is_marked_and_shape_arithmetic_is_folded():
    graph = Graph()
    x = graph.input("x", (1, 16))
    shape = graph.node("Concat", graph.node("Shape", x), np.array([1]), name="new_shape", axis=0)
    found = graph.node("NonZero", graph.node("Reshape", x, shape), name="found")
    text = said(model(graph.returning(graph.node("Concat", found, found, name="both", axis=0))))
    assert "found <=384 B" in text and "worst case" in text
    assert "1 concat of shape arithmetic only" in text and "new_shape" not in text


def test_what_is_no_member_is_accounted_for():
    graph = Graph()
    x = graph.input("x", (1, 16))
    joined = graph.node("Concat", x, graph.node("Relu", x), np.zeros((1, 4), np.float32), axis=1)
    assert "and 2 inputs or constants 80 B" in said(model(graph.returning(joined)))


def test_tflite_micro_is_given_head_and_tail():
    analysis = groupinfo.analyze(SAMPLES / "detector_int8.tflite")
    head, tail = analysis.arena_bytes, analysis.to_dict()["plan"]["persistent_bytes"]
    assert f"({head + tail:,} bytes) = head {head:,} + estimated tail {tail:,}" in str(analysis)


@pytest.mark.parametrize(
    "source",
    [
        *(SAMPLES / name for name in ("inception.pb", "npu_sliced.pb", "detector_int8.tflite", "residual.mindir")),
        joining([f"{'很长的名字/' * 20}{index}{'x' * 200}" for index in range(300)]),
        skip(),
    ],
    ids=lambda source: getattr(source, "name", "built"),
)
def test_it_is_one_screen(source):
    lines = str(groupinfo.analyze(source, budget=1)).splitlines()
    assert len(lines) <= 45 and max(map(cell_len, lines)) <= 80
    assert lines == [line.rstrip() for line in lines]


def test_an_interleaved_buffer_has_the_name_that_goes_with_its_size():
    peak = said(fork(), dims={"batch": 2}, target="npu").partition("Peak")[2].partition("Groups")[0]
    assert "joined 384 B" in peak


def test_a_copy_of_unknown_size_is_not_nothing():
    assert "nothing is copied" not in said(mystery())


def test_a_tiled_model_over_its_budget_is_one_screen_and_names_the_options_to_export_with():
    lines = str(groupinfo.analyze(SAMPLES / "detector_int8.tflite", tile=True, keep_inputs=True, budget=1)).splitlines()
    assert len(lines) <= 45
    assert "after export --tile --keep-inputs -o FILE.tflite" in " ".join(" ".join(lines).split())
