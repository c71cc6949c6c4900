"""TensorFlow's operators with seeded random shapes and attributes. A case adds some to the default graph."""

import inspect

import numpy as np
import tensorflow as tf
from google.protobuf import text_format

raw = tf.raw_ops
CASES, VARYING, NOT_ON_A_CPU = {}, set(), set()


def case(function):
    CASES[function.__name__] = function
    return function


def varying(function):
    """The data decides some of its sizes."""
    VARYING.add(function.__name__)
    return case(function)


def not_on_a_cpu(function):
    """There is no kernel to run, so the truth is TensorFlow's own shape function."""
    NOT_ON_A_CPU.add(function.__name__)
    return case(function)


class Draw:
    def __init__(self, seed):
        self.random, self.feeds = np.random.default_rng(seed), {}

    def __call__(self, low, high):
        return int(self.random.integers(low, high + 1))

    def pick(self, *choices):
        return choices[self(0, len(choices) - 1)]

    def flag(self):
        return self.pick(False, True)

    def dims(self, rank=None, low=1, high=5):
        return [self(low, high) for _ in range(self(1, 4) if rank is None else rank)]

    def axis(self, shape, extra=0):
        return self(-len(shape) - extra, len(shape) + extra - 1)

    def padding(self):
        return self.pick("SAME", "VALID")

    def fed(self, array):
        placeholder = tf.compat.v1.placeholder(array.dtype, array.shape)
        self.feeds[placeholder.name] = array
        return placeholder

    def x(self, *shape, dtype="float32"):
        return self.fed(np.asarray(self.random.uniform(-3, 3, shape)).astype(dtype))

    def indices(self, below, *shape):
        return self.fed(np.asarray(self.random.integers(0, below, shape), "int32"))

    def image(self, rank=2, channels=None, channels_first=False):
        batch, sizes, channels = self(1, 2), self.dims(rank, 7, 12), channels or self(1, 4)
        return self.x(batch, channels, *sizes) if channels_first else self.x(batch, *sizes, channels)

    def window(self, rank=2, channels_first=False):
        sizes = self.dims(rank, 1, 3)
        return [1, 1, *sizes] if channels_first else [1, *sizes, 1]

    def pair(self, dtype="float32"):
        """Two operands that broadcast."""
        shape = self.dims()
        return [self.x(*[self.pick(1, n, n) for n in shape][self(0, 1) :], dtype=dtype) for _ in range(2)]

    def quantized(self, *shape, dtype=tf.quint8):
        return raw.QuantizeV2(input=self.x(*shape), min_range=-3.0, max_range=3.0, T=dtype)


def op(op_type, *inputs, **attrs):
    """An operator by its type, with its inputs in order."""
    function = getattr(raw, op_type)
    return function(**dict(zip(inspect.signature(function).parameters, inputs)), **attrs)


def internal_op(op_type, inputs, outputs, **attrs):
    """An operator that only TensorFlow's optimiser makes. `attrs` are in the text format."""
    parsed = {key: text_format.Parse(text, tf.compat.v1.AttrValue()) for key, text in attrs.items()}
    return tf.compat.v1.get_default_graph().create_op(
        op_type, inputs, [tf.float32] * outputs, name=op_type[1:], attrs=parsed
    )


@case
def unary(d):
    types = """Abs Neg Sign Ceil Floor Round Rint Sqrt Rsqrt Square Reciprocal Exp Expm1 Log Log1p Erf Erfc Sin Cos Tan
    Atan Tanh Relu Relu6 Sigmoid Softplus Softsign Selu Elu LeakyRelu IsNan IsInf IsFinite Asinh Lgamma BesselI0
    Softmax LogSoftmax ZerosLike OnesLike Identity StopGradient PreventGradient Snapshot Shape Size Rank L2Loss"""
    x = d.x(*d.dims())
    for op_type in types.split():
        op(op_type, x)
    op("CheckNumerics", x, message="")
    op("EnsureShape", x, shape=[None] * len(x.shape))
    op("ClipByValue", x, -1.0, 2.0)
    op("Print", x, [x], first_n=0)
    op("Shape", x, out_type=tf.int64)
    op("Bucketize", x, boundaries=[0.0])
    op("ToBool", x)
    op("PopulationCount", d.indices(9, 3))
    op("LogicalNot", x > 0)
    op("IdentityN", [x, d.indices(4, 3), tf.constant(2.0)])
    op("ShapeN", [x, d.x(2)])


