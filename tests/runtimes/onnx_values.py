"""Random ONNX graphs for checking values: the attributes that leave sizes alone, and chains that invite fusing."""

import numpy as np

from tests.runtimes import onnx_cases

CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


class Draw(onnx_cases.Draw):
    """With weights that differ, since ones would hide a wrong layout."""

    def ones(self, *shape, dtype="float32"):
        if np.dtype(dtype).kind != "f":
            return self.constant(self.numbers().integers(0, 4, shape), dtype)
        return self.constant(self.numbers().uniform(0.1, 1, shape), dtype)

    def numbers(self):
        return np.random.default_rng(self.rng.getrandbits(32))

    def weight(self, *shape, spread=0.5):
        return self.constant(self.numbers().normal(0, spread, shape), "float32")

    def real(self, value):
        return self.constant(value, "float32")

    def broadcasting(self, shape):
        return [self.pick(1, size, size) for size in shape[self.rng.randint(0, len(shape)) :]]

    def integers(self, shape):
        """Around 0, and none of them 0."""
        whole = self.node("Cast", self.node("Mul", self.x(shape), self.real(5)), to=self.pick(6))
        return self.node("Add", self.node("Mul", whole, np.int32(2)), np.int32(1))


_UNARY = "Abs Neg Ceil Floor Round Sign Relu Sigmoid Tanh Softplus Softsign Selu HardSwish Mish Erf Sin Cos Gelu IsNaN"


@case
def unary(g):
    spread = g.pick(1, 1, 10, 200)
    x = g.node("Mul", g.x(g.dims(g.pick(0, 1, 2, 4), 1, 9)), g.real(spread))
    halves = g.node("Div", g.node("Floor", x), g.real(2))
    for op_type in _UNARY.split():
        g.node(op_type, g.pick(x, halves))
    for op_type in ("Sqrt", "Log", "Reciprocal"):
        g.node(op_type, g.node("Max", g.node("Abs", x), g.real(1e-6)))
    g.node("Exp", g.node("Min", x, g.real(80)))
    g.node("Gelu", x, approximate="tanh")
    g.node("Elu", x, alpha=g.pick(0.3, 1.0, 2.0))
    g.node("LeakyRelu", x, alpha=g.pick(0.0, 0.1, 2.0, -0.5))
    g.node("HardSigmoid", x, alpha=g.pick(0.2, 1 / 6), beta=g.pick(0.5, 0.3))
    g.node("Clip", x, *(g.pick("", g.real(g.pick(-1, 0, 0.5, 6))) for _ in range(2)))
    g.node("Pow", g.node("Abs", x), g.real(g.pick(0, 1, 2, 3, 0.5, -1, 1.7)))
    g.node("Pow", x, g.real(g.pick(2, 3, 4, 5, -2)))
    return 20


@case
def binary(g):
    shape, whole = g.dims(g.pick(0, 1, 2, 3, 4, 5), 1, 5), g.pick(False, True)
    a, b = ((g.integers if whole else g.x)(g.pick(shape, g.broadcasting(shape))) for _ in range(2))
    if not whole:
        b = g.pick(b, g.weight(*g.broadcasting(shape)))
        g.node("PRelu", g.x(shape), g.weight(*g.broadcasting(shape)))
        g.node("Pow", g.node("Abs", a), b)
        g.node("Mean", a, b, a)
    a, b = g.pick((a, b), (b, a))
    for op_type in ("Add", "Sub", "Mul", "Div", "Max", "Min", "Equal", "Greater", "LessOrEqual"):
        g.node(op_type, a, b)
    g.node("Mod", a, b, fmod=g.pick(0, 1) if whole else 1)
    less, negative = g.node("Less", a, b), g.node("Less", a, g.node("Neg", a))
    g.node(g.pick("And", "Or", "Xor", "Equal"), less, g.node("Not", negative))
    g.node("Where", g.pick(less, negative), a, b)
    g.node("Cast", g.pick(a, less), to=g.pick(1, 6, 7, 9))
    return 17


