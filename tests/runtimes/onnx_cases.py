"""Small ONNX graphs with random shapes and attributes. Each function draws one, and returns its operator set."""

import math

import numpy as np

from sample_graphs.builders.onnx import Graph

CASES = {}
FAR = [2**31 - 1, 2**63 - 1, -(2**31), -(2**63)]


def case(function):
    CASES[function.__name__] = function
    return function


class Draw(Graph):
    """A graph, and the dice to make it with."""

    def __init__(self, rng):
        super().__init__()
        self.rng = rng

    def pick(self, *choices):
        return self.rng.choice(choices)

    def dims(self, count, low=1, high=6):
        return [self.rng.randint(low, high) for _ in range(count)]

    def axis(self, rank):
        return self.rng.randrange(-rank, rank)

    def axes(self, rank, least=1):
        return [axis - self.pick(0, rank) for axis in self.rng.sample(range(rank), self.rng.randint(least, rank))]

    def x(self, shape, dtype="float32"):
        return self.input(f"x{len(self.proto.input)}", shape, dtype)

    def ones(self, *shape, dtype="float32"):
        return self.constant(np.ones(shape, dtype))

    def results(self, count, op_type, *inputs, **attributes):
        names = [f"{op_type}{len(self.proto.node)}:{index}" for index in range(count)]
        return self.multiple(op_type, inputs, names, **attributes)

    def moved(self, op_type, inputs, as_inputs, count=1, fixed=None, **values):
        """A node whose `values` are attributes in older operator sets, and inputs in newer ones."""
        if not as_inputs:
            return self.results(count, op_type, *inputs, **values, **fixed or {})
        given = ["" if value is None else self.constant(value, "int64") for value in values.values()]
        return self.results(count, op_type, *inputs, *given, **fixed or {})

    def window(self, kernel, dilated=True):
        rank = len(kernel)
        attributes = {"kernel_shape": kernel, "strides": self.pick(None, self.dims(rank, 1, 4))}
        if dilated:
            attributes["dilations"] = self.pick(None, self.dims(rank, 1, 3))
        if automatic := self.pick(None, None, "VALID", "SAME_UPPER", "SAME_LOWER"):
            return {**attributes, "auto_pad": automatic}
        return {**attributes, "pads": [self.rng.randrange(size) for size in kernel * 2]}

    def quantized(self, dtype="uint8"):
        """A scale and a zero point."""
        return self.constant(0.5, "float32"), self.constant(0, dtype)


@case
def conv(g):
    rank, groups, (inputs, outputs) = g.pick(1, 2, 2, 3), g.pick(1, 2, 3), g.dims(2, 1, 3)
    kernel = g.dims(rank, 1, 4)
    x = g.x([2, groups * inputs, *g.dims(rank, 1, 14)])
    g.node("Conv", x, g.ones(groups * outputs, inputs, *kernel), group=groups, **g.window(kernel))
    return g.pick(7, 11, 22)


@case
def conv_transpose(g):
    rank, groups, (inputs, outputs) = g.pick(1, 2, 2, 3), g.pick(1, 2), g.dims(2, 1, 3)
    kernel, sizes = g.dims(rank, 1, 4), g.dims(rank)
    window = g.window(kernel)
    strides = window["strides"] or [1] * rank
    window["output_padding"] = g.pick(None, [g.rng.randrange(stride) for stride in strides])
    if window.get("auto_pad", "").startswith("SAME"):
        # Where the stride is longer than the kernel, ONNX Runtime gives less than the standard's size times stride.
        window["strides"] = strides = list(map(min, strides, kernel, strict=True))
        window["output_padding"] = None
    window["output_shape"] = g.pick(None, None, [size * stride for size, stride in zip(sizes, strides)])
    x = g.x([2, groups * inputs, *sizes])
    g.node("ConvTranspose", x, g.ones(groups * inputs, outputs, *kernel), group=groups, **window)
    return g.pick(7, 11, 22)


