"""Recognising a format by content, from a few bytes and without parsing the file."""

import re
from collections.abc import Iterator
from contextlib import suppress

from google.protobuf.message import DecodeError

from groupinfo.errors import ModelError
from groupinfo.schemas import FileBytes
from groupinfo.schemas.wire import DELIMITED, VARINT, varint

_HEAD_BYTES = 4096
_PROTOBUF_BYTES = 2**31 - 1

_FLATBUFFERS = {b"TFL3": "tflite", b"MSL2": "ms"}

_FROM_KERAS = "; convert it with keras.models.load_model(FILE).export(FOLDER), and give that folder"
_FROM_PYTORCH = "; convert the loaded model with torch.onnx.export(model, example_inputs, 'model.onnx')"
_WEIGHTS_ONLY = ", which holds weights but no graph; export the model itself, for example to ONNX"
_FROM_SOURCE = "; give the model that it was converted from"
_UNPACK = "; unpack it first"
_TEXT = rb"[^\x00-\x08\x0e-\x1f]*?"

_FOREIGN = {
    rb"version https://git-lfs": "a Git LFS pointer, not the model itself; fetch that with `git lfs pull`",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|!--)": "an HTML page; download the file that it links to",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|net )": "an XML file, perhaps an OpenVINO model or a server's error page",
    rb"\x89HDF": f"an HDF5 file, as Keras writes{_FROM_KERAS}",
    rb"PK\x03\x04.{26}(metadata\.json|config\.json|model\.weights)": f"a Keras file{_FROM_KERAS}",
    rb"PK\x03\x04.{26}[^\x00]*?/(data\.pkl|data/|\.data/|code/|version)": f"a PyTorch file{_FROM_PYTORCH}",
    rb"\x80[\x02-\x05]": f"a Python pickle, as PyTorch writes{_FROM_PYTORCH}",
    rb'.{4}\x00{4}\{\s*"': f"a safetensors file{_WEIGHTS_ONLY}",
    rb"GGUF": f"a GGUF file{_WEIGHTS_ONLY}",
    rb"\x93NUMPY": f"a numpy array{_WEIGHTS_ONLY}",
    rb"model_checkpoint_path:|\x00\x00[\x02-\x10]\x08.{1,8}\x1a\x02\x08\x01": (
        "part of a TensorFlow checkpoint, which holds weights but no graph; give its .meta file or a SavedModel"
    ),
    rb'\s*\{.*"(modelTopology|weightsManifest|convertedBy)"': f"a TensorFlow.js model{_FROM_SOURCE}",
    rb'\s*\{\s*"[ -~]*"\s*:': "a JSON file, not a model",
    rb"..\x00\x00ORTM": "a model in ONNX Runtime's own format; give the .onnx file that it was converted from",
    rb"..\x00\x00MSL1": "a MindSpore Lite model in the first, obsolete schema; convert its source again",
    rb"..\x00\x00ET\d\d": f"an ExecuTorch program{_FROM_PYTORCH}",
    rb"(%s\n)?\s*layers?\s*:?\s*\{" % _TEXT: "a Caffe prototxt; convert the model to ONNX first",
    rb"(\n[\x00-\x7f][ -~]*)?\xa2\x06": "a Caffe model; convert it to ONNX first",
    rb"\s*(<\s*)?ir_version\s*:": "an ONNX model as text; save it with onnx.save(onnx.load(FILE), 'model.onnx')",
    rb"PK\x03\x04": f"a zip archive{_UNPACK}",
    rb"\x1f\x8b": f"a gzip archive{_UNPACK}",
    rb".{257}ustar[\x00 ]": f"a tar archive{_UNPACK}",
    rb"\xfd7zXZ": f"an xz archive{_UNPACK}",
    rb"BZh[1-9]|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!": f"a compressed archive{_UNPACK}",
    rb"\x00+\Z": "all zeros at its start, as after a download that failed",
}
"""What a file is, by the pattern at its start. The first match wins."""

_ONNX_AND_MINDIR_FIELDS = {
    *((number, VARINT) for number in (1, 5, 10, 13)),
    *((number, DELIMITED) for number in (*range(1, 15), *range(20, 32))),
}
_MOST_FIELDS = 65536
_FIRST_CORE_ML_MODEL_FIELD = 200


def format_of(data: FileBytes) -> str:
    """The reader for a file. One that people mistake for a model is refused, with what it is and what to do."""
    if flatbuffer := _FLATBUFFERS.get(data[4:8]):
        return flatbuffer
    for pattern, what in _FOREIGN.items():
        if re.match(pattern, data[:_HEAD_BYTES], re.DOTALL):
            raise ModelError(f"this is {what}")
    if len(data) > _PROTOBUF_BYTES:
        raise ModelError(
            f"the file has {len(data):,} bytes, and a protobuf model cannot pass 2 GiB; "
            "export it with its weights in separate files"
        )
    return _protobuf_format(data)


def _protobuf_format(data: FileBytes) -> str:
    """ONNX and MindIR keep their graph in field 7, and their version in field 1: as a number, and as text.

    What is neither goes to the TensorFlow reader, which tells its own several messages apart.
    """
    seen: set[tuple[int, int]] = set()
    for _, (number, wire_type, start) in zip(range(_MOST_FIELDS), _top_level_fields(memoryview(data))):
        if (number, wire_type) == (1, DELIMITED):
            return "mindir" if re.match(rb"[\x01-\x10]\d+(\.\d+)+", data[start : start + 16]) else "graphdef"
        if number >= _FIRST_CORE_ML_MODEL_FIELD and seen == {(1, VARINT), (2, DELIMITED)}:
            raise ModelError(f"this is a Core ML model{_FROM_SOURCE}")
        if (number, wire_type) not in _ONNX_AND_MINDIR_FIELDS:
            break
        seen.add((number, wire_type))
        if {(1, VARINT), (7, DELIMITED)} <= seen:
            break
    return "onnx" if (7, DELIMITED) in seen else "graphdef"


def _top_level_fields(data: memoryview) -> Iterator[tuple[int, int, int]]:
    """Number, wire type and the position after the tag. Only right while the fields are varints or have a length."""
    position = 0
    with suppress(IndexError, DecodeError):  # The data has ended, or is no message.
        while True:
            tag, position = varint(data, position)
            yield tag >> 3, tag & 7, position
            value, position = varint(data, position)
            if tag & 7 == DELIMITED:
                position += value
