"""A one-operator .tflite model for each builtin, with the shapes that its documentation gives.

The tests against the real runtimes confirm those shapes; the others hold the reader to them.
"""

import numpy as np
from flatbuffers import flexbuffers

from groupinfo.schemas.tflite import DTYPE_CODES
from sample_graphs.builders.tflite import ModelBuilder

IMAGE = (2, 6, 8, 4)
INT32 = DTYPE_CODES["int32"]
CASES = {}
"""From a name to a function of a graph and its input, which adds the operator and returns its results."""


def case(name, shape=IMAGE):
    def register(add):
        CASES[name] = (shape, add)

    return register


def usual_type(name):
    special = {
        "bool": ("LOGICAL", "REDUCE_ALL", "REDUCE_ANY"),
        "int32": ("BITWISE", "RIGHT_SHIFT", "STABLEHLO_AND"),
        "complex64": ("REAL", "IMAG", "COMPLEX"),
    }
    usual = "int8" if name.endswith(("int4", "DEQUANTIZE")) else "float32"
    return next((dtype for dtype, starts in special.items() if name.startswith(starts)), usual)


def build(name, dtype=None):
    model = ModelBuilder()
    shape, add = CASES[name]
    results = add(model.main, model.main.input(shape, dtype or usual_type(name)))
    model.main.outputs += results if isinstance(results, list) else [results]
    return model


def forget_results(model):
    """Take the results' shapes out of the file, so that only a rule can give them."""
    for value in set(model.main.outputs) - set(model.main.inputs):
        model.main.tensors[value.index] |= {"shape": None, "has_rank": False}
    return model


def plain(name, shape, *constants, of=IMAGE, dtype=None, **options):
    """An operator on one operand and some int32 constants. A word after its name tells variants apart."""

    @case(name, of)
    def add(g, x):
        result = g.tensor(shape or x.shape, dtype) if dtype else g.like(x, shape)
        return g.op(name.split()[0], [x, *map(g.constant, constants)], result, **options)


def squashing(builtin, scale, zero_point, int16_scale=2**-15, **options):
    """An operator whose result has a prescribed quantisation."""

    @case(builtin)
    def add(g, x):
        quantization = {"int8": (scale, zero_point), "int16": (int16_scale, 0)}.get(x.dtype, ())
        return g.op(builtin, [x], g.tensor(x.shape, x.dtype, *quantization), **options)


def binary(builtin, dtype=None):
    variants = (("", None), (" broadcast", (4,)), (" columns", (6, 1, 1)))
    for variant, other in variants[:1] if builtin.startswith(("ATAN2", "STABLEHLO")) else variants:

        @case(builtin + variant)
        def add(g, x, other=other):
            y = g.input(other or x.shape, x.dtype)
            return g.op(builtin, [x, y], g.tensor(x.shape, dtype) if dtype else g.like(x))


UNARY = """
    ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOG LOGICAL_NOT NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND RSQRT SIGN
    SIN SQRT SQUARE ZEROS_LIKE
"""
BINARY = """
    ADD ATAN2 BITWISE_XOR DIV FLOOR_DIV FLOOR_MOD LOGICAL_AND LOGICAL_OR MAXIMUM MINIMUM MUL POW PRELU RIGHT_SHIFT
    SQUARED_DIFFERENCE SUB STABLEHLO_ADD STABLEHLO_AND STABLEHLO_MAXIMUM STABLEHLO_MINIMUM STABLEHLO_MULTIPLY
"""
for builtin in UNARY.split():
    plain(builtin, None)
for builtin in BINARY.split():
    binary(builtin)
for builtin in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
    binary(builtin, "bool")
for builtin in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "REDUCE_ALL", "REDUCE_ANY"):
    plain(builtin, (2, 4), [1, 2])
    plain(f"{builtin} kept", (2, 6, 8, 1), [-1], keep_dims=True)