@case
def binary(d):
    types = """Add AddV2 Sub Mul Div RealDiv FloorDiv FloorMod Mod Pow Atan2 Maximum Minimum SquaredDifference DivNoNan
    MulNoNan Xlogy Less LessEqual Greater GreaterEqual Equal NotEqual Complex"""
    a, b = d.pair()
    for op_type in types.split():
        op(op_type, a, b)
    for op_type in ("Div", "TruncateDiv", "FloorDiv", "FloorMod", "TruncateMod", "BitwiseAnd"):
        op(op_type, tf.cast(a * 5, tf.int32), d.pick(-3, 2))
    op("LogicalAnd", a > 0, b > 0)
    op("LogicalOr", a > 0, b > 0)
    op("SelectV2", a > 0, b, 1.0)
    op("AddN", [a, a, a])
    op("BroadcastTo", a, op("BroadcastArgs", tf.shape(a), op("Shape", b)))
    op("BroadcastGradientArgs", op("Shape", a), op("Shape", b))
    rows = d(1, 4)
    op("Select", d.x(rows) > 0, d.x(rows, 3), d.x(rows, 3))


@case
def conversions(d):
    x = d.x(*d.dims(), 2)
    for dtype in (tf.float16, tf.bfloat16, tf.float64, tf.int8, tf.int64, tf.bool, tf.complex64):
        op("Cast", x, DstT=dtype)
    for dtype in (tf.uint8, tf.int32, tf.float64):
        op("Bitcast", x, type=dtype)
    for op_type in ("ComplexAbs", "Real", "Imag", "Angle", "FFT"):
        op(op_type, tf.complex(x, x))


@case
def reductions(d):
    shape = d.dims()
    x, axes = d.x(*shape), list({d.axis(shape) % len(shape) - d.pick(0, len(shape)) for _ in range(d(0, 1))})
    for op_type in ("Sum", "Prod", "Mean", "Max", "Min", "EuclideanNorm", "All", "Any"):
        operand = x > 0 if op_type in ("All", "Any") else x
        op(
            op_type,
            operand,
            d.pick(tf.constant(axes, tf.int64), d.axis(shape), [*range(len(shape))]),
            keep_dims=d.flag(),
        )
    for op_type in ("ArgMax", "ArgMin"):
        op(op_type, x, d.axis(shape), output_type=d.pick(tf.int32, tf.int64))
    for op_type in ("Cumsum", "Cumprod"):
        op(op_type, x, d.axis(shape), exclusive=d.flag(), reverse=d.flag())
    op("TopKV2", x, d(0, shape[-1]))
    op("NthElement", x, 0)
    op("InTopKV2", d.x(3, 5), d.indices(5, 3), 2)
    op("LowerBound", tf.sort(d.x(2, 5)), d.x(2, 3))


@case
def reshapes(d):
    shape = d.dims()
    x = d.x(*shape)
    op("Reshape", x, [*d.random.permutation([-1, *shape[1:]]).tolist()])
    op("Reshape", x, tf.stack([op("Shape", x)[-1], -1]))
    op("Reshape", x, tf.concat([[tf.reduce_prod(op("Shape", x)[:-1])], op("Shape", x)[-1:]], 0))
    op("Reshape", d.x(0, 3), [-1, 3])
    axis = d.axis(shape, 1)
    op("Squeeze", op("ExpandDims", x, axis), axis=d.pick([], [axis]))
    op("Transpose", x, op("InvertPermutation", d.random.permutation(len(shape)).tolist()))
    op("ReverseV2", x, [d.axis(shape)])
    op("Roll", x, [1], [d.axis(shape)])
    op("Tile", x, d.dims(len(shape), 0, 3))
    op("ReverseSequence", d.x(2, 4, 3), d.indices(4, 2), seq_dim=1)
    pads = [d.dims(2, 0, n - 1) for n in shape]
    op("Pad", x, pads)
    op("PadV2", x, tf.constant(pads, tf.int64), 7.0)
    op("MirrorPad", x, pads, mode=d.pick("REFLECT", "SYMMETRIC"))


