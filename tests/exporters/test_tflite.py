import io
import struct
import zipfile

import pytest
from msgspec.structs import replace

from groupinfo.errors import ExportError
from groupinfo.graph import Role
from groupinfo.schemas import tflite as schema
from groupinfo.schemas.flatbuffer import Buffer
from sample_graphs.builders.tflite import ModelBuilder
from sample_graphs.recipes.tflite import detector
from tests.support.networks import Net
from tests.support.tflite_files import exported, sized, written
from tests.support.tflite_graphs import random_model


def metadata(data):
    root = Buffer(data).root().read(schema.MODEL)
    entries = (table.read(schema.METADATA) for table in root["metadata"])
    return [(entry["name"], bytes(root["buffers"][entry["buffer"]].read(schema.BUFFER)["data"])) for entry in entries]


def offsets(data):
    """For each subgraph, by tensor name."""
    (raw,) = (raw for name, raw in metadata(data) if name == "OfflineMemoryAllocation")
    version, subgraphs, count, *numbers = struct.unpack(f"<{len(raw) // 4}i", raw)
    tables = [table.read(schema.SUBGRAPH)["tensors"] for table in Buffer(data).root().read(schema.MODEL)["subgraphs"]]
    assert (version, subgraphs, count, count) == (0, len(tables), len(numbers), sum(map(len, tables)))
    remaining = iter(numbers)
    return [{table.read(schema.TENSOR)["name"]: next(remaining) for table in tensors} for tensors in tables]


def chain():
    model = ModelBuilder()
    model.main.outputs.append(model.main.conv(model.main.conv(model.main.input((1, 6, 6, 4), name="x"), 8), 2))
    model.signatures["serve"] = model.main
    return model


def test_every_activation_has_its_offset_and_no_constant_has_one():
    model = sized(detector())
    data, plan = exported(model)
    expected = {name: -1 if t.constant else plan.places[name].offset for name, t in model.main.tensors.items()}
    assert offsets(data) == [expected]


def test_operators_are_written_in_the_order_of_the_plan():
    model = ModelBuilder()
    g = model.main
    x = g.input((1, 4, 4, 1))
    wide = [g.conv(x, 64, name=f"wide{index}") for index in range(2)]
    g.outputs += [g.conv(y, 1, name=f"narrow{index}") for index, y in enumerate(wide)]
    data, _ = exported(sized(model.build()))
    assert [op.outputs[0][:-1] for op in sized(data).main.ops] == ["wide", "narrow", "wide", "narrow"]
    kept, _ = exported(sized(model.build()), keep_order=True)
    assert [op.outputs[0][:-1] for op in sized(kept).main.ops] == ["wide", "wide", "narrow", "narrow"]


@pytest.mark.parametrize("seed", range(6))
def test_the_graph_is_unchanged(seed):
    before = sized(random_model(seed, "int8").build())
    after = sized(exported(before)[0])
    assert {(op.type, op.reads, op.outputs) for op in after.main.ops} == {
        (op.type, op.reads, op.outputs) for op in before.main.ops
    }
    assert after.main.tensors == before.main.tensors
    for name, tensor in before.main.tensors.items():
        if tensor.role is Role.CONSTANT and name not in before.main.producers():
            assert after.main.tensors[name].data.array().tobytes() == tensor.data.array().tobytes()


def test_metadata_and_signatures_are_kept_and_an_earlier_plan_is_not():
    model = chain()
    model.metadata |= {"min_runtime_version": b"1.5.0", "OfflineMemoryAllocation": bytes(12), "notes": b"mine"}
    data, _ = exported(sized(model.build()))
    assert metadata(data)[:2] == [("min_runtime_version", b"1.5.0"), ("notes", b"mine")]
    assert len(offsets(data)[0]) == 7
    assert sized(data, "serve").aliases == {"in0": "x", "out0": "t6"}


def test_exporting_again_changes_only_the_offsets():
    once, _ = exported(sized(detector()))
    assert "already carries" in sized(once).assumptions[0]
    assert exported(sized(once))[0] == once
    overlapped, plan = exported(sized(once), overlap=True)
    assert len(overlapped) == len(once)
    assert offsets(overlapped)[0]["stem"] == plan.places["stem"].offset


