"""The shapes that we give a .tflite's tensors are those that LiteRT computes, and LiteRT runs what we export."""

import numpy as np
import pytest

from groupinfo.errors import UsageError
from sample_graphs.builders.tflite import ModelBuilder
from tests.runtimes import corpus, litert
from tests.support import tflite_operators
from tests.support.tflite_files import exported, sized
from tests.support.tflite_graphs import random_model


def outputs_of(model):
    return [(model.main.tensors[name].shape, model.main.tensors[name].dtype) for name in model.main.outputs]


def described(arrays):
    return [(array.shape, array.dtype.name) for array in arrays]


def assert_same(arrays, others):
    assert [array.tobytes() for array in arrays] == [array.tobytes() for array in others]


@pytest.mark.parametrize("case", tflite_operators.CASES)
def test_operator(case):
    model = tflite_operators.build(case)
    data, usual = model.build(), model.main.inputs[0].shape
    documented = [(value.shape, value.dtype) for value in model.main.outputs]
    assert described(litert.run(data)) == documented

    bare = tflite_operators.forget_results(model).build()
    for axis in range(len(usual)):
        shape = tuple(3 * dim if at == axis else dim for at, dim in enumerate(usual))
        shapes = {f"t{value.index}": shape for value in model.main.inputs if value.shape == usual}
        try:
            real = litert.run(data, shapes)
        except RuntimeError, ValueError:
            continue  # That axis is tied to the weights.
        assert outputs_of(sized(bare, shapes=shapes)) == described(real)


@pytest.mark.parametrize("builtin", ["WHERE", "UNIQUE"])
def test_a_bound_is_reached_and_not_passed(builtin):
    model = ModelBuilder()
    g = model.main
    results = [g.tensor((1, 1), "int64")] if builtin == "WHERE" else [g.tensor((1,), t) for t in ("float32", "int32")]
    g.op(builtin, [g.input((9,), "float32")], *results)
    g.outputs += results
    ours = sized(model.build())
    assert outputs_of(ours) == described(litert.run(model.build()))
    assert not ours.main.tensors[ours.main.outputs[0]].exact


@pytest.mark.parametrize("name", corpus.names("tflite/*.tflite"))
def test_an_exported_corpus_model_runs_as_before(name):
    data = corpus.contents(name)
    planned, _ = exported(sized(data))
    assert_same(litert.run(planned), litert.run(data))
    assert litert.load(planned).get_signature_list() == litert.load(data).get_signature_list()


@pytest.mark.parametrize("name", corpus.names("tflite/*.tflite"))
def test_a_corpus_model_with_another_batch(name):
    data = corpus.contents(name)
    interpreter = litert.load(data)
    shapes = {details["name"]: (3, *details["shape"][1:]) for details in interpreter.get_input_details()}
    try:
        model = sized(data, shapes=shapes)
    except UsageError:
        with pytest.raises((RuntimeError, ValueError)):
            litert.invoke(interpreter, shapes)
        return
    litert.invoke(interpreter, shapes)
    real = {details["index"]: tuple(details["shape"]) for details in interpreter.get_tensor_details()}
    computed = [t for t in model.main.tensors.values() if t.origin.dtype != "resource"]
    assert [t.shape for t in computed] == [real[t.origin.index] for t in computed]


@pytest.mark.parametrize("seed", range(20))
def test_an_exported_random_graph_runs_as_before(seed):
    data = random_model(seed, "float32").build()
    planned, _ = exported(sized(data), overlap=True)
    for after, before in zip(litert.run(planned), litert.run(data), strict=True):
        np.testing.assert_array_equal(after, before)