@case
def joins_and_splits(d):
    shape = d.dims()
    axis = d.axis(shape)
    members = [d.x(*[d(0, 4) if at == axis % len(shape) else n for at, n in enumerate(shape)]) for _ in range(d(2, 4))]
    whole = op("ConcatV2", members, tf.constant(axis, d.pick(tf.int32, tf.int64)))
    op("Concat", axis, members)
    op("ConcatOffset", axis, [op("Shape", member) for member in members])
    sizes = [member.shape[axis] for member in members]
    sizes[d.axis(sizes)] = -1
    op("SplitV", whole, sizes, axis, num_split=len(sizes))
    op("Split", axis, tf.concat([whole] * 3, axis), num_split=3)
    op("Pack", [whole] * d(1, 3), axis=d.axis(shape, 1))
    op("Unpack", d.x(*shape), num=shape[axis], axis=axis)


@case
def slices(d):
    shape = d.dims(high=7)
    x, begin = d.x(*shape), [d(0, n) for n in shape]
    op("Slice", x, begin, [d.pick(-1, d(0, n - start)) for n, start in zip(shape, begin)])
    for _ in range(12):
        front = d(0, len(shape))
        back = d(0, len(shape) - front)

        def part(n):
            ends = [d.pick(None, d(-n - 2, n + 2), d(-n, n)) for _ in range(2)]
            return d(-n, n - 1) if d(0, 3) == 0 else slice(*ends, d.pick(1, 1, 2, 3, -1, -2))

        index = [*map(part, shape[:front]), *([..., *map(part, shape[-back:])] if back else [])]
        for _ in range(d(0, 2)):
            index.insert(d(0, len(index)), None)
        x[tuple(index or [...])]


@case
def blocks(d):
    block, sizes = d(2, 3), d.dims(2)
    x = d.x(d(1, 2), sizes[0] * block, sizes[1] * block, d(1, 3))
    op("DepthToSpace", op("SpaceToDepth", x, block_size=block), block_size=block)
    pads = [[1, block - 1], [block, 0]]
    op("BatchToSpace", op("SpaceToBatch", x, pads, block_size=block), pads, block_size=block)
    shape, count = d.dims(4), d(1, 3)
    each = d.dims(count, 1, 3)
    pads = [[1, -(n + 1) % size] for n, size in zip(shape[1:], each)]
    op("BatchToSpaceND", op("SpaceToBatchND", d.x(*shape), each, pads), each, pads)


@case
def generators(d):
    shape = d.dims()
    op("Fill", shape, d.pick(1.5, 3, True))
    op("Range", d(-5, 0), d(0, 20), d(1, 4))
    op("Range", d(0, 20), d(-5, 0), -d(1, 4))
    op("Range", 0.0, d(1, 30) / 10, d.pick(0.1, 0.3, 0.25))
    op("Range", 0, op("Size", d.x(*shape)), 2)
    op("LinSpace", 0.0, 1.0, d(1, 9))
    op("OneHot", d.indices(4, *shape), d(1, 6), *d.pick((1.0, 0.0), (5, 2)), axis=d(-1, len(shape)))
    for op_type in ("RandomUniform", "RandomStandardNormal", "TruncatedNormal"):
        op(op_type, shape, dtype=d.pick(tf.float16, tf.float32))
    op("RandomUniformInt", shape, 0, 9)
    op("Multinomial", d.x(2, 5), d(1, 4))
    op("RandomShuffle", d.x(*shape))
    tf.random.stateless_normal(shape, [1, 2])
    tf.random.stateless_uniform(shape, [1, 2], None, None, tf.uint32)


