"""Our sizes against real runs in ONNX Runtime: random operators, and what its optimiser and quantisers write."""

import random

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.capi import onnxruntime_pybind11_state as native

from sample_graphs.builders.onnx import model as model_of
from sample_graphs.recipes.onnx import fire
from tests.runtimes import corpus
from tests.runtimes.onnx_cases import CASES, Draw
from tests.runtimes.onnx_runtime import compared, every_result, random_feeds, session, without_answers

DRAWS = 300
REFUSALS = (native.Fail, native.InvalidArgument, native.InvalidGraph, native.NotImplemented, native.RuntimeException)


@pytest.mark.parametrize("name", CASES)
def test_random_operators(name):
    allowed = {"exact", "bound"} if name.startswith("bounded") else {"exact"}
    ran = 0
    for seed in range(DRAWS):
        graph = Draw(random.Random(seed))
        model = without_answers(model_of(graph, CASES[name](graph)))
        feeds = random_feeds(model, seed)
        try:
            real = every_result(model, feeds)
        except REFUSALS:  # Not every draw is a valid model.
            continue
        ran += 1
        found = compared(model, feeds, real)
        assert {verdict: found[verdict] for verdict in found.keys() - allowed} == {}, f"seed {seed}"
    assert ran > DRAWS / 3


def from_corpus(name, folder):
    model, shapes = onnx.load(corpus.unpack(name, folder)), corpus.truth(name)["input_shapes"]
    return model, random_feeds(model, shapes=shapes)


def optimised(model, level, folder):
    session(model, level, folder / "optimised.onnx")
    return onnx.load(folder / "optimised.onnx")


def assert_sized(model, feeds, *op_types, bounds=False):
    """Every result is exact, in a model that has these operators."""
    assert set(op_types) <= {node.op_type for node in model.graph.node}
    found = compared(model, feeds, every_result(model, feeds))
    assert found.pop("exact")
    if bounds:
        found.pop("bound", None)
    assert found == {}


@pytest.mark.parametrize(
    "name",
    [
        "gtcrn_stream",
        "llama_kv_int4",
        "ultraface_rfb320",
        "unet_dynamic",
        "yolo_nms_dynamic",
        "yolo_qdq",
        "yunet_dynamic",
    ],
)
@pytest.mark.parametrize("level", ["ORT_ENABLE_EXTENDED", "ORT_ENABLE_ALL"])
def test_optimised_models(name, level, tmp_path):
    model, feeds = from_corpus(f"onnx/{name}.onnx", tmp_path)
    # The highest level pads channels by an amount that depends on the processor.
    assert_sized(optimised(model, level, tmp_path), feeds, bounds="nms" in name or level == "ORT_ENABLE_ALL")


def test_a_fused_and_quantised_transformer(tmp_path):
    model, feeds = from_corpus("onnx/minilm_l6.onnx", tmp_path)
    fused = optimised(model, "ORT_ENABLE_EXTENDED", tmp_path)
    assert_sized(fused, feeds, "LayerNormalization", "BiasGelu")
    path = tmp_path / "quantised.onnx"
    quantization.quantize_dynamic(model, path)
    assert_sized(onnx.load(path), feeds, "DynamicQuantizeLinear", "MatMulInteger")


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self._batches = iter([feeds])

    def get_next(self):
        return next(self._batches, None)


@pytest.mark.parametrize(
    ("form", "dtype", "op_type"),
    [
        ("QOperator", "QUInt8", "QLinearConcat"),
        ("QDQ", "QInt8", "QuantizeLinear"),
        ("QDQ", "QUInt16", "QuantizeLinear"),
    ],
)
def test_the_sample_quantised(form, dtype, op_type, tmp_path):
    model, path = onnx.load_from_string(fire()), tmp_path / "quantised.onnx"
    feeds = {"image": np.random.default_rng(0).random((2, 3, 96, 96), np.float32)}
    form, dtype = quantization.QuantFormat[form], quantization.QuantType[dtype]
    quantization.quantize_static(model, path, Calibration(feeds), form, per_channel=True, activation_type=dtype)
    assert_sized(onnx.load(path), feeds, op_type)
    assert_sized(optimised(onnx.load(path), "ORT_ENABLE_ALL", tmp_path), feeds, bounds=True)


def test_the_sample_is_valid():
    onnx.checker.check_model(onnx.load_from_string(fire()), full_check=True)
