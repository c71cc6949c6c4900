import random
import struct

import numpy as np
import pytest
from flatbuffers import flexbuffers

from groupinfo.errors import GroupInfoError, ModelError, OpenInputsError, UsageError
from groupinfo.graph import Role
from groupinfo.groups import find_groups
from groupinfo.inference import infer
from groupinfo.readers import read
from groupinfo.schemas import flexbuffer
from groupinfo.schemas import tflite as schema
from groupinfo.schemas.flatbuffer import Buffer
from sample_graphs.builders.tflite import ModelBuilder
from sample_graphs.recipes.tflite import detector
from tests.support import tflite_operators
from tests.support.capped import run_capped
from tests.support.tflite_files import exported, sized
from tests.support.tflite_graphs import random_model


def outputs(model):
    return [model.main.tensors[name] for name in model.main.outputs]


@pytest.mark.parametrize("case", tflite_operators.CASES)
def test_a_rule_gives_the_documented_shape(case):
    model = tflite_operators.build(case)
    results = outputs(sized(tflite_operators.forget_results(model).build()))
    assert [(t.shape, t.dtype, t.exact) for t in results] == [(v.shape, v.dtype, True) for v in model.main.outputs]


@pytest.mark.parametrize("seed", range(10))
def test_branches_and_loops_are_sized(seed):
    model = random_model(seed, "int8")
    results = outputs(sized(tflite_operators.forget_results(model).build()))
    assert [tensor.shape for tensor in results] == [value.shape for value in model.main.outputs]


def test_an_open_batch_is_one_until_it_is_given():
    assert [tensor.shape for tensor in outputs(sized(detector()))] == [(1, 180, 4), (1, 180, 2)]
    assert outputs(sized(detector(), shapes={"in0": (5, 96, 96, 3)}))[0].shape == (5, 180, 4)


def test_any_other_open_dimension_must_be_given():
    model = ModelBuilder()
    model.main.outputs.append(model.main.conv(model.main.input((1, 1, 1, 3), shape_signature=(1, -1, -1, 3)), 8))
    with pytest.raises(OpenInputsError):
        sized(model.build())
    assert outputs(sized(model.build(), shapes={"t0": (1, 5, 7, 3)}))[0].shape == (1, 5, 7, 8)


def test_repeated_and_empty_names_become_unique():
    model = ModelBuilder()
    x = model.main.input((4,), name="a")
    for name in ("a", "", None, "a_1"):
        x = model.main.op("RELU", [x], model.main.like(x, name=name))
    model.main.outputs.append(x)
    assert list(sized(model.build()).main.tensors) == ["a", "a_1_", "tensor_2", "tensor_3", "a_1"]


def test_quantisation_and_packed_weights():
    model = ModelBuilder()
    g = model.main
    weights = g.tensor((2, 3), "int4", [0.5, 0.25], buffer=model.buffer(bytes([0x21, 0xF7, 0x08])), name="w")
    g.outputs.append(g.op("FULLY_CONNECTED", [g.input((1, 3)), weights, None], g.tensor((1, 2), "int8", 2.0, 7)))
    result = sized(model.build())
    tensor = result.main.tensors["w"]
    assert (tensor.nbytes, tensor.quantization.scales) == (3, (0.5, 0.25))
    assert tensor.data.array().tolist() == [[1, 2, 7], [-1, -8, 0]]
    assert outputs(result)[0].quantization.zero_points == (7,)


def test_variables_are_state_and_keep_their_order():
    model = ModelBuilder()
    g = model.main
    x = g.input((2, 3))
    first, second = (g.op("VAR_HANDLE", [], g.tensor((), "resource"), shared_name="v") for _ in range(2))
    g.op("ASSIGN_VARIABLE", [first, x])
    g.outputs.append(g.op("READ_VARIABLE", [second], g.like(x)))
    main = sized(tflite_operators.forget_results(model).build()).main
    assert [main.tensors[f"t{handle.index}"].role for handle in (first, second)] == [Role.STATE] * 2
    assert main.ops[3].after == (main.ops[2].name,)
    assert main.tensors[main.outputs[0]].shape == (2, 3)


def test_unpacked_weights_are_read_before_the_next_are_unpacked():
    model = ModelBuilder()
    g = model.main
    x = g.input((4,))
    for _ in range(2):
        g.outputs.append(g.elementwise("ADD", x, g.op("TFLM_DECODE", [g.constant([0])], g.like(x), custom=b"")))
    assert sized(model.build()).main.ops[2].after == ("ADD_1",)


def test_weights_that_kernels_unpack_are_mentioned():
    model = tflite_operators.build("CONV_2D")
    model.metadata["COMPRESSION_METADATA"] = b"1"
    assert "compressed weights" in sized(model.build()).assumptions[0]


