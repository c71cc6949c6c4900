"""The rules against TensorFlow itself. Each case runs once, and is then sized in four disguises."""

import functools
import os

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from groupinfo.graph import Unknown
from groupinfo.readers.graphdef.attributes import Attributes
from groupinfo.readers.graphdef.forms import TRANSLATIONS
from groupinfo.readers.graphdef.sources import SOURCES
from groupinfo.readers.graphdef.translation import arranged
from tests.runtimes import corpus
from tests.runtimes.tensorflow_cases import CASES, NOT_ON_A_CPU, VARYING, Draw
from tests.runtimes.tensorflow_runs import compare, run_everything, sized

SEEDS = range(int(os.environ.get("GROUPINFO_SEEDS", 8)))
every_case = pytest.mark.parametrize("name", CASES)


@functools.cache
def _drawn(name, seed):
    draw = Draw(seed)
    with tf.Graph().as_default() as graph:
        CASES[name](draw)
    if name not in NOT_ON_A_CPU:
        return graph.as_graph_def(), draw.feeds, run_everything(graph, draw.feeds)
    tensors = [tensor for op in graph.get_operations() for tensor in op.outputs if tensor.shape.is_fully_defined()]
    return graph.as_graph_def(), draw.feeds, {t.name: np.zeros(t.shape, t.dtype.as_numpy_dtype) for t in tensors}


def _rewritten(graph_def, rewrite):
    """A copy in which `rewrite` may replace a node: it builds the replacement, under the same name."""
    kept = tf.compat.v1.GraphDef(versions=graph_def.versions)
    with tf.Graph().as_default() as added:
        kept.node.extend(node for node in graph_def.node if rewrite(node) is None)
    kept.node.extend(added.as_graph_def().node)
    return kept


def _with_every_sink_fed(graph_def):
    """Else the reader would drop, as stray, what follows from constants alone."""
    graph_def = _rewritten(graph_def, lambda node: None)
    everything = [f"^{node.name}" for node in graph_def.node]
    graph_def.node.add(name="anchor", op="Anchor", input=everything)
    return graph_def


def _tensors(graph_def):
    return sized(_with_every_sink_fed(graph_def)).main.tensors


@every_case
def test_sizes_are_exact(name):
    for seed in SEEDS:
        graph_def, _, truth = _drawn(name, seed)
        tensors = _tensors(graph_def)
        bounded, unknown = compare(tensors, truth)
        results = {f"{node.name}:0" for node in graph_def.node if node.op not in SOURCES}
        assert truth.keys() & results <= tensors.keys()
        assert not unknown
        assert bool(bounded) == (name in VARYING), bounded


@pytest.mark.parametrize("name", sorted(CASES.keys() - NOT_ON_A_CPU))
def test_values_that_follow_from_constants_are_tensorflows(name):
    for seed in SEEDS:
        graph_def, feeds, truth = _drawn(name, seed)

        def frozen(node, feeds=feeds):
            return tf.constant(feeds[f"{node.name}:0"], name=node.name) if node.op == "Placeholder" else None

        tensors = _tensors(_rewritten(graph_def, frozen))
        compare(tensors, truth)
        for tensor in (tensors[key] for key in truth.keys() & tensors.keys() if tensors[key].data):
            try:
                value = tensor.data.array()
            except Unknown:
                continue
            if value.dtype != object:
                expected = truth[tensor.name].view(value.dtype)
                np.testing.assert_allclose(value, expected, rtol=2e-3, atol=1e-4, err_msg=tensor.name)


@every_case
def test_bounds_hold_when_dimensions_depend_on_the_data(name):
    for seed in SEEDS:
        graph_def, _, truth = _drawn(name, seed)
        draw = Draw(seed)

        def masked(node, draw=draw):
            shape = [dim.size for dim in node.attr["shape"].shape.dim] if node.op == "Placeholder" else []
            if not shape or draw.flag():
                return None
            axis = draw(0, len(shape) - 1)
            shape[axis] += draw(0, 3)
            with tf.name_scope(f"{node.name}_of"):
                larger = tf.compat.v1.placeholder(node.attr["dtype"].type, shape)
                rows = tf.where(tf.compat.v1.placeholder(tf.bool, [shape[axis]]))[:, 0]
                part = tf.gather(larger, rows, axis=axis)
            return tf.identity(part, name=node.name)

        compare(_tensors(_rewritten(graph_def, masked)), truth)


@every_case
def test_nothing_is_guessed_when_attributes_arrive_at_run_time(name):
    for seed in SEEDS:
        graph_def, _, truth = _drawn(name, seed)
        draw = Draw(seed)

        def fed(node, draw=draw):
            if node.op != "Const" or draw(0, 2):
                return None
            value = node.attr["value"].tensor
            return tf.compat.v1.placeholder(value.dtype, tf.TensorShape(value.tensor_shape), node.name)

        compare(_tensors(_rewritten(graph_def, fed)), truth)


def _example_node(definition):
    """A node in which every list has two members, and every type with no default is float64."""
    node = tf.compat.v1.NodeDef(name="node", op=definition.name)
    for attr in definition.attr:
        if attr.type == "type" and not attr.HasField("default_value"):
            node.attr[attr.name].type = tf.float64.as_datatype_enum
        elif attr.type == "list(type)":
            node.attr[attr.name].list.type.extend([tf.float64.as_datatype_enum] * 2)
    for argument in (*definition.input_arg, *definition.output_arg):
        if argument.number_attr:
            node.attr[argument.number_attr].i = 2
    return node


def _flat(arguments):
    return [
        argument for argument in arguments for _ in range(2 if argument.number_attr or argument.type_list_attr else 1)
    ]


@pytest.mark.parametrize("op_type", sorted(TRANSLATIONS.keys() - {"_Retval"}))  # We give it a result: the output.
def test_operands_and_results_are_those_of_the_registry(op_type):
    definition, translation = op_def_registry.get(op_type), TRANSLATIONS[op_type]
    node = _example_node(definition)
    arranged(translation.operands, tuple(argument.name for argument in _flat(definition.input_arg)), "node", op_type)
    ports, results = translation.ports(Attributes(node)), _flat(definition.output_arg)
    assert len(ports) == len(results)
    if len(definition.output_arg) > 1:
        assert [port.argument for port in ports] == [result.name for result in results]
    defaults = {attr.name: attr.default_value.type for attr in definition.attr}
    for port, result in zip(ports, results):
        dtype = tf.as_dtype(result.type or defaults.get(result.type_attr) or tf.float64)
        assert port.dtype in (None, dtype.name.removeprefix("q"))


def test_every_operator_that_users_should_expect_has_a_rule():
    listing = (corpus.CORPUS / "graphdef" / "OPS.md").read_text().split("## Op types")[1].split("## What a reader")[0]
    expected = {word for word in listing.replace(",", " ").split() if len(word) > 1 and op_def_registry.get(word)}
    assert len(expected) > 250
    assert expected <= TRANSLATIONS.keys() | SOURCES
