"""Exported operators give what their own frameworks give, for seeded random shapes and attributes, or are refused."""

import os
import random

import numpy as np
import onnx
import pytest
import tensorflow as tf
from onnxruntime.capi import onnxruntime_pybind11_state as native

from sample_graphs.builders.onnx import Graph
from sample_graphs.builders.onnx import model as onnx_model
from tests.runtimes import onnx_cases, onnx_values, tensorflow_cases
from tests.runtimes.exporting import Trials, failures, litert_run
from tests.runtimes.onnx_runtime import random_feeds, session, without_answers
from tests.runtimes.onnx_standard import as_array, cases
from tests.runtimes.tensorflow_runs import run_everything
from tests.support import tflite_operators

SEEDS = int(os.environ.get("GROUPINFO_SEEDS", 8))
_ALSO_IN_INT8 = """
    ADD SUB MUL CONV_2D DEPTHWISE_CONV_2D AVERAGE_POOL_2D MAX_POOL_2D FULLY_CONNECTED BATCH_MATMUL
    CONCATENATION LOGISTIC TANH RELU RELU6 LEAKY_RELU HARD_SWISH PRELU PAD PADV2 MIRROR_PAD MEAN SUM RESIZE_BILINEAR
    RESIZE_NEAREST_NEIGHBOR SOFTMAX TRANSPOSE SPLIT STRIDED_SLICE SLICE PACK UNPACK GATHER MAXIMUM ARG_MAX QUANTIZE
"""
_EDGE_TYPES = ("float32", "int32", "int64", "bool", "int8", "uint8")
ONNX_CASES = onnx_cases.CASES | onnx_values.CASES
_INVALID = (native.Fail, native.InvalidArgument, native.InvalidGraph, native.NotImplemented, native.RuntimeException)


def _as_drawn(graph):
    return graph


def _with_open_batch(graph):
    leading = [x.type.tensor_type.shape.dim[0] for x in graph.proto.input if x.type.tensor_type.shape.dim]
    for dim in [dim for dim in leading if dim.dim_value == leading[0].dim_value]:
        dim.dim_param = "batch"
    return graph


def _behind_a_branch(graph):
    """The inputs first pass through an If, after which the runtime knows no shape until it runs."""
    outer, sides = Graph(), {"then_branch": Graph("then"), "else_branch": Graph("else")}
    inner = [x.name for x in graph.proto.input]
    outer.proto.CopyFrom(graph.proto)
    del outer.proto.node[:]
    for x in outer.proto.input:
        x.name += "_given"
        for side in sides.values():
            side.returning(side.node("Identity", x.name))
    if inner:
        outer.multiple("If", [outer.input("flag", (), "bool")], inner, **sides)
    outer.proto.node.extend(graph.proto.node)
    return outer


SETTINGS = [_as_drawn, _with_open_batch, _behind_a_branch]


def add_onnx(trials, name, seed, setting=_as_drawn):
    graph = onnx_values.Draw(random.Random(seed))
    opset, nodes = ONNX_CASES[name](graph), graph.proto.node
    if not graph.proto.output:
        read = {operand for node in nodes for operand in node.input}
        graph.returning(*(result for node in nodes for result in node.output if result and result not in read))
    shapes = {x.name: [dim.dim_value or 3 for dim in x.type.tensor_type.shape.dim] for x in graph.proto.input}
    model = onnx_model(setting(graph), opset)
    feeds = random_feeds(model, seed, shapes | {f"{key}_given": shape for key, shape in shapes.items()})
    try:
        expected = session(model).run(None, feeds)
    except _INVALID:  # Not every draw is a valid model.
        return
    if all(map(_comparable, expected)):
        step = onnx_values.STEP if name.startswith("stepped") else 1 if name.startswith("quantised") else 0
        trials.add(f"{name} {seed}", model, feeds, expected, max(1.01 * step, 1e-3))


