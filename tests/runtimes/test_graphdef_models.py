"""Whole models, frozen, optimised and saved, against a real run. Their batch is open, so shapes are computed."""

import functools
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.grappler.tf_optimizer import OptimizeGraph

from groupinfo.errors import ModelError
from groupinfo.graph import Role
from groupinfo.groups import find_groups
from groupinfo.planning import PlanOptions
from groupinfo.readers import read
from groupinfo.schemas.protobuf_text import parse_text
from groupinfo.study import Study
from tests.runtimes.tensorflow_models import MODELS, VARYING
from tests.runtimes.tensorflow_runs import compare, imported, run_everything, sized, without_stored_shapes
from tests.support import ROOT

every_model = pytest.mark.parametrize("name", MODELS)


class Traced(NamedTuple):
    function: object
    arrays: list
    model: object
    """Keeps the variables alive."""


@functools.cache
def _traced(name):
    run, inputs = MODELS[name]()
    random = np.random.default_rng(0)
    specs = [tf.TensorSpec((None, *shape[1:]), dtype, f"x{index}") for index, (shape, dtype) in enumerate(inputs)]
    arrays = [random.uniform(0, 4, shape).astype(dtype) for shape, dtype in inputs]
    return Traced(tf.function(lambda *xs: run(*xs)).get_concrete_function(*specs), arrays, run)


@functools.cache
def _frozen(name):
    traced = _traced(name)
    frozen = convert_variables_to_constants_v2(traced.function, lower_control_flow=False)
    graph_def = without_stored_shapes(frozen.graph.as_graph_def())
    feeds = {f"x{index}:0": array for index, array in enumerate(traced.arrays)}
    return graph_def, feeds, run_everything(imported(graph_def), feeds), [tensor.name for tensor in frozen.outputs]


def _check(name, model, truth, outputs):
    tensors = model.all_tensors()
    assert set(outputs) <= tensors.keys()
    bounded, unknown = compare(tensors, truth)
    assert not unknown
    assert name in VARYING or not bounded
    plan = Study.of(model, PlanOptions()).plan
    assert plan.complete, plan


@every_model
def test_frozen(name):
    graph_def, feeds, truth, outputs = _frozen(name)
    _check(name, sized(graph_def, feeds), truth, outputs)


@every_model
def test_with_control_flow_lowered_to_frames(name):
    _, feeds, truth, outputs = _frozen(name)
    lowered = convert_variables_to_constants_v2(_traced(name).function).graph.as_graph_def()
    model = sized(without_stored_shapes(lowered), feeds)
    _check(name, model, {key: truth[key] for key in outputs}, outputs)


@every_model
def test_fused_by_grappler(name):
    graph_def, feeds, _, outputs = _frozen(name)
    meta = tf.compat.v1.MetaGraphDef(graph_def=graph_def)
    meta.collection_def["train_op"].node_list.value.extend(outputs)
    for node in meta.graph_def.node:
        node.device = "/device:CPU:0"
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.optimizers.extend(["constfold", "arithmetic", "dependency", "remap"])
    optimized = without_stored_shapes(OptimizeGraph(config, meta))
    _check(name, sized(optimized, feeds), run_everything(imported(optimized), feeds), outputs)


@every_model
def test_saved_model(name, tmp_path):
    traced, (frozen, feeds, truth, outputs) = _traced(name), _frozen(name)
    module = tf.Module()
    module.held = list(traced.function.variables)
    tf.saved_model.save(module, str(tmp_path), traced.function)
    model = sized(tmp_path, {key.removesuffix(":0"): array for key, array in feeds.items()})
    results = [model.aliases[f"output_{index}"] for index in range(len(outputs))]
    _check(name, model, {result: truth[output] for result, output in zip(results, outputs)}, results)

    def concats(model):
        return sorted(group.nbytes for group in find_groups(model) if not group.shape_arithmetic)

    assert concats(model) == concats(sized(frozen, feeds))


@every_model
def test_text_is_parsed_as_protobuf_parses_it(name):
    graph_def = _frozen(name)[0]
    for style in ({}, {"as_one_line": True, "pointy_brackets": True, "use_short_repeated_primitives": True}):
        text = text_format.MessageToString(graph_def, **style)
        assert parse_text(tf.compat.v1.GraphDef, text.encode()) == text_format.Parse(text, tf.compat.v1.GraphDef())


class Streaming(tf.Module):
    def __init__(self):
        self.history, self.kernel = tf.Variable(tf.zeros((1, 4, 3))), tf.Variable(tf.ones((5, 3, 2)))

    @tf.function(input_signature=[tf.TensorSpec((1, 1, 3), name="frame")])
    def step(self, frame):
        window = tf.concat([self.history, frame + 1], 1)
        tf.cond(frame[0, 0, 0] > 0, lambda: self.history.assign(window[:, 1:]), lambda: tf.identity(self.history))
        return tf.nn.conv1d(window, self.kernel, 1, "VALID")

    @tf.function(input_signature=[tf.TensorSpec((1, 4, 3), name="clip")])
    def compare(self, clip):
        return clip - self.history


def test_a_variable_is_state_only_in_a_signature_that_writes_it(tmp_path):
    module = Streaming()
    tf.saved_model.save(module, str(tmp_path), {"serving_default": module.step, "compare": module.compare})
    study = Study.of(sized(tmp_path), PlanOptions())
    assert study.plan.complete
    assert study.plan.persistent_bytes == module.history.numpy().nbytes
    assert [member.tensor.nbytes for member in study.groups[0].members] == [48, 12]
    assert not any(tensor.role is Role.STATE for tensor in sized(tmp_path, signature="compare").all_tensors().values())


def test_a_saved_model_with_no_signature_says_so(tmp_path):
    module = tf.Module()
    module.weight = tf.Variable(1.0)
    tf.saved_model.save(module, str(tmp_path))
    with pytest.raises(ModelError, match="without a signature"):
        read(tmp_path)


@pytest.mark.parametrize(
    "first, second", [("tensorflow", "groupinfo.readers.graphdef"), ("groupinfo.readers.graphdef", "tensorflow")]
)
def test_the_sample_runs_in_tensorflow_imported_before_or_after_us(first, second):
    script = f"""
import {first}, {second}, numpy
from tests.runtimes.tensorflow_runs import *
graph_def = tf.compat.v1.GraphDef.FromString(open("sample_graphs/inception.pb", "rb").read())
truth = run_everything(imported(graph_def), {{"image:0": numpy.ones((1, 96, 96, 3))}})
tensors = sized(graph_def).main.tensors
assert tensors.keys() == truth.keys() and compare(tensors, truth) == ([], [])
assert truth["probabilities:0"].min() > 0
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