def test_an_appended_archive_is_found_where_it_says_it_is():
    stream = io.BytesIO(chain().build())
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
        archive.writestr("vocabulary.txt", "a\nb\n")
    data, _ = exported(sized(stream.getvalue()))
    assert zipfile.ZipFile(io.BytesIO(data)).read("vocabulary.txt") == b"a\nb\n"
    (directory,) = struct.unpack_from("<I", data, len(data) - 6)
    (first,) = struct.unpack_from("<I", data, directory + 42)
    assert (data[directory : directory + 4], data[first : first + 4]) == (b"PK\1\2", b"PK\3\4")


def test_contents_after_the_flatbuffer_are_still_found():
    model = ModelBuilder()
    g = model.main
    model.buffers.append({"offset": 4096, "size": 4})
    dead = g.elementwise("RELU", g.input((4,), name="x"))
    y = g.elementwise("ADD", g.inputs[0], g.tensor((4,), "int8", buffer=1, name="w"))
    g.outputs += dead, g.op("Mine", [y], g.like(y, name="z"), custom=b"")
    g.operators[-1] |= {"offset": 4100, "size": 3}
    source = model.build().ljust(4096, b"\0") + b"\1\2\3\4abc"
    for wanted in ((), ("z",)):  # Leaving an output out renumbers the tensors, so the operator is written anew.
        main = sized(exported(sized(source, outputs=wanted))[0]).main
        assert main.tensors["w"].data.array().tolist() == [1, 2, 3, 4]
        assert main.producers()["z"].attrs["vendor"] == {"custom_options": b"abc"}


def test_given_shapes_and_outputs_are_written():
    data, _ = exported(sized(detector(), shapes={"image": (2, 32, 32, 3)}, outputs=("stem",)))
    model = sized(data)
    assert [op.type for op in model.main.ops] == ["CONV_2D"]
    assert model.main.tensors["stem"].origin.shape == (2, 16, 16, 8)
    assert model.aliases == {"in0": "image", "stem": "stem"}


def test_tensors_that_nothing_touches_cost_no_room():
    model = chain()
    model.main.tensor((8,), "int8", name="small")
    model.main.tensor((9999,), "int8", name="large")
    other = model.graph("other")
    other.outputs.append(other.elementwise("RELU", other.input((8,))))
    data, _ = exported(sized(model.build()))
    main, idle = offsets(data)
    assert (main["small"], idle) == (0, {"t0": 0, "t1": 0})
    assert [tensor.shape for tensor in sized(data).main.origin.spare] == [(8,), (0,)]


def test_a_plan_with_an_unknown_size_is_refused():
    model = chain()
    g = model.main
    g.outputs.append(g.op("Mine", [g.inputs[0]], g.tensor((), "int8", has_rank=False), custom=b""))
    with pytest.raises(ExportError, match=r"not complete.*Mine"):
        exported(sized(model.build()))


def test_a_size_that_depends_on_the_data_is_refused():
    model = ModelBuilder()
    g = model.main
    g.outputs.append(g.op("WHERE", [g.input((5,), "bool")], g.tensor((1, 1), "int64")))
    with pytest.raises(ExportError, match="fixed shape"):
        exported(sized(model.build()))


def test_what_the_runtime_would_not_follow_is_refused():
    with pytest.raises(ExportError, match="--target tflm"):
        exported(sized(detector()), target="generic")
    net = Net()
    with pytest.raises(ExportError, match=r"read from a \.tflite"):
        exported(net.sized(net.op("relu", net.input("x", (4,)))), target="tflm")
    model = sized(detector())
    _, plan = exported(model)
    with pytest.raises(ExportError, match="not made for this model"):
        written(model, replace(plan, steps=plan.steps[1:]))


def test_a_model_that_vela_compiled_is_refused():
    model = ModelBuilder()
    g = model.main
    g.outputs.append(g.op("ethos-u", [g.input((4,))], g.tensor((4,), "int8"), custom=b""))
    with pytest.raises(ExportError, match="Vela"):
        exported(sized(model.build()))
