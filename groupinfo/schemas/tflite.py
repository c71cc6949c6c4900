"""The tables of a .tflite file, and the records in which its reader tells its writer where things came from."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from groupinfo.graph import Tensor
from groupinfo.schemas.flatbuffer import Layout, Table, layout

IDENTIFIER = b"TFL3"
PLAN_METADATA = "OfflineMemoryAllocation"
COMPRESSION_METADATA = "COMPRESSION_METADATA"
"""Lists, by index, the weights that kernels unpack for themselves."""
DECODE = "TFLM_DECODE"
"""The custom operator that unpacks weights into ordinary tensors."""
STRIP_COPY, STRIP_HALO = "/strip_copy/", "/strip_halo/"
"""In the names of the slices that tiling does not want to be views. Names last, so its files plan as it meant them."""

MODEL = layout(
    "version:u32 codes:[table] subgraphs:[table] description:string buffers:[table] metadata_buffers:[i32] "
    "metadata:[table] signatures:[table] external_groups:[table] external_buffers:[table]"
)
CODE = layout("short_code:i8 custom:string version:i32=1 code:i32")
SUBGRAPH = layout("tensors:[table] inputs:[i32] outputs:[i32] operators:[table] name:string debug_index:i32=-1")
TENSOR = layout(
    "shape:[i32] type:i8 buffer:u32 name:string quantization:table is_variable:bool sparsity:table "
    "shape_signature:[i32] has_rank:bool variants:[table] external_buffer:u32"
)
QUANTIZATION = layout("_ _ scales:[f32] zero_points:[i64] _ _ axis:i32")
OPERATOR = layout(
    "code:u32 inputs:[i32] outputs:[i32] options_type:u8 options:table custom_options:bytes custom_format:i8 "
    "mutating:[bool] intermediates:[i32] offset:u64 size:u64 options_2_type:u8 options_2:table debug_index:i32=-1"
)
"""`offset` and `size` locate custom options that lie outside the flatbuffer, as in a buffer."""
BUFFER = layout("data:bytes offset:u64 size:u64")
"""An `offset` above 1 counts from the file's start, for contents that follow the flatbuffer."""
METADATA = layout("name:string buffer:u32")
SIGNATURE = layout("inputs:[table] outputs:[table] key:string _ subgraph:u32")
SIGNATURE_TENSOR = layout("name:string tensor:u32")

PADDINGS = ("same", "valid")
ACTIVATIONS = (None, "relu", "relu1", "relu6", "tanh", "sign_bit")

_DTYPES = """
    float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128 uint64 resource variant uint32
    uint16 int4 bfloat16 int2 uint4 float8_e4m3fn float8_e5m2
"""
DTYPES = dict(enumerate(_DTYPES.split()))
DTYPE_CODES = {dtype: code for code, dtype in DTYPES.items()}

_BUILTINS = """
    ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR
    FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION
    LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH
    CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER
    BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE
    BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM
    ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE
    EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR
    ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE
    RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND
    COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE
    NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL
    PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS HASHTABLE
    HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE
    BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1
    UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR
    RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE
    STABLEHLO_CLAMP STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE
    STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL
    STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER
    STABLEHLO_RSQRT STABLEHLO_SELECT STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE
    STABLEHLO_CONVERT STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA
    STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER STABLEHLO_TRANSPOSE
    DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT
    STABLEHLO_CASE
"""
BUILTINS = dict(enumerate(_BUILTINS.split()))
BUILTIN_CODES = {name: code for code, name in BUILTINS.items()}

