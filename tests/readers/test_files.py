"""Files as people bring them."""

import bz2
import gzip
import io
import lzma
import os
import pickle
import tarfile
import zipfile

import numpy as np
import pytest

from groupinfo.errors import ModelError, UsageError
from groupinfo.inference import infer
from groupinfo.readers import read
from groupinfo.readers.external import external_data
from groupinfo.schemas.tensorflow import messages
from tests.support import SAMPLES

FORMATS = {".pb": "graphdef", ".onnx": "onnx", ".tflite": "tflite", ".mindir": "mindir", ".ms": "ms"}

each_sample = pytest.mark.parametrize(
    "sample",
    sorted(path for path in SAMPLES.iterdir() if path.suffix in FORMATS),
    ids=lambda path: path.name,
)


def _refusal(path):
    with pytest.raises(ModelError) as refusal:
        infer(read(path))
    assert str(refusal.value).startswith(f"{path}: ")
    return str(refusal.value)


@each_sample
@pytest.mark.parametrize("name", ["MODEL.ONNX", "model.pb", "model.pbtxt", "model", "mon modèle 模型 (1).tflite.bin"])
def test_the_name_of_a_file_does_not_matter(sample, name, tmp_path):
    (tmp_path / name).write_bytes(sample.read_bytes())
    model = read(tmp_path / name)
    assert model.format == FORMATS[sample.suffix]
    assert [op.name for op in model.main.ops] == [op.name for op in read(sample).main.ops]


@each_sample
def test_a_mapped_file_reads_like_a_copied_one(sample, monkeypatch):
    def weights():
        tensors = infer(read(sample)).main.tensors.values()
        return {tensor.name: tensor.data.array().tobytes() for tensor in tensors if tensor.constant}

    copied = weights()
    monkeypatch.setattr("groupinfo.readers._MAPPED_BYTES", 0)
    assert weights() == copied != {}


@each_sample
@pytest.mark.parametrize("share", [0.001, 0.1, 0.5, 0.9, 0.99])
def test_a_download_that_was_cut_off_is_refused(sample, share, tmp_path):
    contents = sample.read_bytes()
    (tmp_path / sample.name).write_bytes(contents[: int(len(contents) * share)])
    assert "cut off" in _refusal(tmp_path / sample.name)


def _zip(*names):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name in names:
            archive.writestr(name, "{}")
    return stream.getvalue()


def _tar():
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("model.pb"))
    return stream.getvalue()


FOREIGN = [
    (b"", "the file is empty"),
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "git lfs pull"),
    (b"\n\n<!DOCTYPE html>\n<html lang='en'>", "an HTML page"),
    (b"\xef\xbb\xbf<HTML><body>Sign in", "an HTML page"),
    (b"<?xml version='1.0'?><Error>AccessDenied</Error>", "an XML file"),
    (b'{"error": "Not found"}', "a JSON file"),
    (b"\x89HDF\r\n\x1a\n" + bytes(64), "keras.models.load_model(FILE).export(FOLDER)"),
    (_zip("metadata.json", "config.json", "model.weights.h5"), "a Keras file; convert it"),
    (_zip("archive/data.pkl", "archive/version"), "a PyTorch file; convert the loaded model with torch.onnx.export"),
    (pickle.dumps({"weight": [1.0]}, protocol=2), "torch.onnx.export"),
    (b'\x10\0\0\0\0\0\0\0{"weight": {}}', "safetensors file, which holds weights but no graph"),
    (b'name: "LeNet"\r\nlayer {\r\n  name: "data"\r\n}', "a Caffe prototxt; convert"),
    (_zip("model.onnx"), "a zip archive; unpack"),
    (_tar(), "a tar archive; unpack"),
    (gzip.compress(b"model"), "a gzip archive; unpack"),
    (bz2.compress(b"model"), "archive; unpack"),
    (lzma.compress(b"model"), "archive; unpack"),
    (bytes(10_000), "all zeros"),
    (b"Entry not found", "no TensorFlow, ONNX, TFLite or MindSpore model"),
    (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "no TensorFlow, ONNX, TFLite or MindSpore model"),
]