@case
def pool(g):
    op_type, ceil_since, dilated_since = g.pick(("MaxPool", 10, 10), ("AveragePool", 10, 19), ("LpPool", 18, 18))
    opset, rank = g.pick(8, 10, 11, 12, 18, 19, 22), g.pick(1, 2, 2, 3)
    window = g.window(g.dims(rank, 1, 4), opset >= dilated_since)
    if window.get("auto_pad", "").startswith("SAME"):
        window["dilations"] = None  # ONNX Runtime pads as if there were none, and so gives less than the standard.
    count = g.pick(1, 2) if op_type == "MaxPool" else 1
    ceil = g.pick(0, 1) if opset >= ceil_since else None
    g.results(count, op_type, g.x([1, 2, *g.dims(rank, 1, 14)]), ceil_mode=ceil, **window)
    return opset


@case
def global_pool(g):
    g.node(g.pick("GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"), g.x(g.dims(g.pick(3, 4, 5))))
    return g.pick(7, 17)


@case
def unpool(g):
    kernel = g.dims(2, 1, 3)
    window = {"kernel_shape": kernel, "strides": g.dims(2, 1, 3), "pads": [g.rng.randrange(k) for k in kernel * 2]}
    shape = [1, 2, *g.dims(2, 2, 6)]
    g.node("MaxUnpool", g.x(shape), g.x(shape, "int64"), **window)
    return 11


@case
def resize_by_scales(g):
    opset, shape = g.pick(7, 9, 10, 11, 13, 18, 19), [1, 1, *g.dims(2, 1, 60)]
    enlarging = (1, 1.1, 1.3, 1.7, 2, 2.3, 7 / 3, g.rng.randint(60, 99) / shape[2])
    choices = enlarging if opset < 10 else (*enlarging, 0.1, 0.3, 1 / 3, 0.5, 0.6, 0.7, 0.9)
    scales = np.float32([1, 1, g.pick(*choices), g.pick(*choices)])
    x, mode = g.x(shape), g.pick("nearest", "linear")
    if opset == 7:
        g.node("Upsample", x, scales=scales.tolist(), mode=mode)
    elif opset < 11:
        g.node("Upsample" if opset == 9 else "Resize", x, scales, mode=mode)
    else:
        coordinates = g.pick("half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel", "tf_crop_and_resize")
        axes = g.pick(None, [2, 3], [-1, -2]) if opset >= 18 else None
        count = len(axes or shape)
        roi = np.float32([0, 0, 0.25, 0.5][-count:] + [1, 1, 0.75, 1][-count:])
        g.node("Resize", x, roi, scales[-count:], mode=mode, axes=axes, coordinate_transformation_mode=coordinates)
    return opset


@case
def resize_to_sizes(g):
    opset, x, empty = g.pick(11, 13, 18, 19), g.x([1, 2, *g.dims(2, 1, 40)]), np.float32([])
    if opset < 18:
        g.node("Resize", x, empty, empty if opset == 11 else "", [1, 2, *g.dims(2, 1, 40)])
    else:
        policy = g.pick("stretch", "not_larger", "not_smaller")
        # With a policy, ONNX Runtime does not resize along negative axes.
        axes = g.pick([2, 3], [3, 2], [-2, -1] if policy == "stretch" else [2, 3])
        g.node("Resize", x, "", "", g.dims(2, 1, 40), axes=axes, keep_aspect_ratio_policy=policy)
    return opset


@case
def slices(g):
    opset, shape = g.pick(7, 10, 11, 13), g.dims(g.pick(1, 2, 3), 0, 7)
    axes = g.axes(len(shape))
    starts, ends = ([g.pick(g.pick(*FAR), *g.dims(4, -9, 9)) for _ in axes] for _ in range(2))
    steps = {"steps": g.pick(None, [g.pick(1, 2, 3, -1, -2) for _ in axes])} if opset >= 10 else {}
    g.moved("Slice", [g.x(shape)], opset >= 10, starts=starts, ends=ends, axes=g.pick(None, axes), **steps)
    return opset


@case
def split(g):
    opset, shape, sizes = g.pick(7, 11, 13, 18), g.dims(3, 1, 12), g.dims(g.pick(1, 2, 3, 4), 0, 4)
    axis = g.axis(3)
    if g.pick(True, False):
        shape[axis] = sum(sizes)
        g.moved("Split", [g.x(shape)], opset >= 13, len(sizes), {"axis": axis}, split=sizes)
    else:
        g.results(len(sizes), "Split", g.x(shape), axis=axis, num_outputs=len(sizes) if opset >= 18 else None)
    return opset