@case
def masked_softmax(g):
    shape = g.dims(g.pick(1, 2, 3, 4, 5), 2, 11)
    axis, mask = g.axis(len(shape)), g.numbers().random(shape) < 0.3
    np.moveaxis(mask, axis, 0)[0] = False
    x = g.node("Mul", g.x(shape), g.real(g.pick(1, 50)))
    x = g.node("Add", x, g.real(np.where(mask, g.pick(-1e4, -3e38, -np.inf), g.pick(0, -200))))
    g.node("Softmax", x, axis=axis)
    g.node("LogSoftmax", g.node("Max", x, g.real(-1e4)), axis=axis)
    return 13


@case
def extremes(g):
    shape = g.dims(g.pick(1, 2, 3, 4), 1, 18)
    x = g.node("Add", g.node("Round", g.x(shape)), g.real(g.pick(-9, 0, 9)))
    for op_type in ("ReduceMax", "ReduceMin"):
        g.node(op_type, x, axes=g.axes(len(shape)), keepdims=g.pick(0, 1))
    g.node(g.pick("ArgMax", "ArgMin"), x, axis=g.axis(len(shape)), select_last_index=g.pick(0, 1))
    axis = g.axis(len(shape))
    g.results(2, "TopK", x, [g.rng.randint(1, shape[axis])], axis=axis, largest=g.pick(0, 1))
    return 13


@case
def resize_modes(g):
    mode, factors = g.pick("nearest", "linear", "cubic"), [g.pick(2, 2, 3, 0.5, 1.5, 1) for _ in range(2)]
    attributes = {
        "coordinate_transformation_mode": g.pick("half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"),
        "nearest_mode": g.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
        "cubic_coeff_a": g.pick(-0.5, -0.75),
        "exclude_outside": g.pick(0, 1) if mode == "cubic" else 0,
    }
    g.node(
        "Resize", g.x([*g.dims(2, 1, 5), *g.dims(2, 2, 9)]), "", np.float32([1, 1, *factors]), mode=mode, **attributes
    )
    return 13