_STRIDES = "padding:i8 stride_w:i32 stride_h:i32"
_DILATIONS = "dilation_w:i32=1 dilation_h:i32=1"
_OPTIONS = [
    (1, "CONV_2D", f"{_STRIDES} activation:i8 {_DILATIONS} bias_type:i8"),
    (2, "DEPTHWISE_CONV_2D", f"{_STRIDES} multiplier:i32 activation:i8 {_DILATIONS}"),
    (4, "LSH_PROJECTION", "projection:i8"),
    (5, "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D", f"{_STRIDES} kernel_w:i32 kernel_h:i32 activation:i8"),
    (6, "SVDF", "rank:i32 activation:i8"),
    (8, "FULLY_CONNECTED", "activation:i8 shuffled:i8 keep_dims:bool"),
    (9, "SOFTMAX", "beta:f32"),
    (10, "CONCATENATION", "axis:i32 activation:i8"),
    (11, "ADD", "activation:i8"),
    (12, "L2_NORMALIZATION", "activation:i8"),
    (13, "LOCAL_RESPONSE_NORMALIZATION", "radius:i32 bias:f32 alpha:f32 beta:f32"),
    (14, "LSTM", "_ _ _ basic:i8"),
    (15, "RESIZE_BILINEAR", "_ _ align_corners:bool half_pixel:bool"),
    (16, "CALL", "subgraph:u32"),
    (17, "RESHAPE", "shape:[i32]"),
    (19, "SPACE_TO_DEPTH", "block:i32"),
    (20, "EMBEDDING_LOOKUP_SPARSE", "combiner:i8"),
    (21, "MUL", "activation:i8"),
    (23, "GATHER", "axis:i32 batch_dims:i32"),
    (27, "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL", "keep_dims:bool"),
    (28, "SUB", "activation:i8"),
    (29, "DIV", "activation:i8"),
    (30, "SQUEEZE", "axes:[i32]"),
    (31, "UNIDIRECTIONAL_SEQUENCE_RNN", "time_major:bool"),
    (
        32,
        "STRIDED_SLICE",
        "begin_mask:i32 end_mask:i32 ellipsis_mask:i32 new_axis_mask:i32 shrink_axis_mask:i32 relative_end:bool",
    ),
    (35, "SPLIT", "count:i32"),
    (40, "ARG_MAX", "index_type:i8"),
    (49, "TRANSPOSE_CONV", f"{_STRIDES} activation:i8 bias_type:i8"),
    (55, "SHAPE", "index_type:i8"),
    (57, "ARG_MIN", "index_type:i8"),
    (58, "FAKE_QUANT", "min:f32 max:f32 bits:i32 narrow:bool"),
    (59, "PACK", "count:i32 axis:i32"),
    (61, "ONE_HOT", "axis:i32"),
    (64, "UNPACK", "count:i32 axis:i32"),
    (69, "BIDIRECTIONAL_SEQUENCE_LSTM", "_ _ _ merged:bool time_major:bool=1"),
    (70, "BIDIRECTIONAL_SEQUENCE_RNN", "time_major:bool _ merged:bool"),
    (71, "UNIDIRECTIONAL_SEQUENCE_LSTM", "activation:i8 _ _ time_major:bool"),
    (74, "RESIZE_NEAREST_NEIGHBOR", "align_corners:bool half_pixel:bool"),
    (75, "LEAKY_RELU", "alpha:f32"),
    (77, "MIRROR_PAD", "symmetric:i8"),
    (79, "SPLIT_V", "count:i32"),
    (80, "UNIQUE", "index_type:i8=2"),
    (87, "REVERSE_SEQUENCE", "axis:i32 batch_axis:i32"),
    (92, "IF", "then_subgraph:i32 else_subgraph:i32"),
    (93, "WHILE", "condition_subgraph:i32 body_subgraph:i32"),
    (94, "DEPTH_TO_SPACE", "block:i32"),
    (101, "BATCH_MATMUL", "transpose_a:bool transpose_b:bool"),
    (102, "CUMSUM", "exclusive:bool reverse:bool"),
    (103, "CALL_ONCE", "subgraph:i32"),
    (
        106,
        "CONV_3D CONV_3D_TRANSPOSE",
        f"padding:i8 stride_d:i32 stride_w:i32 stride_h:i32 activation:i8 dilation_d:i32=1 {_DILATIONS}",
    ),
    (111, "VAR_HANDLE", "container:string shared_name:string"),
    (115, "BUCKETIZE", "boundaries:[f32]"),
    (116, "GELU", "approximate:bool"),
    # These lie in an operator's second union of options, which is numbered anew.
    (1, "STABLEHLO_CONCATENATE", "axis:i64"),
    (15, "STABLEHLO_WHILE", "condition_subgraph:i32 body_subgraph:i32"),
    (20, "REDUCE_WINDOW", "function:i32"),
    (21, "STABLEHLO_COMPOSITE", "composite:string subgraph:i32"),
    (23, "STABLEHLO_CASE", "subgraphs:[i32]"),
]
OPTIONS: dict[str, Layout] = {name: layout(fields) for _, names, fields in _OPTIONS for name in names.split()}
OPTIONS_TYPES = {name: number for number, names, _ in _OPTIONS for name in names.split()}


def copied_operands(builtin: str, operands: Sequence[str], result: str) -> tuple[int, ...]:
    """The attribute `copies` of a SLICE or a CONCATENATION: the operands that are to share no bytes with its result."""
    if builtin == "SLICE":
        return (0,) if STRIP_COPY in result or STRIP_HALO in result else ()
    return tuple(position for position, name in enumerate(operands) if STRIP_HALO in name)


def builtin_code(code: dict[str, Any]) -> int:
    """The operator that a `CODE` table stands for. Old files have only the short field, which stops at 127."""
    return int(max(code["short_code"], code["code"]))


def options_field(builtin: str) -> str:
    return "options_2" if builtin.startswith("STABLEHLO") or builtin == "REDUCE_WINDOW" else "options"


def options_of(builtin: str, operator: dict[str, Any]) -> Table | None:
    """The table of an operator's options. Runtimes ignore one that is of another operator's type."""
    field = options_field(builtin)
    return operator[field] if operator[f"{field}_type"] == OPTIONS_TYPES.get(builtin) else None


class TensorOrigin(Struct, frozen=True):
    position: int
    """Of its table in the file."""
    index: int
    name: str
    dtype: str | None
    shape: tuple[int, ...]
    """As stored, which is what TFLite Micro goes by."""


class OperatorOrigin(Struct, frozen=True):
    position: int
    """Of its table in the file."""
    operands: tuple[int | str, ...]
    """What each of the file's operands became: an index into the inputs, or the name of a parameter."""


class SubgraphOrigin(Struct, frozen=True):
    index: int
    spare: tuple[Tensor, ...]
    """The tensors that are no operand or result, such as those that only carry an LSTM's inner scales."""