squashing("LOGISTIC", 1 / 256, -128)
squashing("TANH", 1 / 128, 0)
squashing("SOFTMAX", 1 / 256, -128, beta=1.0)
squashing("LOG_SOFTMAX", 1 / 16, 127)
squashing("L2_NORMALIZATION", 1 / 128, 0)

plain("LEAKY_RELU", None, alpha=0.1)
plain("LOCAL_RESPONSE_NORMALIZATION", None, radius=1, bias=1.0, alpha=1.0, beta=0.5)
plain("QUANTIZE", None, dtype="int8")
plain("QUANTIZE wide", None, dtype="int16")
plain("DEQUANTIZE", None, dtype="float32")
plain("CAST", None, dtype="int32")
plain("CAST real", None, dtype="float32")
plain("ARG_MAX", (2, 6, 4), 2, dtype="int32", index_type=INT32)
plain("ARG_MIN", (2, 6, 8), -1, dtype="int32", index_type=INT32)
plain("SHAPE", (4,), dtype="int32", index_type=INT32)
plain("RESHAPE", (2, 192), [2, -1])
plain("SQUEEZE", (6, 4), of=(1, 6, 1, 4))
plain("SQUEEZE listed", (6, 1, 4), of=(1, 6, 1, 4), axes=[0])
plain("EXPAND_DIMS", (2, 6, 8, 1, 4), -2)
plain("TRANSPOSE", (2, 4, 6, 8), [0, 3, 1, 2])
plain("REVERSE_V2", None, [1])
plain("CUMSUM", None, 2, exclusive=True)
plain("TILE", (2, 12, 8, 12), [1, 2, 1, 3])
plain("BROADCAST_TO", (3, 6, 4), [3, 6, 4], of=(6, 1))
plain("SLICE", (1, 3, 8, 2), [1, 2, 0, 1], [1, 3, -1, 2])
plain("STRIDED_SLICE", (3, 8, 2), [1, 0, 0, 3], [2, 6, 0, 0], [1, 2, 1, -2], shrink_axis_mask=1, end_mask=4)
plain("PAD", (2, 9, 9, 4), [[0, 0], [1, 2], [0, 1], [0, 0]])
plain("MIRROR_PAD", (2, 9, 9, 4), [[0, 0], [1, 2], [0, 1], [0, 0]], symmetric=1)
plain("GATHER", (2, 3, 8, 4), [5, 0, 2], axis=1)
plain("GATHER batched", (2, 6, 3, 4), [[5, 0, 2], [1, 1, 7]], axis=2, batch_dims=1)
plain("GATHER_ND", (3, 8, 4), [[0, 1], [1, 5], [0, 0]])
plain("RESIZE_BILINEAR", (2, 9, 5, 4), [9, 5], half_pixel=True)
plain("RESIZE_NEAREST_NEIGHBOR", (2, 12, 16, 4), [12, 16])
plain("DEPTH_TO_SPACE", (2, 12, 16, 1), block=2)
plain("SPACE_TO_DEPTH", (2, 3, 4, 16), block=2)
plain("SPACE_TO_BATCH_ND", (8, 3, 4, 4), [2, 2], [[0, 0], [0, 0]])
plain("SPACE_TO_BATCH_ND padded", (8, 4, 4, 4), [2, 2], [[1, 1], [0, 0]])
plain("BATCH_TO_SPACE_ND", (1, 11, 8, 4), [2, 1], [[1, 0], [0, 0]])
plain("MATRIX_DIAG", (2, 6, 8, 4, 4))
plain("SEGMENT_SUM", (3, 4), [0, 0, 1, 2, 2], of=(5, 4))
for how in ("MAX", "MIN", "PROD", "SUM"):
    plain(f"UNSORTED_SEGMENT_{how}", (7, 4), [3, 0, 2, 2, 1], 7, of=(5, 4))
for builtin in ("REAL", "IMAG", "COMPLEX_ABS"):
    plain(builtin, None, dtype="float32")
for builtin in ("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"):
    case(builtin)(lambda g, x, builtin=builtin: g.op(builtin, [g.constant([3, 5])], g.like(x, (3, 5))))
