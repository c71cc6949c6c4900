"""Reading an ONNX model. The `onnx` package is not needed, and external weights are not opened."""

from groupinfo.errors import ModelError
from groupinfo.graph import Model
from groupinfo.readers.onnx.networks import Networks
from groupinfo.readers.source import Source
from groupinfo.schemas.hollow import parse_hollow
from groupinfo.schemas.onnx import BULKY_FIELDS, messages


def read(source: Source) -> Model:
    model = parse_hollow(messages.Model, source.data, BULKY_FIELDS)
    if not model.HasField("graph"):
        raise ModelError("this ONNX file has no graph; it may be cut short")
    if not model.opset_import:
        raise ModelError("this ONNX file names no operator set; it may be cut short")
    networks = Networks(model, source)
    return Model("onnx", networks.main(), networks.functions)