@case
def gathers(d):
    shape = d.dims(3)
    x, axis = d.x(*shape), d.axis(shape)
    op("Gather", x, d.indices(shape[0], *d.dims(d(0, 2))))
    op("GatherV2", x, d.indices(shape[axis], *d.dims(d(0, 2))), axis)
    op("GatherV2", x, d.indices(1, shape[0], 2), d.pick(1, 2, -1), batch_dims=d.pick(1, -1))
    depth = d(1, 3)
    indices = d.indices(1, *d.dims(2), depth)
    updates = op("GatherNd", x, indices)
    op("ScatterNd", indices, updates, shape)
    for op_type in ("TensorScatterUpdate", "TensorScatterAdd", "TensorScatterMax"):
        op(op_type, x, indices, updates)
    op("InplaceAdd", tf.random.uniform(shape), [0], x[:1])
    op("UnravelIndex", d.indices(6, *d.dims(d(0, 1))), [2, 3])
    op("DynamicStitch", [[0, 3], [[1], [2]]], [d.x(2, 3), d.x(2, 1, 3)])
    op("DynamicPartition", d.x(4, 2), [0, 2, 2, 0], num_partitions=3)


@case
def segments(d):
    x = d.x(4, *d.dims(2))
    op("SegmentSum", x, [0, 0, 2, d(2, 5)])
    op("UnsortedSegmentSum", x, d.indices(3, *x.shape[: d(1, 2)]), d(3, 6))
    op("SparseSegmentMean", x, [1, 2], [0, d(0, 3)])
    op("SparseSegmentSumWithNumSegments", x, d.indices(4, 2), [0, 1], d(2, 5))
    op("Bincount", d.indices(5, 7), d(1, 8), tf.zeros([0]))
    op("DenseBincount", d.indices(5, *d.dims(d(1, 2))), d(5, 8), tf.zeros([0]))
    op("HistogramFixedWidth", x, [0.0, 1.0], d(1, 9))
    indices, shape = tf.constant([[0, 1], [2, 2]], tf.int64), tf.constant([3, 4], tf.int64)
    op("SparseToDense", indices, shape, d.x(2), 0.0)
    op("SparseReorder", indices, d.x(2), shape)
    op("SparseReshape", indices, shape, tf.constant([2, -1, 2], tf.int64))
    flipped = d.flag()
    op("SparseTensorDenseMatMul", indices, d.x(2), shape, d.x(5, 4 - flipped), adjoint_a=flipped, adjoint_b=True)


@case
def matrices(d):
    batch, (rows, columns) = d.dims(d(0, 2)), d.dims(2, 2, 5)
    x, square = d.x(*batch, rows, columns), d.x(*batch, rows, rows)
    op("MatrixBandPart", x, 1, 0)
    band = d.pick(0, 1, -1, [-1, 1], [0, 1])
    diagonals = op("MatrixDiagPartV3", x, band, 0.0)
    op("MatrixSetDiagV3", x, diagonals, band)
    op("MatrixDiagV3", diagonals, band, *d.pick((-1, -1), (rows, columns)), 0.0)
    op("MatrixDiag", op("MatrixDiagPart", x))
    op("DiagPart", op("Diag", d.x(*d.dims(d(1, 2)))))
    op("MatrixDeterminant", square)
    op("MatrixSolve", square, x)
    op("MatrixTriangularSolve", square, d.x(rows, 2))
    op("MatrixSolveLs", x, square, 0.5)
    op("Qr", x, full_matrices=d.flag())
    op("Svd", x, full_matrices=d.flag(), compute_uv=d.flag())
    op("SelfAdjointEigV2", square, compute_v=d.flag())