def add_onnx_standard(trials, case):
    """One of ONNX's own test cases. Its first input is fed, and so are the other large ones."""
    model, (inputs, expected) = without_answers(case.model), ([*map(as_array, side)] for side in case.data_sets[0])
    if not all(map(_comparable, (*inputs[:1], *expected))):
        return
    feeds = {}
    for declared, value in zip(model.graph.input, inputs):
        if not isinstance(value, np.ndarray):
            return
        if feeds and (value.size <= 16 or value.dtype.name not in _EDGE_TYPES):
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, declared.name))
        else:
            feeds[declared.name] = value
    is_quantized = any("Quantize" in node.op_type or "QLinear" in node.op_type for node in model.graph.node)
    shapes = {name: value.shape for name, value in feeds.items()}
    trials.add(case.name, model, feeds, expected, 1 if is_quantized else 1e-3, shapes=shapes)


def add_tensorflow(trials, name, seed):
    """A case has many operators side by side. All that are not refused go into one file. Returns their types."""
    draw = tensorflow_cases.Draw(seed)
    with tf.Graph().as_default() as graph:
        tensorflow_cases.CASES[name](draw)
    graph_def, truth, outputs = graph.as_graph_def(), run_everything(graph, draw.feeds), []
    fed = {key for key, value in draw.feeds.items() if value.size and value.dtype.name in _EDGE_TYPES}
    for op in graph.get_operations():
        if any(x.name in fed for x in op.inputs):
            fed.update(y.name for y in op.outputs)
            outputs += (
                y.name for y in op.outputs if y.name in truth and not y.consumers() and _comparable(truth[y.name])
            )
    accepted = Trials(trials.folder / "single")
    accepted.folder.mkdir(exist_ok=True)
    for output in outputs:
        accepted.add(output, graph_def, draw.feeds, [], outputs=[output])
    if outputs := [trial.label for trial in accepted]:
        trials.add(f"{name} {seed} {outputs}", graph_def, draw.feeds, [truth[y] for y in outputs], outputs=outputs)
    return {graph.get_tensor_by_name(output).op.type for output in outputs}


def add_tflite(trials, name, dtype):
    source = trials.folder / "source.tflite"
    source.write_bytes(tflite_operators.build(name, dtype).build())
    inputs, expected = litert_run(source.read_bytes())
    if all(map(_comparable, (*inputs, *expected))):
        trials.add(f"{name} {dtype}", source, inputs, expected, 1 if expected[0].dtype == np.int8 else 1e-3)


def _comparable(value):
    """Outside a function's domain the runtime gives no NaN or infinity, which `test_lite_faults` shows."""
    return isinstance(value, np.ndarray) and value.size and value.dtype.name in _EDGE_TYPES and np.isfinite(value).all()


@pytest.mark.parametrize("setting", SETTINGS)
def test_random_onnx_operators(setting, tmp_path):
    trials = Trials(tmp_path)
    for name in ONNX_CASES:
        for seed in range(SETTINGS.index(setting), SEEDS * (6 if name in onnx_values.CASES else 1), len(SETTINGS)):
            add_onnx(trials, name, seed, setting)
    assert failures(trials) == {}
    refused = {label.split()[0] for label, why in trials.refused.items() if "batch" not in why}
    assert refused & onnx_values.CASES.keys() <= {"suppression"}


def test_the_cases_of_the_onnx_standard(tmp_path):
    trials = Trials(tmp_path)
    for case in cases():
        if "expanded" not in case.name:
            add_onnx_standard(trials, case)
    assert len(trials) > 600
    # In these the export gives what ONNX Runtime gives, which is not what the standard's cases expect.
    assert failures(trials).keys() <= {
        "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
        "test_resize_downsample_scales_cubic_align_corners",
        "test_resize_downsample_scales_linear_align_corners",
    }


def test_random_tensorflow_operators(tmp_path):
    trials = Trials(tmp_path)
    types = set()
    for name in sorted(tensorflow_cases.CASES.keys() - tensorflow_cases.NOT_ON_A_CPU):
        for seed in range(SEEDS // 4):
            types |= add_tensorflow(trials, name, seed)
    assert (trials.refused, failures(trials)) == ({}, {})
    assert len(types) > 90


def test_tflite_operators(tmp_path):
    trials = Trials(tmp_path)
    for name in tflite_operators.CASES:
        add_tflite(trials, name, None)
        if name.split()[0] in _ALSO_IN_INT8.split():
            add_tflite(trials, name, "int8")
    assert len(trials) > 170
    assert failures(trials) == {}
