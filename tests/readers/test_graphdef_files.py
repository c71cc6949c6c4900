"""The ways in which a TensorFlow graph comes: containers, encodings, and damage."""

import tracemalloc

import numpy as np
import pytest
from google.protobuf import text_format

from groupinfo.errors import ModelError, UsageError
from groupinfo.groups import find_groups
from groupinfo.inference import infer
from groupinfo.readers import read
from groupinfo.schemas.tensorflow import messages
from sample_graphs.builders.graphdef import Graph
from sample_graphs.recipes.graphdef import inception, npu_sliced

SIZES = {"x:0": (1, 4), "größe:0": (1, 4), "y:0": (1, 8), "y/axis:0": ()}


def small():
    graph = Graph()
    x = graph.placeholder("x", (-1, 4))
    graph.concat([x, graph.node("Relu", x, name="größe")], 1, "y")
    return graph.message


def meta(**signatures):
    def infos(**names):
        return {key: messages.TensorInfo(name=name) for key, name in names.items()}

    described = {
        key: messages.SignatureDef(inputs=infos(image=x), outputs=infos(out=y)) for key, (x, y) in signatures.items()
    }
    return messages.MetaGraphDef(graph_def=small(), signature_def=described)


@pytest.fixture
def shapes(tmp_path):
    def of(content, signature=None):
        path = tmp_path / "a modèl.BIN"
        path.write_bytes(content)
        return {name: tensor.shape for name, tensor in infer(read(path, signature)).main.tensors.items()}

    return of


def as_text(message):
    return text_format.MessageToString(message, as_utf8=True)


@pytest.mark.parametrize("message", [small(), meta(), messages.SavedModel(meta_graphs=[meta(run=("x:0", "y:0"))])])
def test_every_container_in_either_encoding(shapes, message):
    assert shapes(message.SerializeToString()) == shapes(as_text(message).encode()) == SIZES


@pytest.mark.parametrize(
    "written",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("# a graph {\n" + text.replace("\n", " # it's }\n")).encode(),
        lambda text: text.replace("  op:", '  device: "/cpu:0" experimental_type { type_id: TFT_NEW }\n op:').encode(),
        lambda text: f"debug_info {{ files: ['a', 'b'] }} {text} version: 3".encode(),
        lambda text: text.replace("\n", " ").encode(),
    ],
)
def test_text_as_people_bring_it(shapes, written):
    assert shapes(written(as_text(small()))) == SIZES


def test_binary_fields_from_a_newer_tensorflow(shapes):
    assert shapes(small().SerializeToString() + b"\x2a\x03abc\x98\x06\x01") == SIZES


def test_a_message_in_memory_is_left_as_it_was():
    message = small()
    assert infer(read(message)).main.tensors["y:0"].shape == (1, 8)
    assert message == small()


def test_a_signature_cuts_the_graph(shapes):
    content = meta(serving_default=("x:0", "y:0"), half=("x:0", "größe:0")).SerializeToString()
    assert shapes(content) == SIZES
    assert shapes(content, "half").keys() == {"x:0", "größe:0"}
    with pytest.raises(UsageError, match="one of: half, serving_default"):
        shapes(content, "other")


def test_a_signature_may_feed_an_inner_tensor(shapes):
    message = meta(run=("größe:0", "z:0"))
    message.graph_def.node.add(name="z", op="Tanh", input=["größe"])
    message.signature_def["run"].inputs["image"].MergeFrom(
        messages.TensorInfo(dtype=1, tensor_shape={"dim": [{"size": 7}]})
    )
    assert shapes(message.SerializeToString()) == {"größe:0": (7,), "z:0": (7,)}


def test_a_folder_gives_its_serving_graph(tmp_path):
    training, serving = meta(run=("x:0", "größe:0")), meta(run=("x:0", "y:0"))
    training.meta_info_def.tags.append("train")
    serving.meta_info_def.tags.append("serve")
    (tmp_path / "saved_model.pb").write_bytes(messages.SavedModel(meta_graphs=[training, serving]).SerializeToString())
    assert read(tmp_path).aliases == {"image": "x:0", "out": "y:0"}


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "empty"),
        (small().SerializeToString()[:50], "cut off"),
        (inception()[:100_000], "cut off"),
        (as_text(small()).encode()[:-40], "cut off"),
        (b"Dear reader,\nthis is a letter.", "no TensorFlow"),
        (b"versions { producer: 27 }", "no TensorFlow"),
        (bytes(range(1, 200)), "no TensorFlow"),
        (b'node { name: "y" op: "Relu" input: "x" }', "y reads x, which nothing in the file produces"),
        (b'node { name: "y" op: "NoOp" input: "^x" }', "y waits for x"),
        (b'node { name: "x" op: "Placeholder" } node { name: "y" op: "Relu" input: "x:1" }', "no such result"),
        (b'node { name: "a" op: "Relu" input: "b" } node { name: "b" op: "Relu" input: "a" }', "cycle: . -> . -> ."),
        (b'node { name: "a" op: "NoOp" } node { name: "a" op: "NoOp" }', "two nodes are named a"),
        (b'node { name: "a" op: "Conv2D" }', "a .Conv2D. has 0 inputs, and takes 2"),
        (b'node { name: "a" op: "Const" }', "no value"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(shapes, content, cause):
    with pytest.raises(ModelError, match=f"modèl.BIN: .*{cause}"):
        shapes(content)


@pytest.mark.parametrize("field", ["tensor_content", "float_val"])
def test_weights_are_not_copied(tmp_path, field):
    weights, graph = np.arange(2**20, dtype="float32"), Graph()
    graph.node("Add", graph.placeholder("x", [1]), graph.constant(weights, "float32", "w"))
    if field == "float_val":
        stored = graph.message.node[1].attr["value"].tensor
        stored.ClearField("tensor_content")
        stored.float_val.extend(weights.tolist())
    (path := tmp_path / "model.pb").write_bytes(graph.build())
    tracemalloc.start()
    values = infer(read(path)).main.tensors["w:0"].data.array()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * weights.nbytes
    np.testing.assert_array_equal(values, weights)


def test_the_npu_sample_has_every_kind_of_group():
    groups = find_groups(infer(read(messages.GraphDef.FromString(npu_sliced()))))
    assert {group.kind: (group.nbytes, [member.tensor.nbytes for member in group.members]) for group in groups} == {
        "trans_layout_after_slice": (64 * 64 * 16 * 4, [16 * 64 * 12 * 4] * 4),
        "concat": (32 * 32 * 24 * 4, [32 * 32 * 16 * 4, 32 * 32 * 8 * 4]),
        "input": (66 * 66 * 3 * 4 + 32 * 32 * 4, [66 * 66 * 3 * 4, 32 * 32 * 4]),
    }