@case
def pad(g):
    opset, shape = g.pick(7, 11, 13, 18, 19), g.dims(g.pick(1, 2, 4), 3, 7)
    x, mode = g.x(shape), g.pick("constant", "reflect", "edge")
    if opset >= 18:
        axes = g.axes(len(shape))
        g.node("Pad", x, g.dims(2 * len(axes), -1, 2), "", axes, mode=mode)
    else:
        g.moved("Pad", [x], opset >= 11, fixed={"mode": mode}, pads=g.dims(2 * len(shape), -1, 2))
    return opset


@case
def reduce(g):
    op_type = "Reduce" + g.pick("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSum", "LogSumExp", "SumSquare")
    opset, shape = g.pick(7, 11, 13, 18, 20), g.dims(g.pick(0, 1, 3, 4), g.pick(0, 1, 1))
    as_input = opset >= (13 if op_type == "ReduceSum" else 18)
    fixed = {"keepdims": g.pick(None, 0, 1), "noop_with_empty_axes": g.pick(None, 0, 1) if as_input else None}
    g.moved(op_type, [g.x(shape)], as_input, fixed=fixed, axes=g.pick(None, g.axes(len(shape), 0)))
    return opset


@case
def ranking(g):
    opset, shape = g.pick(7, 10, 11, 13), g.dims(g.pick(1, 2, 4))
    x, axis = g.x(shape), g.axis(len(shape))
    g.node(g.pick("ArgMax", "ArgMin"), x, axis=g.pick(None, axis), keepdims=g.pick(None, 0, 1))
    k = g.rng.randint(1, shape[axis])
    g.moved("TopK", [x], opset >= 10, 2, {"axis": axis}, k=[k] if opset >= 10 else k)
    return opset


@case
def squeeze(g):
    opset, rank = g.pick(7, 11, 13, 21), g.pick(1, 2, 4)
    shape = [g.pick(1, 1, 3) for _ in range(rank)]
    axes = [axis for axis in g.axes(rank) if shape[axis] == 1]
    g.moved("Squeeze", [g.x(shape)], opset >= 13, axes=g.pick(None, axes))
    return opset


@case
def unsqueeze(g):
    opset, rank = g.pick(7, 11, 13, 21), g.pick(1, 2, 5)
    axes = g.axes(rank)
    g.moved("Unsqueeze", [g.x(g.dims(rank - len(axes)))], opset >= 13, axes=axes)
    return opset


@case
def reshape(g):
    opset, shape = g.pick(7, 13, 14, 21), g.dims(g.pick(1, 2, 4), g.pick(0, 1, 1), 4)
    target = [g.pick(dim, dim, 0) for dim in g.pick(shape, shape[::-1], [math.prod(shape), 1])]
    target[g.rng.randrange(len(target))] = g.pick(-1, -1, target[0])
    g.node("Reshape", g.x(shape), target, allowzero=g.pick(0, 1) if opset >= 14 else None)
    return opset


@case
def rearrange(g):
    shape = g.dims(g.pick(1, 2, 4), g.pick(0, 1, 1), 4)
    x, rank = g.x(shape), len(shape)
    g.node("Flatten", x, axis=g.rng.randint(-rank, rank))
    g.node("Transpose", x, perm=g.pick(None, g.rng.sample(range(rank), rank)))
    g.node("Tile", x, g.dims(rank, 0, 3))
    g.node("Expand", x, [*g.dims(g.pick(0, 1)), *(g.pick(1, 3 if dim == 1 else dim) for dim in shape)])
    g.node("Concat", x, x, axis=g.axis(rank))
    g.node("Shape", x, start=g.pick(None, *g.dims(1, -6, 6)), end=g.pick(None, *g.dims(1, -6, 6)))
    return g.pick(15, 21)


@case
def blocks(g):
    block, (channels, height, width) = g.pick(1, 2, 3), g.dims(3)
    x = g.node("DepthToSpace", g.x([2, channels * block**2, height, width]), blocksize=block)
    g.node("SpaceToDepth", x, blocksize=block)
    return g.pick(7, 13)


