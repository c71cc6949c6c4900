"""The wire layout of a MindSpore Lite `.ms` file, a FlatBuffer whose root is a MetaGraph."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from groupinfo.schemas.flatbuffer import layout

IDENTIFIER = b"MSL2"

META_GRAPH = layout(
    "name:string version:string fmkType:i32 inputIndex:[u32] outputIndex:[u32] mempoolSize:u32 nodes:[table] "
    "allTensors:[table] subGraph:[table] obfuscate:bool"
)
SUBGRAPH = layout("name:string inputIndices:[u32] outputIndices:[u32] nodeIndices:[u32] tensorIndices:[u32]")
NODE = layout("name:string _ primitive:table inputIndex:[u32] outputIndex:[u32] quantType:i32 deviceType:i32=-1")
PRIMITIVE = layout("value_type:u8 value:table")
TENSOR = layout(
    "nodeType:i32 dataType:i32 dims:[i32] format:i32 refCount:i32 offset:i32 data:bytes quantParams:[table] "
    "quantClusters:[f32] name:string enableHuffmanCode:bool weightQuantCompressType:i32 externalData:[table]"
)
QUANT_PARAM = layout(
    "scale:f64=1 zeroPoint:i32 min:f64 max:f64 narrowRange:bool=1 numBits:i32=8 inited:bool varCorr:f32=1 "
    "meanCorr:f32 dstDtype:i32=32 roundType:i32=1 multiplier:i32=1"
)
EXTERNAL_DATA = layout("checkSum:string location:string offset:i64 length:i64=-1")
MATRIX = layout("data:[table]")
MATRIX_ROW = layout("data:[i64]")
ATTRIBUTE = layout("name:string data:bytes")

# fmt: off
TYPE_IDS = {
    "string": 12, "variant": 17, "bool": 30, "int8": 32, "int16": 33, "int32": 34, "int64": 35, "uint8": 37,
    "uint16": 38, "uint32": 39, "uint64": 40, "float16": 42, "float32": 43, "float64": 44,
}
# fmt: on
DTYPES = {number: dtype for dtype, number in TYPE_IDS.items()} | {31: "int32", 36: "uint32", 41: "float32"}

CONSTANT_TENSOR, COMPUTED_TENSOR = 0, 2
"""Values of `Tensor.nodeType`."""
NHWC = 1
"""The value of `format` that the runtime's kernels want."""
FULLY_QUANTIZED = 5
"""A value of `CNode.quantType`."""
FRAMEWORKS = {"graphdef": 0, "onnx": 2, "mindir": 3, "ms": 3, "tflite": 4}
"""`MetaGraph.fmkType`, by the format that a model came from."""


class Primitive(NamedTuple):
    """A node's operator: a matrix field is a tuple of rows, and a list of attributes a mapping to bytes."""

    name: str
    fields: Mapping[str, Any]


class Corrections(NamedTuple):
    """What weight-only quantisation adds to each channel after scaling it."""

    means: tuple[float, ...]