@case
def products(d):
    (m, k, n), flip_a, flip_b = d.dims(3), d.flag(), d.flag()
    a, b = [m, k][:: -1 if flip_a else 1], [k, n][:: -1 if flip_b else 1]
    op("MatMul", d.x(*a), d.x(*b), transpose_a=flip_a, transpose_b=flip_b)
    op("SparseMatMul", d.x(*a), d.x(*b), transpose_a=flip_a, transpose_b=flip_b)
    op("BatchMatMul", d.x(2, *a), d.x(2, *b), adj_x=flip_a, adj_y=flip_b)
    op("BatchMatMulV2", d.x(3, 1, *a), d.x(2, *b), adj_x=flip_a, adj_y=flip_b)
    op("BatchMatMulV3", d.x(*a, dtype="int8"), d.x(2, *b, dtype="int8"), adj_x=flip_a, adj_y=flip_b, Tout=tf.int32)
    op("Einsum", [d.x(2, 3, m, k), d.x(1, k, n)], equation=d.pick("...ij,...jk->...ki", "abij,xjk->kb"))
    op("Einsum", [d.x(m, m, n)], equation="iij->ji")
    x = d.x(*d.dims(d(3, 5)))
    op("BiasAdd", x, d.x(x.shape[1]), data_format="NCHW")
    op("BiasAddGrad", op("BiasAddV1", x, d.x(x.shape[-1])))


def _convolutions(d, channels_first):
    layout = {"data_format": "NCHW" if channels_first else "NHWC"}
    groups, channels = d(1, 2), d(1, 3)
    x, kernel = d.image(2, groups * channels, channels_first), d.dims(2, 1, 3)
    window = {"strides": d.window(2, channels_first), "padding": d.pick("SAME", "VALID", "EXPLICIT"), **layout}
    if window["padding"] == "EXPLICIT":
        pads = d.dims(4, 0, 2)
        window["explicit_paddings"] = [0, 0, 0, 0, *pads] if channels_first else [0, 0, *pads, 0, 0]
    op("Conv2D", x, d.x(*kernel, channels, groups * d(1, 3)), dilations=d.window(2, channels_first), **window)
    weights = d.x(*kernel, groups * channels, d(1, 3))
    y = op("Conv2D", x, weights, **window)
    op("Conv2DBackpropInput", d.pick(x.shape.as_list(), op("Shape", x)), weights, y, **window)
    op("Conv2DBackpropFilter", x, weights.shape.as_list(), y, **window)
    stride = d(1, 2)
    window["strides"] = [1, 1, stride, stride] if channels_first else [1, stride, stride, 1]
    y = op("DepthwiseConv2dNative", x, weights, **window)
    op("DepthwiseConv2dNativeBackpropInput", op("Shape", x), weights, y, **window)

    x, weights = d.image(3, channels, channels_first), d.x(*d.dims(3, 1, 3), channels, d(1, 3))
    window = {"strides": d.window(3, channels_first), "padding": d.padding()}
    y = op("Conv3D", x, weights, data_format="NCDHW" if channels_first else "NDHWC", **window)
    op(
        "Conv3DBackpropInputV2",
        op("Shape", x),
        weights,
        y,
        data_format="NCDHW" if channels_first else "NDHWC",
        **window,
    )
    op("Conv", x, weights, data_format="CHANNELS_FIRST" if channels_first else "CHANNELS_LAST", **window)


def _pools(d, channels_first):
    for rank, suffix, layouts in ((2, "", ("NHWC", "NCHW")), (3, "3D", ("NDHWC", "NCDHW"))):
        x, common = (
            d.image(rank, None, channels_first),
            {"padding": d.padding(), "data_format": layouts[channels_first]},
        )
        kernel, strides = d.window(rank, channels_first), d.window(rank, channels_first)
        for op_type in ("MaxPool", "AvgPool"):
            op(op_type + suffix, x, ksize=kernel, strides=strides, **common)
        if rank == 2:
            op("MaxPoolV2", x, kernel, strides, **common)
            statistics = [d.x(x.shape[1 if channels_first else 3]) for _ in range(4)]
            for op_type in ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"):
                results = op(op_type, x, *statistics, data_format=layouts[channels_first], is_training=d.flag())
                results[1] + results[2]