@case
def gather(g):
    shape = g.dims(g.pick(2, 3, 4), 2)
    x, rank, batch = g.x(shape), len(shape), g.pick(0, 1)
    g.node("Gather", x, g.x(g.dims(g.pick(0, 1, 2), 0), "int64"), axis=g.axis(rank))
    g.node("GatherElements", x, g.x(g.dims(rank, 1, 2), "int64"), axis=g.axis(rank))
    indices = [*shape[:batch], *g.dims(g.pick(0, 1, 2)), g.rng.randint(1, rank - batch)]
    g.node("GatherND", x, g.x(indices, "int64"), batch_dims=batch)
    depth = g.pick(np.int64(4), np.float32(3), np.int64([5]))
    g.node("OneHot", g.x(shape, "int64"), depth, g.pick(np.int64([0, 1]), np.float32([0, 1])), axis=g.axis(rank + 1))
    return 13


@case
def products(g):
    rows, inner, columns, batch = g.dims(4)
    a = g.pick([inner], [rows, inner], [batch, rows, inner], [2, 1, rows, inner])
    b = g.pick([inner], [inner, columns], [batch, inner, columns], [1, inner, columns])
    g.node("MatMul", g.x(a), g.x(b))
    flip_a, flip_b = g.dims(2, 0, 1)
    a, b = [rows, inner][:: 1 - 2 * flip_a], [inner, columns][:: 1 - 2 * flip_b]
    g.node("Gemm", g.x(a), g.x(b), g.ones(columns), transA=flip_a, transB=flip_b)
    return g.pick(7, 13)


@case
def einsum(g):
    sizes = dict(zip("abcB", g.dims(4)))
    terms = ["".join(g.rng.sample("abcB", g.pick(1, 2, 3))) for _ in range(g.pick(1, 2))]
    letters, dots = sorted(set("".join(terms))), g.pick("", "...")
    result = g.pick("", f" -> {dots}{''.join(g.rng.sample(letters, g.rng.randint(0, len(letters))))}")
    operands = [g.x([*([g.pick(1, 3)] if dots else []), *(sizes[letter] for letter in term)]) for term in terms]
    g.node("Einsum", *operands, equation=", ".join(dots + term for term in terms) + result)
    return 12


@case
def ranges(g):
    dtype = g.pick("int64", "int32", "float32", "float64")
    unit = 1 if "int" in dtype else g.pick(0.1, 0.25, 0.3, 1 / 3, 0.01)
    numbers = (*g.dims(2, -30, 30), g.pick(1, 2, 3, -1, -2))
    g.node("Range", *(g.constant(number * unit, dtype) for number in numbers))
    return 11


@case
def recurrent(g):
    op_type, gates, results = g.pick(("RNN", 1, 2), ("GRU", 3, 2), ("LSTM", 4, 3))
    direction, (time, batch, inputs, hidden) = g.pick("forward", "reverse", "bidirectional"), g.dims(4)
    weights = [g.ones(1 + (direction == "bidirectional"), gates * hidden, width) for width in (inputs, hidden)]
    g.results(results, op_type, g.x([time, batch, inputs]), *weights, hidden_size=hidden, direction=direction)
    return g.pick(7, 14)


@case
def normalisations(g):
    shape = g.dims(4)
    x, axis = g.x(shape), g.axis(4)
    g.results(3, "LayerNormalization", x, g.ones(*shape[axis:]), axis=axis)
    g.results(2, "SimplifiedLayerNormalization", x, g.ones(*shape[axis:]), axis=axis)
    g.results(3, "BatchNormalization", x, *(g.ones(shape[1]) for _ in range(4)), training_mode=1)
    g.results(2, "Dropout", x)
    return 17


@case
def spectra(g):
    samples, frame, step = g.rng.randint(16, 40), g.rng.randint(2, 16), g.rng.randint(1, 5)
    x, window = g.x([2, samples, 1]), g.node("HannWindow", frame)
    g.node("STFT", x, step, *g.pick([window], ["", frame]), onesided=g.pick(None, 0, 1))
    g.node("DFT", x, g.pick("", frame), onesided=g.pick(0, 1))
    return 17