@pytest.mark.parametrize(("contents", "message"), FOREIGN, ids=range(len(FOREIGN)))
def test_what_is_no_model_is_named(contents, message, tmp_path):
    (tmp_path / "model.pb").write_bytes(contents)
    assert message in _refusal(tmp_path / "model.pb")


@pytest.mark.parametrize("name", ["ET01", "ORTM_input", "1.5", "x" * 251 + "ustard", "entrée 输入"])
def test_a_nodes_name_is_not_taken_for_a_signature(name):
    graph = messages.GraphDef(node=[{"name": name, "op": "Placeholder"}])
    assert read(graph).main.inputs == (f"{name}:0",)


def test_a_folder_without_a_saved_model_points_to_the_models_in_it(tmp_path):
    assert _refusal(tmp_path).endswith("this folder holds no saved_model.pb")
    (tmp_path / "Net.ONNX").touch()
    assert f"did you mean {tmp_path / 'Net.ONNX'}?" in _refusal(tmp_path)


def test_what_is_no_regular_file_is_refused_without_waiting(tmp_path):
    assert "No such file" in _refusal(tmp_path / "missing.pb")
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in _refusal(tmp_path / "pipe")


def test_a_protobuf_past_2_gib_is_refused_unread(tmp_path):
    with (tmp_path / "model.onnx").open("wb") as stream:
        stream.write(b"\x08\x07")
        stream.truncate(2**31)
    assert "cannot pass 2 GiB" in _refusal(tmp_path / "model.onnx")


def test_an_object_that_is_no_message_is_refused():
    with pytest.raises(UsageError, match="got dict"):
        read({})


def test_a_mistyped_path_gets_the_nearest_model(tmp_path):
    for name in ("inception.pb", "incepton.txt", "other.onnx"):
        (tmp_path / name).touch()
    assert _refusal(tmp_path / "incepton.pb").endswith(f"did you mean {tmp_path / 'inception.pb'}?")
    assert _refusal(tmp_path / "nowhere" / "model.pb").endswith("No such file or directory")


def test_a_model_that_keeps_its_mapped_file_can_be_pickled(monkeypatch):
    monkeypatch.setattr("groupinfo.readers._MAPPED_BYTES", 0)
    path = SAMPLES / "detector_int8.tflite"
    assert pickle.loads(pickle.dumps(read(path))).origin == path.read_bytes()


def test_a_path_that_no_file_can_have_is_refused():
    with pytest.raises(UsageError, match="null character"):
        read("a\0b")


def test_an_onnx_graph_without_its_model_is_refused():
    graph = type("GraphProto", (), {"SerializeToString": lambda _: b""})()
    with pytest.raises(UsageError, match="give the ModelProto"):
        read(graph)


@pytest.fixture
def external(tmp_path):
    """Reads external data for a model in a folder of its own, with a file beside it and one outside."""
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "weights").write_bytes(b"abcdef")
    (tmp_path / "outside").write_bytes(b"abcdef")
    (folder / "link").symlink_to(tmp_path / "outside")

    def load(location, offset=0, length=None):
        data = external_data(folder / "net.onnx", location, offset, length, lambda raw: np.frombuffer(raw, np.uint8))
        return data.array().tobytes()

    return load


def test_external_data_is_read_from_beside_the_model(external):
    assert (external("weights", 1, 2), external("./weights", 4)) == (b"bc", b"ef")


@pytest.mark.parametrize("location", ["../outside", "{}/outside", "link"])
def test_external_data_stays_inside_the_models_folder(external, location, tmp_path):
    with pytest.raises(ModelError, match="outside the model's folder"):
        external(location.format(tmp_path))


@pytest.mark.parametrize(
    ("place", "message"),
    [(["absent"], "No such file"), (["."], "not a regular file"), (["weights", 2, 2**62], "the file has 6 bytes")],
)
def test_external_data_that_is_not_there_is_refused(external, place, message):
    with pytest.raises(ModelError, match=message):
        external(*place)
