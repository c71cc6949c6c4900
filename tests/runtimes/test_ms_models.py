"""The real MindSpore Lite runtime gives, for our export of a whole model, what the model's own framework gives."""

import functools
import tempfile
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from groupinfo.exporters.ms import write_ms
from groupinfo.groups import find_groups
from groupinfo.inference import Bindings, infer
from groupinfo.planning import PlanOptions
from groupinfo.readers import read
from sample_graphs.builders.onnx import Graph
from sample_graphs.builders.onnx import model as onnx_model
from sample_graphs.recipes.ms import SAMPLES
from tests.readers.test_ms import IMAGE, OPERATORS, one_operator
from tests.runtimes import corpus, random_weights
from tests.runtimes.control_flow import SHAPE, Programs
from tests.runtimes.exporting import Trial, Trials, export, failures, litert_run
from tests.runtimes.lite import run_all
from tests.runtimes.onnx_runtime import random_feeds, session
from tests.runtimes.tensorflow_models import MODELS
from tests.runtimes.tensorflow_runs import imported

NOT_IMAGES = ("dtln_lstm", "wakeword_stream")
"""These keep state between runs."""


def concat_sizes(model):
    return Counter(
        group.nbytes for group in find_groups(model) if group.kind == "concat" and not group.shape_arithmetic
    )


def assert_same_groups(source, path):
    assert concat_sizes(infer(read(path))) == concat_sizes(source), path.name


def recorded(name, side):
    """For each recorded case, the arrays of one side: `in`, `out` or `source_out`."""
    with np.load(corpus.CORPUS / f"{name}.io.npz") as arrays:
        cases = sorted({key.partition("_")[0] for key in arrays})
        return [
            [arrays[key] for index in range(len(arrays)) if (key := f"{case}_{side}{index}") in arrays]
            for case in cases
        ]


def test_mindir_and_ms_models(tmp_path):
    names, trials = [*corpus.names("mindir/*.mindir"), *corpus.names("ms/*.ms")], []
    for name in (name for name in names if "weight8" not in name):
        path = tmp_path / f"{len(trials)}.ms"
        source, _ = export(corpus.unpack(name, tmp_path), path)
        assert_same_groups(source, path)
        # The output of the int8 model is a softmax's, in steps of 1/256.
        tolerance = 1.01 / 256 if "int8" in name else 1e-3
        for case, sides in enumerate(zip(recorded(name, "in"), recorded(name, "out"))):
            trials.append(Trial(f"{name} {case}", path, *sides, tolerance))
    assert failures(trials) == {}


def tensorflow_run(graph_def, outputs, feeds):
    with tf.compat.v1.Session(graph=imported(graph_def)) as running:
        return running.run(list(outputs), feeds)


def test_the_sources_of_the_converted_models(tmp_path):
    trials = []
    for name in corpus.names("ms/sources/*"):
        file, path = corpus.unpack(name, tmp_path), tmp_path / f"{len(trials)}.ms"
        source, _ = export(file, path)
        assert_same_groups(source, path)
        for case, inputs in enumerate(recorded(f"ms/{file.stem}.ms", "in")):
            if file.suffix == ".pb":
                graph_def = tf.compat.v1.GraphDef.FromString(file.read_bytes())
                expected = tensorflow_run(graph_def, source.main.outputs, dict(zip(source.main.inputs, inputs)))
            elif file.suffix == ".onnx":
                inputs = [image.transpose(0, 3, 1, 2) for image in inputs]
                expected = onnxruntime.InferenceSession(file).run(None, dict(zip(source.main.inputs, inputs)))
            else:
                expected = litert_run(file.read_bytes(), inputs)[1]
            trials.append(Trial(f"{name} {case}", path, inputs, expected, 1.01 / 256 if "int8" in name else 1e-3))
    assert failures(trials) == {}


def test_tflite_models(tmp_path):
    trials = []
    for name in corpus.names("tflite/*.tflite"):
        if not any(word in name for word in NOT_IMAGES):
            file, path = corpus.unpack(name, tmp_path), tmp_path / f"{len(trials)}.ms"
            assert_same_groups(export(file, path)[0], path)
            trials.append(Trial(name, path, *litert_run(file.read_bytes()), 1 if "int8" in name else 1e-3))
    assert failures(trials) == {}


def test_weights_that_the_runtime_cannot_decompress(tmp_path):
    """It refuses its converter's weight-only quantisation. The export is within that one's error of the original."""
    path = tmp_path / "fire.ms"
    export(corpus.unpack("ms/onnx_fire_weight8.ms", tmp_path), path)
    inputs, expected = (recorded("ms/onnx_fire.ms", side)[0] for side in ("in", "out"))
    assert failures([Trial("fire", path, inputs, expected, 0.02)]) == {}