@case
def convolutions(d):
    _convolutions(d, False)
    x, weights = d.image(channels=3), d.x(2, 3, 3, 4)
    window = {"strides": d.window(), "padding": d.padding()}
    op("Conv2DBackpropInput", x.shape[1:3].as_list(), weights, op("Conv2D", x, weights, **window), **window)
    op("Dilation2D", x, d.x(2, 3, 3), rates=d.window(), **window)
    op("ExtractImagePatches", x, ksizes=d.window(), rates=d.window(), **window)
    op("ExtractVolumePatches", d.image(3), ksizes=d.window(3), strides=d.window(3), padding=d.padding())
    pads = [[0, 0], d.dims(2, 0, 2), d.dims(2, 0, 2), [0, 0]]
    op("FusedPadConv2D", x, pads, weights, mode="REFLECT", **window)
    op("FusedResizeAndPadConv2D", x, d.dims(2, 4, 9), pads, weights, mode="REFLECT", **window)


@case
def pools(d):
    _pools(d, False)
    x, window = d.image(channels=4), {"ksize": d.window(), "strides": d.window(), "padding": d.padding()}
    op("MaxPoolWithArgmax", x, **window)
    op("MaxPoolGrad", x, y := op("MaxPool", x, **window), y, **window)
    op("AvgPoolGrad", op("Shape", x), y, **window)
    op("LRN", x)


@not_on_a_cpu
def channels_first(d):
    _convolutions(d, True)
    _pools(d, True)
    x = op("SpaceToDepth", d.x(1, 3, 4, 6), block_size=2, data_format="NCHW")
    op("DepthToSpace", x, block_size=2, data_format="NCHW")