def vendor_model(builtin, options=b""):
    model = ModelBuilder()
    g = model.main
    halves = g.split(g.input((1, 4, 4, 8), name="x"), 2, axis=3)
    g.outputs.append(g.op(builtin, halves, g.tensor((1, 2, 4, 4, 16), "int8", name="y"), custom=options))
    return model.build()


def test_a_custom_operator_has_its_stored_shape_until_that_is_stale():
    data = vendor_model("Mine", bytes(flexbuffers.Dumps({"taps": [1, 2], "mode": "fast"})))
    model = sized(data)
    assert model.main.ops[1].attrs["vendor"] == {"taps": (1, 2), "mode": "fast"}
    assert outputs(model)[0].nbytes == 512
    (stale,) = outputs(sized(data, shapes={"x": (1, 8, 8, 8)}))
    assert stale.nbytes is None
    assert "Mine" in stale.note


def test_trans_layout_after_slice_forms_a_group():
    group = find_groups(sized(vendor_model("TransLayoutAfterSlice")))[0]
    assert (group.kind, group.name, group.nbytes) == ("trans_layout_after_slice", "y", 512)
    assert [member.tensor.nbytes for member in group.members] == [64, 64]


def test_a_signature_chooses_the_graph():
    model = ModelBuilder()
    for key, graph in (("wide", model.main), ("tall", model.graph("other"))):
        graph.outputs.append(graph.elementwise("RELU", graph.input((len(model.signatures) + 1, 9))))
        model.signatures[key] = graph
    assert outputs(sized(model.build(), "tall"))[0].shape == (2, 9)
    with pytest.raises(UsageError, match="did you mean tall"):
        sized(model.build(), "tal")


def test_options_of_another_type_are_ignored(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(schema.OPTIONS_TYPES, "MEAN", schema.OPTIONS_TYPES["ADD"])
        data = tflite_operators.build("MEAN kept").build()
    assert outputs(sized(data))[0].shape == (2, 6, 8)


def test_weights_after_the_flatbuffer():
    model = ModelBuilder()
    model.buffers.append({"offset": 4096, "size": 8})
    g = model.main
    g.outputs.append(g.op("RESHAPE", [g.input((6,)), g.tensor((2,), "int32", buffer=1)], g.tensor((), "int8")))
    data = model.build().ljust(4096, b"\0") + struct.pack("<2i", 3, 2)
    assert outputs(sized(data))[0].shape == (3, 2)
    with pytest.raises(ModelError, match="cut off"):
        sized(data[:-1])


def test_every_truncation_is_one_error(tmp_path):
    data, path = tflite_operators.build("CONV_2D").build(), tmp_path / "cut.tflite"
    for length in range(0, len(data) - 16, 7):
        path.write_bytes(data[:length])
        with pytest.raises(ModelError):
            infer(read(path))


def test_damage_raises_only_our_errors(tmp_path):
    rng, path, refused = random.Random(0), tmp_path / "damaged.tflite", 0
    files = [random_model(seed, "int8", layers=4).build() for seed in range(6)]
    for _ in range(300):
        data = bytearray(rng.choice(files))
        data[rng.randrange(8, len(data), 4)] = rng.choice((0, 1, 4, 127, 255))
        path.write_bytes(data)
        try:
            exported(infer(read(path)))
        except GroupInfoError:
            refused += 1
    assert 30 < refused < 270


def test_many_tables_on_one_long_vector_are_refused_quickly(tmp_path):
    model = ModelBuilder()
    model.main.input((1,), scale=np.ones(100_000))
    for _ in range(5000):
        model.main.tensor((1,), "float32")
    data = bytearray(model.build())
    subgraph = Buffer(data).root().read(schema.MODEL)["subgraphs"][0]
    start = subgraph.buffer.follow(subgraph.position + subgraph.slots()[0]) + 4
    heavy = subgraph.buffer.follow(start)
    struct.pack_into("<5001I", data, start, *(heavy - at for at in range(start, start + 4 * 5001, 4)))
    (tmp_path / "bomb.tflite").write_bytes(data)
    script = "import sys, groupinfo.readers as r\ntry: r.read(sys.argv[1])\nexcept Exception as error: print(error)"
    assert "far more data than it holds" in run_capped("-c", script, tmp_path / "bomb.tflite", seconds=10)


def test_damaged_custom_options_are_no_map():
    rng, whole = random.Random(0), bytes(flexbuffers.Dumps({"a": [1.5, 2], "b": "text", "c": 70000, "d": True}))
    assert flexbuffer.read_map(whole) == {"a": (1.5, 2), "b": "text", "c": 70000, "d": 1}
    found = set()
    for _ in range(2000):
        data = bytearray(whole)
        data[rng.randrange(len(data))] = rng.randrange(256)
        found.add(type(flexbuffer.read_map(bytes(data))))
    assert found == {dict, type(None)}