@case
def sequences(g):
    shape = g.dims(3)
    axis = g.axis(3)
    sizes = g.pick("", 1, shape[axis], [1] * shape[axis])
    parts = g.node("SplitToSequence", g.x(shape), sizes, axis=axis, keepdims=g.pick(0, 1) if sizes == "" else 1)
    longer = g.node("SequenceInsert", parts, g.node("SequenceAt", parts, -1))
    g.node("ConcatFromSequence", g.pick(longer, g.node("SequenceErase", longer)), axis=g.axis(2), new_axis=g.pick(0, 1))
    return 13


@case
def bounded_sequences(g):
    """Items of different sizes."""
    lengths = g.dims(3)
    x = g.x([2, sum(lengths)])
    parts = g.node("SplitToSequence", x, g.pick(lengths, lengths[0]), axis=1)
    item = g.node("SequenceAt", parts, g.pick(0, -1, g.x([], "int64")))
    parts = g.node("SequenceInsert", parts, g.pick(item, x), g.pick("", 0, -1, g.x([], "int64")))
    parts = g.node("SequenceErase", parts, g.pick("", 0, -2))
    g.node("SequenceAt", parts, g.pick(0, -1))
    g.node("ConcatFromSequence", parts, axis=-1)
    return 13


@case
def preprocessing(g):
    x = g.x(g.dims(2), g.pick("float32", "int64"))
    g.node("ai.onnx.ml.Scaler", x, offset=[1.0], scale=[2.0])
    g.node("ai.onnx.ml.Normalizer", x, norm="L1")
    g.node("ai.onnx.ml.Imputer", g.x(g.dims(2)), imputed_value_floats=[0.0])
    g.node("ai.onnx.ml.OneHotEncoder", x, cats_int64s=[0, 1, 2])
    return 13


@case
def shape_arithmetic(g):
    """Sizes that exporters compute in reals, with signs, and then round."""
    x = g.x(g.dims(2, 3, 50))
    real = g.node("Cast", g.node("Shape", x), to=1)
    real = g.node(g.pick("Mul", "Div"), real, np.float32(g.pick(0.1, 0.3, 0.7, 1.1, 2, 3)))
    real = g.node(g.pick("Floor", "Ceil", "Round", "Identity", "Sqrt"), real)
    whole = g.node("Sub", g.node("Cast", real, to=7), g.rng.randint(0, 20))
    op_type, fmod = g.pick(("Div", None), ("Mod", 0), ("Mod", 1), ("Max", None), ("Min", None))
    g.node("ConstantOfShape", g.node("Abs", g.node(op_type, whole, g.pick(3, -3, 7), fmod=fmod)))
    return 13


@case
def withdrawn(g):
    x = g.x([1, 2, *g.dims(2, 5, 9)])
    g.node("Crop", x, border=g.dims(4, 0, 2), scale=g.pick(None, g.dims(2, 1, 3)))
    g.node("ImageScaler", x, scale=2.0, bias=[0.0, 1.0])
    g.node("DynamicSlice", x, g.dims(1, -4, 4), g.dims(1, -4, 9), [3])
    return g.pick(7, 9)


@case
def regions(g):
    x, count, size = g.x([1, *g.dims(3, 2, 6)]), g.rng.randint(1, 5), g.dims(2)
    boxes, images = g.ones(count, 4), g.constant([0] * count)
    g.node("RoiAlign", x, boxes, images, output_height=size[0], output_width=size[1])
    g.node("com.microsoft.CropAndResize", x, boxes, np.zeros(count, "int32"), np.int32(size))
    g.node("GridSample", x, g.x([1, *size, 2]))
    return 16