@not_on_a_cpu
def rare_windows(d):
    x = d.image(channels=4)
    op("MaxPool", x, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID")
    pads = [0, 0, *d.dims(4, 0, 1), 0, 0]
    op("MaxPool", x, ksize=[1, 3, 2, 1], strides=d.window(), padding="EXPLICIT", explicit_paddings=pads)
    op("DepthwiseConv2dNative", x, d.x(2, 3, 4, 2), strides=[1] * 4, padding=d.padding(), dilations=d.window())
    dilations = [1, d(1, 3), 2, 2, 1]  # TensorFlow's shape function swaps those of the rows and the columns.
    op("Conv3D", d.image(3, 2), d.x(2, 3, 1, 2, 5), strides=d.window(3), padding=d.padding(), dilations=dilations)


@not_on_a_cpu
def fused(d):
    x, bias, real = d.image(channels=3), d.x(6), "type: DT_FLOAT"
    steps = d.pick('["BiasAdd"]', '["BiasAdd", "Relu6"]', '["BiasAdd", "Elu"]')
    common = {"T": real, "num_args": "i: 1", "fused_ops": f"list {{ s: {steps} }}"}
    window = {"strides": f"list {{ i: {d.window()} }}", "padding": f's: "{d.padding()}"', **common}
    types = {"TArgs": f"list {{ {real} }}", "num_host_args": "i: 0"}
    internal_op("_FusedConv2D", [x, d.x(3, 2, 3, 6), bias], 1, **types, **window)
    internal_op("_FusedDepthwiseConv2dNative", [x, d.x(3, 2, 3, 2), bias], 1, **window)
    internal_op("_FusedMatMul", [d.x(2, 4), d.x(6, 4), bias], 1, transpose_b="b: true", **common)
    internal_op(
        "_FusedBatchNormEx", [y := d.image(channels=4), *[d.x(4)] * 4, y], 6, T=real, U=real, num_side_inputs="i: 1"
    )


@case
def images(d):
    x, size = d.image(channels=3), d.dims(2, 1, 20)
    for op_type in ("ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor", "ResizeArea"):
        y = op(op_type, tf.cast(abs(x), d.pick(tf.uint8, tf.float32)), d.pick(size, op("Shape", x)[1:3] * 2))
    op("ResizeBilinearGrad", y, x)
    op("ResizeNearestNeighborGrad", y, size)
    tf.image.resize(x, size, "lanczos3", antialias=True)
    tf.image.resize(x, tf.cast(tf.cast(op("Shape", x)[1:3], tf.float32) * d.pick(0.7, 1.3), tf.int32))
    op("CropAndResize", x, d.x(5, 4), d.indices(1, 5), size)
    op("ExtractGlimpseV2", x, size, d.x(x.shape[0], 2))
    op("ImageProjectiveTransformV3", x, d.x(1, 8), size, 0.0, interpolation="NEAREST")
    op("AdjustHue", op("RGBToHSV", x), 0.1)


@case
def recurrent_cells(d):
    time, batch, features, cells = d.dims(4)
    state, peepholes = d.x(batch, cells), [d.x(cells)] * 3
    weights = [d.x(features + cells, 4 * cells), *peepholes, d.x(4 * cells)]
    op("LSTMBlockCell", d.x(batch, features), state, state, *weights)
    op("BlockLSTM", tf.constant(time, tf.int64), d.x(time, batch, features), state, state, *weights)
    gates = [d.x(features + cells, 2 * cells), d.x(features + cells, cells), d.x(2 * cells), d.x(cells)]
    op("GRUBlockCell", d.x(batch, features), state, *gates)
    op("SparseSoftmaxCrossEntropyWithLogits", state, d.indices(1, batch))


@case
def signals(d):
    x, length = d.x(2, 6, d(12, 20)), d(4, 12)
    op("IRFFT", op("RFFT", x, [length]), [length])
    op("RFFT2D", x, [4, length])
    tf.signal.stft(x, 6, d(1, 4), pad_end=d.flag())
    spectrogram = op("AudioSpectrogram", d.x(d(300, 500), d(1, 2)), window_size=d(100, 300), stride=d(20, 90))
    op("Mfcc", spectrogram, 16000, dct_coefficient_count=d(5, 20))
    recording = op("EncodeWav", tf.zeros([10, 1]), 16000)
    op("DecodeWav", recording, desired_channels=d(1, 2), desired_samples=d(5, 20))


@case
def quantization(d):
    x = d.x(*d.dims(), 3)
    op("FakeQuantWithMinMaxArgs", x)
    for op_type in ("FakeQuantWithMinMaxVars", "QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4"):
        op(op_type, x, -1.0, 1.0)
    op("FakeQuantWithMinMaxVarsPerChannel", x, [-1.0] * 3, [1.0] * 3)
    dtype, mode = d.pick(tf.quint8, tf.qint8, tf.qint16), d.pick("MIN_COMBINED", "MIN_FIRST", "SCALED")
    stored = tf.constant(d.random.integers(0, 100, (2, 3)).astype(dtype.as_numpy_dtype), dtype)
    op("Dequantize", stored, -1.5, 2.5, mode=mode)
    op("QuantizeV2", x, [-1.0] * 3, [1.0] * 3, T=tf.qint8, mode="SCALED", axis=len(x.shape) - 1)
    y = op("UniformQuantize", x, 0.1, 0, Tout=tf.qint8, quantization_min_val=-128, quantization_max_val=127)
    op("UniformDequantize", y, 0.1, 0, Tout=tf.float32, quantization_min_val=-128, quantization_max_val=127)

    def both(op_type, a, b, **attrs):
        return op(op_type, a[0], b[0], *a[1:], *b[1:], **attrs)

    image, row = d.quantized(1, d(5, 9), d(5, 9), 3), d.quantized(3)
    wide = both("QuantizedConv2D", image, d.quantized(2, 3, 3, 4), strides=[1, 2, 2, 1], padding=d.padding())
    op("Requantize", *wide, *op("RequantizationRange", *wide), out_type=tf.quint8)
    op("QuantizeDownAndShrinkRange", *wide, out_type=tf.quint8)
    both("QuantizedMatMul", d.quantized(2, 3), d.quantized(4, 3), transpose_b=True)
    both("QuantizedBiasAdd", image, row, out_type=tf.qint32)
    both("QuantizedAdd", row, image)
    both("QuantizedMul", image, row)
    for op_type in ("QuantizedMaxPool", "QuantizedAvgPool"):
        op(op_type, *image, ksize=d.window(), strides=d.window(), padding=d.padding())
    op("QuantizedRelu", *image)
    op("QuantizedRelu6", *image)
    op("QuantizedReshape", image[0], [-1, 3], *image[1:])
    op("QuantizedResizeBilinear", image[0], d.dims(2), *image[1:])
    op("QuantizedConcat", d(0, 3), *([part] * 2 for part in image))


@case
def lists(d):
    rows, item, real = d(2, 5), d.dims(2), {"element_dtype": tf.float32}
    x, unstated = d.x(rows, *item), d.pick(-1, [-1, item[1]], item)
    full = op("TensorListFromTensor", x, unstated)
    first = op("TensorListGetItem", full, d.indices(rows), unstated, **real)
    reserved = op("TensorListSetItem", op("TensorListReserve", unstated, rows, **real), 1, first)
    pushed = op("TensorListPushBack", op("EmptyTensorList", unstated, -1, **real), first)
    longer = op("TensorListSetItem", full, rows + 2, first, resize_if_index_out_of_bounds=True)
    scattered = op("TensorListScatterV2", x, list(range(1, rows + 1)), unstated, d.pick(-1, rows + 3))
    split = op("TensorListSplit", tf.concat([x, x], 0), -1, tf.constant([rows, rows], tf.int64))
    shorter = op("TensorListPopBack", full, unstated, **real)[0]
    for held in (full, reserved, pushed, longer, scattered, split, shorter, op("TensorListResize", full, 9)):
        op("TensorListStack", held, -1, **real)
        tf.zeros([op("TensorListLength", held)])
    op("TensorListGather", full, d.indices(rows, 3), unstated, **real)
    op("TensorListConcatV2", full, -1, tf.zeros([0], tf.int64), **real)

    handle, flow = op("TensorArrayV3", rows, dtype=tf.float32, clear_after_read=False)
    flow = op("TensorArrayScatterV3", handle, tf.range(rows), x, flow)
    op("TensorArrayReadV3", handle, 0, flow, dtype=tf.float32)
    op("TensorArrayGatherV3", handle, tf.range(op("TensorArraySizeV3", handle, flow)), flow, dtype=tf.float32)
    op("TensorArrayConcatV3", handle, flow, dtype=tf.float32)


@varying
def selections(d):
    count, limit = d(3, 12), d(1, 15)
    boxes, scores = d.x(count, 4), d.x(count)
    op("Where", d.x(*d.dims()) > 0)
    op("UniqueWithCounts", d.indices(5, count), out_idx=tf.int64)
    op("Unique", scores)
    op("ListDiff", d.indices(5, count), [1, 2])
    op("DynamicPartition", boxes, d.indices(3, count), num_partitions=3)
    op("NonMaxSuppressionV2", boxes, scores, limit, 0.5)
    kept = tf.gather(boxes, op("NonMaxSuppressionV3", boxes, scores, limit, 0.5, -9.0))
    tf.reshape(tf.tile(kept, [1, 2]), [tf.shape(kept)[0], -1, 2])
    tf.boolean_mask(boxes, scores > 0)[1:, ::2]
    op("NonMaxSuppressionV4", boxes, scores, limit, 0.5, -9.0, pad_to_max_output_size=d.flag())
    op("NonMaxSuppressionV5", boxes, scores, limit, 0.5, -9.0, 0.0, pad_to_max_output_size=d.flag())
    op(
        "CombinedNonMaxSuppression",
        d.x(2, count, 1, 4),
        d.x(2, count, 3),
        d(1, 4),
        limit,
        0.5,
        0.0,
        pad_per_class=d.flag(),
    )
    op("CTCGreedyDecoder", d.x(6, 2, 4), [6, 5])
    op("CTCBeamSearchDecoder", d.x(6, 2, 4), [6, 5], beam_width=4, top_paths=d(1, 3))
    indices = tf.constant([[0, 1], [2, 2]], tf.int64)
    op("SparseFillEmptyRows", indices, d.x(2), tf.constant([count, 4], tf.int64), 0.0)