@case
def odd_windows(g):
    """Images of any smallness under any padding: the runtime picks among many kernels by these."""
    op_type = g.pick("Conv", "Conv", "Conv", "ConvTranspose", "MaxPool", "AveragePool")
    kernel, strides = ([g.pick(*choices) for _ in range(2)] for choices in ((1, 1, 2, 3, 3, 5), (1, 1, 2, 3)))
    kernel, strides = g.pick((kernel, strides), (kernel[:1] * 2, strides[:1] * 2))
    dilations = [g.pick(1, 1, 1, 2, 3) if "Conv" in op_type else 1 for _ in range(2)]
    spans = [(size - 1) * step + 1 for size, step in zip(kernel, dilations)]
    pads = [g.pick(span // 2, span // 2, g.rng.randrange(span)) for span in spans * 2]
    groups, inputs, outputs = g.pick((1, g.pick(1, 3, 8, 32), g.pick(1, 4, 9, 32)), (g.pick(3, 8, 16), 1, 1), (2, 2, 3))
    x = g.x([g.pick(1, 2), groups * inputs, *(g.pick(1, 2, 3, 5, 9, 20) for _ in range(2))])
    window = {"kernel_shape": kernel, "strides": strides, "pads": pads}
    if "Pool" in op_type:
        g.node(op_type, x, ceil_mode=g.pick(0, 1), **window)
    else:
        channels = (groups * outputs, inputs) if op_type == "Conv" else (groups * inputs, outputs)
        weights = g.weight(*channels, *kernel, spread=0.2)
        g.node(op_type, x, weights, g.weight(groups * outputs), group=groups, dilations=dilations, **window)
    return 19


@case
def transposed_views(g):
    """Equal dimensions, which make a transposition look as if it did nothing."""
    shape = [g.pick(1, 3, 3) for _ in range(g.pick(2, 3, 4, 5))]
    turned = g.node("Transpose", g.node("Neg", g.x(shape)), perm=g.rng.sample(range(len(shape)), len(shape)))
    g.node("Reshape", turned, g.pick([-1], [0, -1]))
    return 13


@case
def wide_products(g):
    """Sizes around the widths of the runtime's vector kernels."""
    rows, inner, columns = (g.pick(1, 1, 2, 7, 16, 33, 70) for _ in range(3))
    stack, flips = g.pick([], [], [2], [2, 3]), (g.pick(0, 1), g.pick(0, 1))
    shapes = [*stack, *[rows, inner][:: 1 - 2 * flips[0]]], [*g.pick([], stack), *[inner, columns][:: 1 - 2 * flips[1]]]
    weight = g.pick(None, 0, 1, 1)
    a, b = (g.weight(*shape) if side == weight else g.x(shape) for side, shape in enumerate(shapes))
    for side, shape in enumerate(shapes):
        if flips[side]:
            flipped = g.node("Transpose", (a, b)[side], perm=[*range(len(shape) - 2), len(shape) - 1, len(shape) - 2])
            a, b = (a, flipped) if side else (flipped, b)
    y = g.node("MatMul", a, b)
    for op_type in g.rng.sample(("Add", "Mul", "Sub"), g.pick(0, 1, 2)):
        y = g.node(op_type, y, g.weight(*g.pick([], [columns])))
    g.returning(g.pick(y, g.node("Relu", y), g.node("Clip", y, g.real(0), g.real(6))))
    return 13


@case
def idioms(g):
    shape = g.dims(g.pick(2, 3), 2, 20)
    x, axes = g.node("Mul", g.x(shape), g.real(3)), g.pick([-1], [-1], [0])
    centred = g.node("Sub", x, g.node("ReduceMean", x, axes=axes))
    variance = g.node("ReduceMean", g.node("Pow", centred, g.real(2)), axes=axes)
    y = g.node("Div", centred, g.node("Sqrt", g.node("Add", variance, g.real(g.pick(1e-5, 0.1)))))
    y = g.node("Add", g.node("Mul", y, g.weight(shape[-1])), g.weight(*g.pick(shape[-1:], shape[-1:], shape)))
    twice = g.node("Add", g.node("Erf", g.node("Div", y, g.real(g.pick(2**0.5, 2**0.5, 1.5)))), g.real(1))
    a, b, c = g.rng.sample([g.pick(y, y, x), twice, g.real(0.5)], 3)
    g.node("Mul", g.node("Mul", a, b), c)
    return 13


@case
def quantised_dynamically(g):
    shape, columns = g.dims(g.pick(2, 3), 1, 20), g.pick(1, 5)
    stored, scale, zero_point = g.results(3, "DynamicQuantizeLinear", g.x(shape))
    weights = g.numbers().integers(-64, 64, (shape[-1], columns)).astype("int8")
    product = g.node("MatMulInteger", stored, weights, zero_point, g.pick(np.int8(3), np.zeros(columns, "int8")))
    g.node("Mul", g.node("Cast", product, to=1), scale)
    return 13


@case
def suppression(g):
    batch, classes, count = 1, g.pick(1, 1, 1, 2), g.pick(5, 30)
    boxes, centred = g.x([batch, count, 4]), g.pick(0, 1)
    scores = g.node("Sigmoid", g.x([batch, classes, count]))
    limits = [g.pick(2, 100, 2**63 - 1)], np.float32([g.pick(0.1, 0.5)]), np.float32([g.pick(0, 0.3)])
    kept = g.node("NonMaxSuppression", g.node("Abs", boxes), scores, *limits[: g.pick(2, 3)], center_point_box=centred)
    g.returning(kept, g.node("Gather", boxes, g.node("Gather", kept, np.int64(2), axis=1), axis=1))
    return 13


class _Chain:
    """Layers on NCHW images, each reading some earlier image."""

    def __init__(self, g, batch, after=lambda x: x, weight=None):
        self.g, self.after, self.weight = g, after, weight or (lambda *shape, axis: g.weight(*shape))
        shape = (g.pick(1, 3, 4, 8, 17), *g.dims(2, 5, 12))
        self.images = [(after(g.x([batch, *shape])), shape)]

    def grow(self, layers):
        for _ in range(self.g.rng.randint(2, 8)):
            x, shape = self.g.pick(self.images[-1], self.images[-1], self.g.pick(*self.images))
            y, shape = getattr(self, self.g.pick(*layers))(x, *shape)
            self.images.append((self.after(y), shape))
        return self.images[-1]

    def _window(self, height, width):
        g = self.g
        kernel, strides = [g.pick(1, 3, 3, 2, 5) for _ in range(2)], g.pick([1, 1], [1, 1], [2, 2], [1, 2])
        kernel = [min(pair) for pair in zip(g.pick(kernel, kernel[:1] * 2), (height, width))]
        pads = [g.pick(size // 2, size // 2, 0) for size in kernel] * 2
        sizes = [(n + 2 * pad - k) // s + 1 for n, pad, k, s in zip((height, width), pads, kernel, strides)]
        return {"kernel_shape": kernel, "strides": strides, "pads": pads}, sizes

    def conv(self, x, channels, *sizes):
        g, (window, sizes) = self.g, self._window(*sizes)
        groups = g.pick(1, 1, channels, 2 - channels % 2)
        outputs = groups * g.pick(1, 1, 2, 8 if groups < 3 else 1)
        weights = self.weight(outputs, channels // groups, *window["kernel_shape"], axis=0)
        return g.node("Conv", x, weights, g.pick("", g.weight(outputs)), group=groups, **window), (outputs, *sizes)

    def dilated(self, x, channels, *sizes):
        groups = self.g.pick(1, channels)
        weights = self.weight(channels, channels // groups, 3, 3, axis=0)
        return self.g.node("Conv", x, weights, group=groups, dilations=[2, 2], pads=[2] * 4), (channels, *sizes)

    def spread(self, x, channels, *sizes):
        g, kernel, outputs = self.g, self.g.pick(2, 3, 4), self.g.pick(1, 4)
        weights, pads = self.weight(channels, outputs, kernel, kernel, axis=1), [int(kernel > 2)] * 4
        y = g.node("ConvTranspose", x, weights, g.weight(outputs), strides=[2, 2], pads=pads)
        return y, (outputs, *(2 * size - (kernel == 3) for size in sizes))

    def pool(self, x, channels, *sizes):
        window, sizes = self._window(*sizes)
        counted = self.g.pick({}, {"count_include_pad": 0}, {"count_include_pad": 1})
        return self.g.node("AveragePool" if counted else "MaxPool", x, **window, **counted), (channels, *sizes)

    def norm(self, x, *shape):
        g, channels = self.g, shape[0]
        return g.node("BatchNormalization", x, *(g.weight(channels) for _ in range(3)), g.ones(channels)), shape

    def affine(self, x, *shape):
        g = self.g
        term = g.ones(*g.pick((), (shape[0], 1, 1), (1, shape[0], 1, 1), (shape[2],), shape))
        op_type = g.pick("Add", "Sub", "Mul", "Div")
        return g.node(op_type, *g.pick((x, term), (x, term) if op_type == "Div" else (term, x))), shape

    def activation(self, x, *shape):
        g = self.g
        if gate := g.pick(None, None, None, "Sigmoid", "HardSigmoid"):
            return g.node("Mul", x, g.node(gate, x, alpha=1 / 6 if gate == "HardSigmoid" else None)), shape
        others = {"Clip": (g.real(0), g.real(6)), "PRelu": (g.weight(shape[0], 1, 1),)}
        op_type = g.pick("Relu", "Relu", "Clip", "PRelu", "Tanh", "LeakyRelu")
        return g.node(op_type, x, *others.get(op_type, ())), shape

    def join(self, x, *shape):
        other, other_shape = self.g.pick(*(image for image in self.images if image[1][1:] == shape[1:]))
        if other_shape == shape and self.g.pick(True, False):
            return self.g.node(self.g.pick("Add", "Mul", "Sub"), x, other), shape
        return self.g.node("Concat", x, other, axis=1), (shape[0] + other_shape[0], *shape[1:])

    def gate(self, x, *shape):
        g = self.g
        mean = g.pick(g.node("GlobalAveragePool", x), g.node("ReduceMax", x, axes=g.pick([1], [2, 3])))
        return g.node(g.pick("Mul", "Add"), *g.pick((x, self.after(mean)), (self.after(mean), x))), shape

    def pad(self, x, channels, height, width):
        top, left, bottom, right = self.g.dims(4, 0, 2)
        mode = self.g.pick("constant", "constant", "edge")
        y = self.g.node("Pad", x, [0, 0, top, left, 0, 0, bottom, right], mode=mode)
        return y, (channels, height + top + bottom, width + left + right)

    def part(self, x, *shape):
        axis, step = self.g.pick(0, 1, 2), self.g.pick(1, 2)
        start = min(1, shape[axis] - 1)
        sliced = tuple(len(range(start, size, step)) if at == axis else size for at, size in enumerate(shape))
        return self.g.node("Slice", x, [start], [99], [axis + 1], [step]), sliced

    def turn(self, x, *shape):
        perm = self.g.pick((1, 2, 0), (2, 0, 1), (0, 2, 1))
        return self.g.node("Transpose", x, perm=[0, *(axis + 1 for axis in perm)]), tuple(shape[axis] for axis in perm)

    def enlarge(self, x, channels, height, width):
        y = self.g.node("Resize", x, "", np.float32([1, 1, 2, 2]), mode=self.g.pick("nearest", "linear"))
        return y, (channels, 2 * height, 2 * width)

    def classify(self, x, shape):
        g, flat = self.g, self.after(self.g.node("Flatten", x))
        by_row, size = g.pick(0, 1), int(np.prod(shape))
        weights = self.weight(*((5, size) if by_row else (size, 5)), axis=1 - by_row)
        return self.after(g.node("Gemm", flat, weights, g.weight(5), transB=by_row))


_LAYERS = "conv conv conv dilated spread pool norm affine affine activation activation join gate pad part turn enlarge"


@case
def image_chain(g):
    chain = _Chain(g, g.pick(1, 2, "batch"))
    last = chain.grow(_LAYERS.split())
    g.returning(g.pick(last[0], chain.classify(*last)))
    return 13


STEP = 1 / 16


def _snapped(g, x, step=STEP):
    dtype, middle = g.pick(("int8", 0), ("int8", 0), ("uint8", 128))
    grid = g.real(step), g.constant(middle + g.rng.randint(-20, 20), dtype)
    return g.node("DequantizeLinear", g.node("QuantizeLinear", x, *grid), *grid)


@case
def stepped_pair(g):
    shape = g.dims(g.pick(1, 2, 3, 4, 4, 5), 1, 9)
    other = g.pick(shape, shape[-1:], [1], [], [1] * (len(shape) - 1) + shape[-1:], g.broadcasting(shape))
    a, b = _snapped(g, g.x(shape), 0.0313), _snapped(g, g.pick(g.x, lambda dims: g.weight(*dims))(other), 0.0217)
    y = g.node(g.pick("Add", "Mul"), *g.pick((a, b), (b, a)))
    g.returning(_snapped(g, g.pick(y, y, g.node("Relu", y), g.node("Clip", y, g.real(0), g.real(6)))))
    return 13


@case
def stepped_layer(g):
    """One layer between QuantizeLinear and DequantizeLinear, since a second would amplify the one step allowed."""

    def weight(*shape, axis):
        scales = g.pick(np.float32(0.004), g.numbers().uniform(0.001, 0.005, shape[axis]).astype("float32"))
        zero_points = np.full(np.shape(scales), g.pick(0, 0, 5), "int8")
        stored = g.numbers().integers(-127, 128, shape).astype("int8")
        return g.node("DequantizeLinear", stored, scales, zero_points, axis=axis)

    chain = _Chain(g, g.pick(1, 2), lambda x: _snapped(g, x, g.pick(STEP, 0.03)), weight)
    (x, shape), layer = chain.images[0], g.pick(*_LAYERS.split(), "classify", "classify", "join")
    chain.after = lambda x: x
    if layer == "join":
        chain.images.append((_snapped(g, g.x([1, *shape]), 0.021), shape))
    y = chain.classify(x, shape) if layer == "classify" else getattr(chain, layer)(x, *shape)[0]
    g.returning(_snapped(g, g.pick(y, y, g.node("Relu", y), g.node("Clip", y, g.real(0), g.real(6)))))
    return 13