plain("FAKE_QUANT", None, min=-1.0, max=1.0, bits=8)
plain("BUCKETIZE", None, dtype="int32", boundaries=[0.0, 1.0])
plain("REVERSE_SEQUENCE", None, [3, 6], axis=1)
plain("RFFT2D", (2, 6, 4, 5), [4, 8], dtype="complex64")
plain("MULTINOMIAL", (2, 9), 9, of=(2, 5), dtype="int32")

case("CONV_2D")(lambda g, x: g.conv(x, 10, 3))
case("CONV_2D strided")(lambda g, x: g.conv(x, 3, 3, stride=2, padding="valid"))
case("CONV_2D dilated")(lambda g, x: g.conv(x, 7, 3, dilation=2))
case("CONV_2D pointwise")(lambda g, x: g.conv(x, 33))
case("DEPTHWISE_CONV_2D")(lambda g, x: g.depthwise(x))
case("DEPTHWISE_CONV_2D multiplied")(lambda g, x: g.depthwise(x, multiplier=3, stride=2))
case("MAX_POOL_2D")(lambda g, x: g.pool(x, kernel=3))
case("AVERAGE_POOL_2D")(lambda g, x: g.pool(x, "AVERAGE_POOL_2D", 3, stride=2))
case("L2_POOL_2D")(lambda g, x: g.pool(x, "L2_POOL_2D", stride=2, padding="valid"))
case("FULLY_CONNECTED")(lambda g, x: g.dense(x, 9))
case("CONCATENATION")(lambda g, x: g.concat([x, g.input(x.shape, x.dtype), x]))
case("SPLIT")(lambda g, x: g.split(x, 2, 1))
case("ADD_N")(lambda g, x: g.elementwise("ADD_N", x, *(g.input(x.shape, x.dtype) for _ in range(4))))
case("SELECT_V2")(lambda g, x: g.op("SELECT_V2", [g.input((8, 1), "bool"), x, g.input(x.shape, x.dtype)], g.like(x)))
case("SELECT")(lambda g, x: g.op("SELECT", [g.input((2,), "bool"), x, g.input(x.shape, x.dtype)], g.like(x)))
case("PACK")(lambda g, x: g.op("PACK", [x, x, x], g.like(x, (2, 3, 6, 8, 4)), count=3, axis=1))
case("FILL", ())(lambda g, x: g.op("FILL", [g.constant([3, 5]), x], g.like(x, (3, 5))))
case("RANGE")(lambda g, x: g.op("RANGE", [*map(g.constant, (2, 12, 3))], g.tensor((4,), "int32")))
case("EMBEDDING_LOOKUP", (6, 4))(lambda g, x: g.op("EMBEDDING_LOOKUP", [g.constant([1, 4, 2]), x], g.like(x, (3, 4))))
case("RESHAPE options")(lambda g, x: g.op("RESHAPE", [x], g.like(x, (48, 8)), shape=[48, 8]))
case("RANK")(lambda g, x: g.op("RANK", [x], g.tensor((), "int32")))
plain("BITCAST", (*IMAGE, 4), dtype="uint8")


def several(g, builtin, inputs, results, **options):
    g.op(builtin, inputs, *results, **options)
    return results


@case("SPLIT_V")
def _(g, x):
    parts = [g.like(x, (2, 6, size, 4)) for size in (1, 5, 2)]
    return several(g, "SPLIT_V", [x, g.constant([1, -1, 2]), g.constant(2)], parts, count=3)


@case("UNPACK")
def _(g, x):
    return several(g, "UNPACK", [x], [g.like(x, x.shape[1:]) for _ in range(2)], count=2)


@case("TOPK_V2")
def _(g, x):
    return several(g, "TOPK_V2", [x, g.constant(3)], [g.like(x, (2, 6, 8, 3)), g.tensor((2, 6, 8, 3), "int32")])