@case
def quantised(g):
    kernel, dtype = g.dims(2, 1, 3), g.pick("uint8", "int8")
    x, q, window = g.x([1, 2, *g.dims(2, 7, 12)]), g.quantized(dtype), g.window(kernel)
    weights, w = g.ones(3, 2, *kernel, dtype="int8"), g.quantized("int8")
    dynamic = g.results(3, "DynamicQuantizeLinear", x)[0]
    g.node("ConvInteger", dynamic, g.ones(3, 2, *kernel, dtype="uint8"), **window)
    y = g.node("QLinearConv", g.node("QuantizeLinear", x, *q), *q, weights, *w, *q, **window)
    y = g.node("com.microsoft.QLinearConcat", *q, y, *q, y, *q, axis=g.axis(4))
    y = g.node(f"com.microsoft.QLinear{g.pick('Add', 'Mul')}", y, *q, g.ones(1, dtype=dtype), *q, *q)
    g.node("com.microsoft.QLinearGlobalAveragePool", y, *q, *q, channels_last=g.pick(0, 1))
    g.node("DequantizeLinear", y, *q)
    return 13


@case
def quantised_pool(g):
    x, q, window = g.x(g.dims(4, 4, 12), "uint8"), g.quantized(), g.window(g.dims(2, 1, 4), dilated=False)
    window["ceil_mode"] = g.pick(0, 1)
    if g.pick(True, False):
        g.node("com.microsoft.QLinearAveragePool", x, *q, *q, channels_last=g.pick(0, 1), **window)
    else:
        g.node("com.microsoft.NhwcMaxPool", x, **window)
    return 13


@case
def fused_products(g):
    rows, inner, columns, batch = g.dims(4)
    flags = dict(zip(("transA", "transB", "transBatchA", "transBatchB"), g.dims(4, 0, 1)))

    def operand(letter, first, last):
        first, last = (last, first) if flags[f"trans{letter}"] else (first, last)
        return g.x([first, 2, batch, last] if flags[f"transBatch{letter}"] else [2, batch, first, last])

    g.node("com.microsoft.FusedMatMul", operand("A", rows, inner), operand("B", inner, columns), **flags)
    packed, scales = g.ones(columns, 2, 8, dtype="uint8"), g.ones(columns, 2)
    g.node("com.microsoft.MatMulNBits", g.x([batch, rows, 32]), packed, scales, K=32, N=columns, bits=4, block_size=16)
    weights, scale = g.ones(inner, columns, dtype="int8"), np.float32(0.5)
    g.node("com.microsoft.DynamicQuantizeMatMul", g.x([batch, rows, inner]), weights, scale)
    g.node("com.microsoft.MatMulIntegerToFloat", g.x([batch, rows, inner], "uint8"), weights, scale, scale)
    q, out = g.quantized(), g.pick((), g.quantized())
    g.node("com.microsoft.QGemm", g.x([rows, inner], "uint8"), *q, weights, *g.quantized("int8"), "", *out)
    g.node("com.microsoft.CDist", g.x([rows, inner]), g.x([columns, inner]), metric="euclidean")
    return 17


@case
def attention(g):
    batch, length, keys, past, size, value_size, kv_heads = g.dims(7, 1, 4)
    heads = kv_heads * g.pick(1, 2)
    shapes = [(heads, length, size), (kv_heads, keys, size), (kv_heads, keys, value_size)]
    caches = ["", g.x([batch, kv_heads, past, size]), g.x([batch, kv_heads, past, value_size])]
    if g.pick(True, False):
        g.results(4, "Attention", *(g.x([batch, *shape]) for shape in shapes), *caches)
    else:
        flat = (g.x([batch, rows, count * width]) for count, rows, width in shapes)
        g.results(4, "Attention", *flat, *caches, q_num_heads=heads, kv_num_heads=kv_heads)
    return 23


@case
def fused_attention(g):
    batch, length, past, heads, size = g.dims(5, 1, 4)
    width = heads * size
    x, cache = g.x([batch, length, width]), g.x([batch, heads, past, size])
    g.results(3, "com.microsoft.MultiHeadAttention", x, x, x, "", "", "", cache, cache, num_heads=heads)
    weights, both = (g.ones(width, 3 * width), g.ones(3 * width)), g.x([2, batch, heads, past, size])
    g.results(2, "com.microsoft.Attention", x, *weights, "", g.pick("", both), num_heads=heads, unidirectional=1)
    g.multiple("com.microsoft.SkipLayerNormalization", [x, x, g.ones(width)], ["normal", "", "", "sum"])
    return 17