def assert_large_model_runs(message, run, feeds, others, folder, **bindings):
    """`run` gives the expected outputs. They must differ for other inputs, or the first layers would go unchecked."""
    path = folder / "large.ms"
    source, _ = export(message, path, **bindings)
    expected = run(source.main.outputs, feeds)
    assert max(abs(a - b).max() / (1 + abs(a).max()) for a, b in zip(expected, run(source.main.outputs, others))) > 0.01
    assert failures([Trial("large", path, [feeds[name] for name in source.main.inputs], expected)]) == {}
    assert_same_groups(source, path)
    return infer(read(path))


@functools.lru_cache(1)
def with_random_weights(name):
    with tempfile.TemporaryDirectory() as folder:
        return random_weights.graph_def(corpus.unpack(f"graphdef/{name}.pb", folder))


@pytest.mark.parametrize("name", ["inception_v3", "mobilenet_v2", "densenet121", "unet", "transformer_encoder"])
def test_large_graphdef(name, tmp_path):
    graph_def, rng = with_random_weights(name), np.random.default_rng(0)
    ((key, shape),) = corpus.truth(f"graphdef/{name}.pb")["input_shapes"].items()
    key = key.removesuffix(":0") + ":0"
    is_text = name == "transformer_encoder"
    feeds, others = (
        {key: rng.integers(50, size=shape, dtype="int32") if is_text else scale * rng.standard_normal(shape, "float32")}
        for scale in (1, 3)
    )
    shapes = {key: shape} if name in ("unet", "transformer_encoder") else {}
    run = functools.partial(tensorflow_run, graph_def)
    exported = assert_large_model_runs(graph_def, run, feeds, others, tmp_path, shapes=shapes)
    assert is_text or "batch_norm" not in {op.kind for op in exported.main.ops}


@pytest.mark.parametrize("name", ["inception_v3", "mobilenet_v2", "light_densenet121", "unet_dynamic", "minilm_l6"])
def test_large_onnx(name, tmp_path):
    if name in ("inception_v3", "mobilenet_v2"):
        model, shapes = random_weights.as_onnx(with_random_weights(name)), {}
        given = {
            model.graph.input[0].name: [
                1,
                *(dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim[1:]),
            ]
        }
    else:
        model = random_weights.onnx_model(corpus.unpack(f"onnx/{name}.onnx", tmp_path))
        shapes = given = corpus.truth(f"onnx/{name}.onnx")["input_shapes"]
    feeds = random_feeds(model, 0, given)
    others = {
        key: 3 * value if value.dtype.kind == "f" else value for key, value in random_feeds(model, 1, given).items()
    }
    exported = assert_large_model_runs(model, session(model).run, feeds, others, tmp_path, shapes=shapes)
    if name != "minilm_l6":
        edges = {*exported.main.inputs, *exported.main.outputs}
        assert all(edges & {*op.inputs, *op.outputs} for op in exported.main.ops if op.kind == "transpose")


def test_other_onnx_models_of_the_corpus(tmp_path):
    trials = Trials(tmp_path)
    for name in ("gtcrn_stream", "silero_vad_if", "ultraface_rfb320", "yunet_dynamic", "light_shufflenet"):
        file = corpus.unpack(f"onnx/{name}.onnx", tmp_path)
        model = random_weights.onnx_model(file) if name.startswith("light") else onnx.load(file)
        shapes = corpus.truth(f"onnx/{name}.onnx")["input_shapes"]
        feeds = random_feeds(model, 0, shapes)
        feeds |= {"sr": np.array(16000)} if "sr" in feeds else {}
        trials.add(name, model, feeds, session(model).run(None, feeds), shapes=shapes)
    assert (trials.refused, failures(trials)) == ({}, {})


def test_other_graphdefs_of_the_corpus(tmp_path):
    trials, rng = Trials(tmp_path), np.random.default_rng(0)
    public = ("espcn_x2", "fsrcnn_x3", "face_mask_ssd", "pose_cpm", "tf2onnx_autoencoder")
    for name in ("cond_if", "lstm_while", "efficientnet_b0", *(f"public/{name}" for name in public)):
        file = corpus.unpack(f"graphdef/{name}.pb", tmp_path)
        graph_def = (
            tf.compat.v1.GraphDef.FromString(file.read_bytes()) if "/" in name else random_weights.graph_def(file)
        )
        shapes = corpus.truth(f"graphdef/{name}.pb")["input_shapes"]
        main = infer(read(graph_def), Bindings(shapes)).main
        feeds = {
            x: np.asarray(rng.uniform(0, 1, main.tensors[x].shape), main.tensors[x].dtype) for x in main.read_inputs()
        }
        trials.add(name, graph_def, feeds, tensorflow_run(graph_def, main.outputs, feeds), shapes=shapes)
    assert (trials.refused, failures(trials)) == ({}, {})