@case("PADV2")
def _(g, x):
    operands = [x, g.constant([[0, 0], [1, 1], [2, 0], [0, 1]]), g.constant([1], x.dtype)]
    return g.op("PADV2", operands, g.like(x, (2, 8, 10, 5)))


@case("BROADCAST_ARGS")
def _(g, x):
    return g.op("BROADCAST_ARGS", [g.constant([3, 1]), g.constant([2, 1, 5])], g.tensor((3,), "int32"))


@case("ONE_HOT", ())
def _(g, x):
    operands = [g.constant([[1, 2, 0]]), g.constant(5), x, g.constant(0, x.dtype)]
    return g.op("ONE_HOT", operands, g.like(x, (1, 5, 3)), axis=1)


@case("SCATTER_ND", (2, 4))
def _(g, x):
    return g.op("SCATTER_ND", [g.constant([[1], [4]]), x, g.constant([6, 4])], g.like(x, (6, 4)))


@case("SPARSE_TO_DENSE", (2,))
def _(g, x):
    operands = [g.constant([[0, 1], [2, 2]]), g.constant([3, 4]), x, g.constant(0, x.dtype)]
    return g.op("SPARSE_TO_DENSE", operands, g.like(x, (3, 4)))


@case("DYNAMIC_UPDATE_SLICE")
def _(g, x):
    return g.op("DYNAMIC_UPDATE_SLICE", [x, g.input((1, 2, 8, 4), x.dtype), g.constant([1, 3, 0, 0])], g.like(x))


@case("FULLY_CONNECTED per_channel")
def _(g, x):
    return g.op("FULLY_CONNECTED", [x, *g.weights(x, (11, 4))], g.like(x, (2, 6, 8, 11)), keep_dims=True)