@case
def grouped_attention(g):
    length, past, kv_heads = g.dims(3, 1, 4)
    heads, cache = kv_heads * g.pick(1, 2), g.x([1, kv_heads, past + g.pick(0, 8), 16])
    widths = g.pick([heads, kv_heads, kv_heads], [heads + 2 * kv_heads, 0, 0])
    operands = [g.x([1, length, 16 * width]) if width else "" for width in widths]
    lengths = np.int32([past + length - 1]), np.int32(past + length)
    counts = {"num_heads": heads, "kv_num_heads": kv_heads}
    g.results(3, "com.microsoft.GroupQueryAttention", *operands, cache, cache, *lengths, **counts)
    return 17


@case
def scan(g):
    opset, (time, width), body = g.pick(8, 9, 16), g.dims(2), Graph("body")
    total = body.node("Add", body.input("total"), body.input("row"))
    body.returning(total, body.node("Concat", total, "row", axis=0))
    if opset == 8:
        g.results(2, "Scan", "", g.x([3, width]), g.x([3, time, width]), body=body, num_scan_inputs=1)
    else:
        axes = {"scan_input_axes": [g.pick(0, 1)], "scan_output_axes": [g.pick(0, 1)]}
        rows = g.x([width, time] if axes["scan_input_axes"][0] else [time, width])
        g.results(2, "Scan", g.x([width]), rows, body=body, num_scan_inputs=1, **axes)
    return opset


@case
def loop(g):
    x, body = g.x(g.dims(2)), Graph("body")
    step, going = body.input("step", (), "int64"), body.input("going", (), "bool")
    total = body.node("Add", body.input("total"), x)
    body.returning(body.node("Identity", going), total, body.node("Gather", total, step))
    trips = g.node("Gather", g.node("Shape", x), 0)
    g.results(2, "Loop", trips, g.pick("", True), x, body=body)
    return g.pick(11, 13, 16)


@case
def bounded_loop(g):
    """What TorchScript writes for a loop that appends to a list, extends a tensor and slices by its counter."""
    x, body = g.x(g.dims(2)), Graph("body")
    step, going = body.input("step", (), "int64"), body.input("going", (), "bool")
    start = body.node("Unsqueeze", step, [0])
    row = body.node("Slice", x, start, body.node("Add", start, [1]))
    rows = body.node("SequenceInsert", body.input("rows", dtype=None), row)
    body.returning(body.node("Identity", going), rows, body.node("Concat", body.input("all"), row, axis=0), row)
    trips = g.node("Gather", g.node("Shape", x), 0)
    rows, grown, _ = g.results(3, "Loop", trips, g.pick("", True), g.node("SequenceEmpty"), x, body=body)
    g.node("ConcatFromSequence", rows, axis=g.pick(0, 1), new_axis=g.pick(0, 1))
    g.node("Relu", grown)
    return 16


@case
def branch(g):
    """What PyTorch writes for a squeeze of an open dimension."""
    x, squeezed, kept = g.x([3, g.pick(1, 2)]), Graph("then"), Graph("else")
    squeezed.returning(squeezed.node("Squeeze", x, [1]))
    kept.returning(kept.node("Identity", x))
    is_one = g.node("Equal", g.node("Gather", g.node("Shape", x), [1]), [1])
    g.node("If", is_one, then_branch=squeezed, else_branch=kept)
    return 13


@case
def bounded_selections(g):
    shape = g.dims(2, 2, 6)
    x = g.x(shape)
    found = g.node("Transpose", g.node("NonZero", g.node("Greater", x, np.float32(0))))
    kept = g.node("GatherND", x, found)
    dims = g.node("Concat", g.node("Shape", kept), [-1], axis=0)
    dims = g.node("Where", g.node("Equal", dims, [-1, -1]), [1, 1], dims)
    g.node("Expand", g.ones(1, 3), dims)
    g.node("Slice", kept, g.dims(1, -4, 4), [g.pick(-2, 3, 2**63 - 1)], [0], [g.pick(1, 2)])
    g.node("Range", 0, g.node("Size", kept), g.pick(1, 2))
    g.results(4, "Unique", g.node("Round", x), axis=g.pick(None, 0, -1))
    g.node("Compress", x, g.x([shape[0]], "bool"), axis=g.pick(None, 0))
    return 13