@pytest.mark.parametrize("lowered", [False, True], ids=["functions", "frames"])
@pytest.mark.parametrize("name", ["bidirectional_rnns", "temporal_convolutions", "segmentation", "attention"])
def test_keras_models(name, lowered, tmp_path):
    run, inputs = MODELS[name]()
    specs = [tf.TensorSpec((None, *shape[1:]), dtype, f"x{index}") for index, (shape, dtype) in enumerate(inputs)]
    function = tf.function(lambda *xs: run(*xs)).get_concrete_function(*specs)
    graph_def = convert_variables_to_constants_v2(function, lower_control_flow=lowered).graph.as_graph_def()
    rng, trials = np.random.default_rng(0), Trials(tmp_path)
    feeds = {f"x{index}:0": rng.uniform(0, 4, shape).astype(dtype) for index, (shape, dtype) in enumerate(inputs)}
    expected = [y.numpy() for y in tf.nest.flatten(function(*feeds.values()))]
    trials.add(name, graph_def, feeds, expected, shapes={key: x.shape for key, x in feeds.items()})
    assert (trials.refused, failures(trials)) == ({}, {})


def test_conditions_as_switches_and_merges(tmp_path):
    def choose(x):
        inner = lambda: tf.cond(x[0] > 0, lambda: tf.tanh(x), lambda: tf.ones(3))  # noqa: E731
        return tf.cond(x[1] > 0, inner, lambda: -x)

    function = tf.function(choose).get_concrete_function(tf.TensorSpec([3], name="x"))
    graph_def, trials = convert_variables_to_constants_v2(function).graph.as_graph_def(), Trials(tmp_path)
    assert "Merge" in {node.op for node in graph_def.node}
    for x in np.float32([[1, 1, 2], [-1, 1, 2], [1, -1, 2]]):
        trials.add(str(x), graph_def, [x], [function(x).numpy()])
    assert (trials.refused, failures(trials)) == ({}, {})


def test_outputs_that_are_inputs_constants_or_repeats(tmp_path):
    trials = Trials(tmp_path)
    for dtype in ("float32", "int32", "int64", "bool", "int8", "uint8"):
        graph, x, weight = Graph(), np.array([[1, 0]], dtype), np.array([0, 1, 1], dtype)
        given, stored = graph.input("x", x.shape, dtype), graph.constant(weight)
        graph.returning(*(graph.node("Identity", name) for name in (given, stored, given)))
        trials.add(dtype, onnx_model(graph), [x], [x, weight, x])
    graph = Graph()
    graph.returning(graph.node("Shape", graph.input("x", (2, 3))))
    trials.add("no input is read", onnx_model(graph), [np.ones((2, 3), "float32")], [np.int64([2, 3])])
    assert (trials.refused, failures(trials)) == ({}, {})


def test_random_nests_of_calls_branches_and_loops(tmp_path):
    trials = []
    for seed in range(60):
        programs, path = Programs(seed), tmp_path / f"{seed}.ms"
        net, outputs, evaluate = programs.function(2, 2, depth=1 + seed % 3)
        with path.open("wb") as stream:
            write_ms(net.sized(*outputs), PlanOptions(), stream)
        infer(read(path))
        inputs = list(programs.random.standard_normal((2, *SHAPE), "float32"))
        trials.append(Trial(seed, path, inputs, evaluate(*inputs)))
    assert failures(trials) == {}


def test_the_operators_of_the_reader_have_the_shapes_and_values_that_the_runtime_gives(tmp_path):
    jobs, trials = [], Trials(tmp_path)
    for index, (primitive, constants, fields, _) in enumerate(OPERATORS):
        (path := tmp_path / f"source{index}.ms").write_bytes(one_operator(primitive, constants, fields))
        jobs.append((path, [np.random.default_rng(0).standard_normal(IMAGE, "float32")]))
    for (primitive, _, _, shape), job, run in zip(OPERATORS, jobs, run_all(jobs)):
        assert run.outputs and run.outputs[0].shape == shape, (primitive, run.errors)
        if abs(run.outputs[0]).max() < 1e38:  # A window that lies wholly outside the image has no maximum.
            trials.add(job[0].name, *job, run.outputs)
    assert (trials.refused, failures(trials)) == ({}, {})


def test_the_sample_runs(tmp_path):
    ((name, build),) = SAMPLES.items()
    (path := tmp_path / name).write_bytes(build())
    model = infer(read(path))
    (run,) = run_all([(path, [np.ones(model.main.tensors[name].shape, "float32") for name in model.main.inputs])])
    assert [y.shape for y in run.outputs] == [model.main.tensors[name].shape for name in model.main.outputs]
    assert run.names == [*model.main.inputs, *model.main.outputs]