for builtin, filters, result, axis in (
    ("CONV_2D", (5, 3, 3, 4), (2, 6, 8, 5), 0),
    ("DEPTHWISE_CONV_2D", (1, 3, 3, 4), IMAGE, 3),
    ("FULLY_CONNECTED", (50, 4), (96, 50), 0),
):

    @case(f"{builtin} int4")
    def _(g, x, builtin=builtin, filters=filters, result=result, axis=axis):
        packed = g.model.buffer(g.model.rng.bytes(np.prod(filters) // 2))
        scales = [0.05] * (filters[axis] if len(filters) == 4 else 1)
        weights = g.tensor(filters, "int4", scales, buffer=packed, axis=axis)
        bias = g.constant([0] * filters[axis], scale=np.multiply(scales, x.scale or 1))
        return g.op(builtin, [x, weights, bias], g.like(x, result), stride_h=1, stride_w=1, multiplier=1)


@case("TRANSPOSE_CONV")
def _(g, x):
    weights, bias = g.weights(x, (5, 3, 3, 4))
    operands = [g.constant([2, 12, 16, 5]), weights, x, bias]
    return g.op("TRANSPOSE_CONV", operands, g.like(x, (2, 12, 16, 5)), stride_h=2, stride_w=2)


@case("TRANSPOSE_CONV narrow_bias")
def _(g, x):
    operands = [g.constant([2, 6, 8, 5]), g.weights(x, (5, 3, 3, 4))[0], x, g.constant(range(5), x.dtype)]
    return g.op("TRANSPOSE_CONV", operands, g.like(x, (2, 6, 8, 5)), stride_h=1, stride_w=1)


@case("CONV_2D grouped")
def _(g, x):
    return g.op("CONV_2D", [x, *g.weights(x, (6, 3, 3, 2))], g.like(x, (2, 6, 8, 6)), stride_h=1, stride_w=1)


@case("CONV_3D", (1, 5, 6, 8, 2))
def _(g, x):
    window = {"padding": 1, "stride_d": 1, "stride_h": 2, "stride_w": 3}
    return g.op("CONV_3D", [x, *g.weights(x, (2, 3, 2, 2, 7), axis=4)], g.like(x, (1, 4, 2, 3, 7)), **window)


@case("CONV_3D_TRANSPOSE", (1, 2, 3, 4, 2))
def _(g, x):
    operands = [g.constant([1, 4, 6, 8, 7]), g.weights(x, (2, 2, 2, 7, 2), axis=3)[0], x]
    return g.op("CONV_3D_TRANSPOSE", operands, g.like(x, (1, 4, 6, 8, 7)), stride_d=2, stride_h=2, stride_w=2)


for variant, flags, other, result in (
    ("", {}, (4, 5), (2, 6, 8, 5)),
    (" adjoint_a", {"transpose_a": True}, (6, 8, 3), (2, 6, 4, 3)),
    (" adjoint_b", {"transpose_b": True}, (2, 1, 3, 4), (2, 6, 8, 3)),
):

    @case(f"BATCH_MATMUL{variant}")
    def _(g, x, flags=flags, other=other, result=result):
        return g.op("BATCH_MATMUL", [x, g.input(other, x.dtype)], g.like(x, result), **flags)


def matrix(g, x, *shape):
    return g.weights(x, shape, per_channel=False)[0]


def lstm_operands(g, x, batch, cells):
    """The weights of one direction, and its two states."""
    biases = [g.weights(x, (cells, 1), per_channel=False)[1] for _ in range(4)]
    gates = [matrix(g, x, cells, width) for width in (x.shape[-1], cells) for _ in range(4)]
    cell = g.tensor((batch, cells), "int16", 2**-11, is_variable=True) if x.scale else None
    states = [g.like(x, (batch, cells), is_variable=True), cell or g.like(x, (batch, cells), is_variable=True)]
    return [*gates, None, None, None, *biases, None, None], states


for variant, batch in (("", 2), (" time_major", 5)):

    @case(f"UNIDIRECTIONAL_SEQUENCE_LSTM{variant}", (2, 5, 3))
    def _(g, x, batch=batch):
        weights, states = lstm_operands(g, x, batch, 20)
        inner = [g.like(x, (0,)).index for _ in range(5)] if x.scale else None
        options = {"activation": 4, "time_major": batch == 5, "intermediates": inner}
        return g.op(
            "UNIDIRECTIONAL_SEQUENCE_LSTM", [x, *weights, *states, *[None] * 4], g.like(x, (2, 5, 20)), **options
        )


@case("LSTM", (2, 3))
def _(g, x):
    weights, states = lstm_operands(g, x, 2, 7)
    return g.op("LSTM", [x, *weights, *states], g.like(x, (2, 7)))


@case("BIDIRECTIONAL_SEQUENCE_LSTM", (5, 2, 3))
def _(g, x):
    (forward, first), (backward, second) = lstm_operands(g, x, 2, 7), lstm_operands(g, x, 2, 7)
    operands = [x, *forward, *backward, *first, *second, *[None] * 9]
    return g.op("BIDIRECTIONAL_SEQUENCE_LSTM", operands, g.like(x, (5, 2, 14)), merged=True)


def rnn_operands(g, x, units):
    weights, bias = g.weights(x, (units, x.shape[-1]))
    return [weights, matrix(g, x, units, units), bias, g.like(x, (2, units), is_variable=True)]


case("RNN", (2, 3))(lambda g, x: g.op("RNN", [x, *rnn_operands(g, x, 7)], g.like(x, (2, 7))))


@case("UNIDIRECTIONAL_SEQUENCE_RNN", (2, 5, 3))
def _(g, x):
    return g.op("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *rnn_operands(g, x, 7)], g.like(x, (2, 5, 7)))


@case("BIDIRECTIONAL_SEQUENCE_RNN", (2, 5, 3))
def _(g, x):
    operands = [x, *rnn_operands(g, x, 7), *rnn_operands(g, x, 4), None, None, None]
    return several(g, "BIDIRECTIONAL_SEQUENCE_RNN", operands, [g.like(x, (2, 5, 7)), g.like(x, (2, 5, 4))])


@case("SVDF", (3, 5))
def _(g, x):
    wide = "int16" if x.scale else x.dtype
    time = g.constant(g.model.rng.integers(-9, 9, (24, 6)), wide)
    bias = g.constant(np.zeros(12), "int32", scale=2**-24) if x.scale else g.constant(np.zeros(12), x.dtype)
    operands = [x, matrix(g, x, 24, 5), time, bias, g.tensor((3, 24 * 6), wide, is_variable=True)]
    return g.op("SVDF", operands, g.like(x, (3, 12)), rank=2, activation=1)


@case("NON_MAX_SUPPRESSION_V5", (9, 4))
def _(g, x):
    operands = [x, g.input((9,), x.dtype), g.constant(4), *(g.constant(value, "float32") for value in (0.5, 0, 0))]
    results = [g.tensor((4,), "int32"), g.like(x, (4,)), g.tensor((), "int32")]
    return several(g, "NON_MAX_SUPPRESSION_V5", operands, results)


@case("NON_MAX_SUPPRESSION_V4", (9, 4))
def _(g, x):
    operands = [x, g.input((9,), x.dtype), g.constant(4), *(g.constant(value, "float32") for value in (0.5, 0))]
    return several(g, "NON_MAX_SUPPRESSION_V4", operands, [g.tensor((4,), "int32"), g.tensor((), "int32")])


for variant, classes, regular in (("", 3, False), (" regular", 11, True)):

    @case(f"TFLite_Detection_PostProcess{variant}", (1, 50, 4))
    def _(g, x, classes=classes, regular=regular):
        options = {"max_detections": 7, "max_classes_per_detection": 1, "num_classes": classes}
        options |= {"use_regular_nms": regular, "nms_score_threshold": -9.0, "nms_iou_threshold": 0.5}
        options |= {f"{axis}_scale": 8.0 for axis in "xyhw"}
        anchors = g.constant(g.model.rng.uniform(0.1, 1, (50, 4)), x.dtype)
        operands = [x, g.input((1, 50, classes + 1), x.dtype), anchors]
        results = [g.tensor(shape, "float32") for shape in ((1, 7, 4), (1, 7), (1, 7), (1,))]
        return several(g, "TFLite_Detection_PostProcess", operands, results, custom=bytes(flexbuffers.Dumps(options)))


@case("MATRIX_SET_DIAG")
def _(g, x):
    return g.op("MATRIX_SET_DIAG", [x, g.input((2, 6, 4), x.dtype)], g.like(x))


@case("HASHTABLE_LOOKUP", (3, 5))
def _(g, x):
    results = [g.like(x, (4, 5)), g.tensor((4,), "uint8")]
    return several(g, "HASHTABLE_LOOKUP", [g.constant([7, 1, 0, 4]), g.constant([1, 4, 9]), x], results)


@case("EMBEDDING_LOOKUP_SPARSE", (4, 3, 2))
def _(g, x):
    sparse = [*map(g.constant, ([1, 3, 0], [[0, 0], [2, 0], [2, 1]], [5, 2])), g.constant([1, 2, 4], "float32")]
    return g.op("EMBEDDING_LOOKUP_SPARSE", [*sparse, x], g.like(x, (5, 3, 2)))


for variant, projection, size in (("", 1, 3), (" dense", 2, 15)):

    @case(f"LSH_PROJECTION{variant}")
    def _(g, x, projection=projection, size=size):
        seeds = g.constant(np.ones((3, 5)), "float32")
        return g.op("LSH_PROJECTION", [seeds, x], g.tensor((size,), "int32"), projection=projection)


@case("DILATE", (3, 4))
def _(g, x):
    return g.op("DILATE", [x, g.constant([2, 3]), g.constant(0, x.dtype)], g.like(x, (5, 10)))


@case("REDUCE_WINDOW", (9, 8))
def _(g, x):
    window = [g.constant(values, "int64") for values in ([2, 3], [3, 1], [2, 1])]
    return g.op("REDUCE_WINDOW", [x, g.constant(0, x.dtype), *window], g.like(x, (3, 6)), function=1)
