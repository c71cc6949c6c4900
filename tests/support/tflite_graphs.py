"""Seeded random .tflite models that TFLite Micro can run, on NHWC tensors of one type and one quantisation."""

import math
import random

import numpy as np

from sample_graphs.builders.tflite import ModelBuilder

LARGEST = 6000
"""A tensor with more elements than this is not read again."""

LAYERS = []
"""Functions of a `Grower` and an operand. They give one result, several, or None if the operand does not suit."""


def random_model(seed, dtype, layers=14, control_flow=True):
    model, rng = ModelBuilder(seed), random.Random(seed)
    grower = Grower(model.main, rng, depth=2 if control_flow else 0)
    setup = grower.setup = model.graph("setup") if control_flow else None
    if setup:
        model.main.op("CALL_ONCE", [], subgraph=setup.index)
    for _ in range(rng.randint(1, 2)):
        shape = (rng.choice((1, 1, 2)), rng.randint(3, 12), rng.randint(2, 9), rng.choice((3, 4, 8, 16)))
        grower.values.append(model.main.input(shape, dtype))
    grower.grow(layers)
    read = {index for operator in model.main.operators for index in operator["inputs"]}
    model.main.outputs += [x for x in grower.values if x.index not in read or rng.random() < 0.1]
    return model


class Grower:
    def __init__(self, graph, rng, depth, setup=None):
        self.graph, self.rng, self.depth, self.setup = graph, rng, depth, setup
        self.values = []

    def grow(self, layers):
        while layers:
            small = [x for x in self.values if math.prod(x.shape) <= LARGEST]
            operand = self.rng.choice(small[-2:] if self.rng.random() < 0.7 else small)
            if results := self.rng.choice(LAYERS)(self, operand):
                self.values += results if isinstance(results, list) else [results]
                layers -= 1

    def matching(self, x, but=None):
        """A tensor of the same shape, but for one axis."""

        def outline(value):
            return [dim for axis, dim in enumerate(value.shape) if axis != but]

        return self.rng.choice([x, *(y for y in self.values if y != x and outline(y) == outline(x))][-3:])

    def function(self, *arguments):
        graph = self.graph.model.graph(f"function{len(self.graph.model.graphs)}")
        for x in arguments:
            graph.input(x.shape, x.dtype)
        return graph

    def transform(self, graph, x):
        """Some layers in a function that give a tensor like `x`, on which everything they compute has an effect."""
        inner = Grower(graph, self.rng, self.depth - 1, self.setup)
        inner.values.append(x)
        inner.grow(self.rng.randint(0, 3))
        for y in inner.values[1:]:
            if y.shape != x.shape:
                y = graph.op("MEAN", [y, graph.constant([0, 1, 2, 3])], graph.like(y, (1, 1, 1, 1)), keep_dims=True)
            x = graph.elementwise("SUB", x, y)
        return x


def layer(weight=1):
    def register(add):
        LAYERS.extend([add] * weight)
        return add

    return register


def window(rng, x):
    kernel = rng.choice((1, 2, 3, 3, 5))
    fits = kernel <= min(x.shape[1:3])
    return {"kernel": kernel, "stride": rng.choice((1, 1, 2, 3)), "padding": rng.choice(("same", "valid")[: 1 + fits])}


@layer(4)
def conv(s, x):
    options = window(s.rng, x)
    dilation = s.rng.choice((1, 2)) if options["padding"] == "same" else 1
    return s.graph.conv(x, s.rng.choice((2, 4, 8, 16, 21)), dilation=dilation, **options)


@layer(2)
def depthwise(s, x):
    return s.graph.depthwise(x, multiplier=s.rng.choice((1, 1, 2)), **window(s.rng, x))


@layer(2)
def pool(s, x):
    return s.graph.pool(x, s.rng.choice(("MAX_POOL_2D", "AVERAGE_POOL_2D")), **window(s.rng, x))


@layer()
def transposed_conv(s, x):
    g, shape = s.graph, (x.shape[0], 2 * x.shape[1], 2 * x.shape[2], 4)
    weights, bias = g.weights(x, (4, 2, 2, x.shape[3]))
    return g.op("TRANSPOSE_CONV", [g.constant(shape), weights, x, bias], g.like(x, shape), stride_h=2, stride_w=2)


@layer()
def dense(s, x):
    y = s.graph.dense(x, s.rng.choice((3, 8, 20)))
    return s.graph.reshape(y, (*x.shape[:3], y.shape[1]))


@layer()
def product(s, x):
    other, flipped = s.matching(x, but=2), s.rng.random() < 0.5
    if flipped:
        other = s.graph.op("TRANSPOSE", [other, s.graph.constant([0, 1, 3, 2])], swapped(s.graph, other))
    result = s.graph.like(x, (*x.shape[:3], other.shape[3 if flipped else 2]))
    return s.graph.op("BATCH_MATMUL", [x, other], result, transpose_b=not flipped)


def swapped(g, x):
    return g.like(x, (*x.shape[:2], x.shape[3], x.shape[2]))


@layer(4)
def binary(s, x):
    other = s.matching(x) if s.rng.random() < 0.7 else reduce(s, x)
    return s.graph.elementwise(s.rng.choice(("ADD", "SUB", "MUL", "MAXIMUM")), *s.rng.sample([x, other], 2))


@layer(2)
def unary(s, x):
    return s.graph.elementwise(s.rng.choice(("RELU", "LEAKY_RELU", "ABS")), x, alpha=0.3)


@layer()
def retype(s, x):
    g = s.graph
    if x.scale is None:
        return g.op("DEQUANTIZE", [g.op("QUANTIZE", [x], g.tensor(x.shape, "int16"))], g.like(x))
    return g.op("QUANTIZE", [g.op("DEQUANTIZE", [x], g.tensor(x.shape, "float32"))], g.like(x))


@layer()
def softmax(s, x):
    g, quantization = s.graph, {"int8": (1 / 256, -128), "int16": (2**-15, 0)}.get(x.dtype, ())
    y = g.op("SOFTMAX", [x], g.tensor(x.shape, x.dtype, *quantization), beta=1.0)
    return g.op("QUANTIZE", [y], g.like(x)) if quantization else y


@layer()
def reduce(s, x):
    axes = s.rng.sample(range(4), s.rng.randint(1, 2))
    shape = [1 if axis in axes else dim for axis, dim in enumerate(x.shape)]
    builtin = s.rng.choice(("MEAN", "SUM", "REDUCE_MAX")[: 2 if x.dtype == "int16" else 3])
    return s.graph.op(builtin, [x, s.graph.constant(axes)], s.graph.like(x, shape), keep_dims=True)


@layer(4)
def concat(s, x):
    axis = s.rng.choice((0, 1, 1, 2, 3, 3))
    members = [x, *(s.matching(x, but=axis) for _ in range(s.rng.randint(1, 2)))]
    return s.graph.concat(s.rng.sample(members, len(members)), axis)


@layer(2)
def split(s, x):
    axis = s.rng.randrange(4)
    return None if x.shape[axis] % 2 else s.graph.split(x, 2, axis)


@layer(2)
def cut(s, x):
    axis, begin, size = s.rng.choice((0, 1, 1, 1, 3)), [0] * 4, list(x.shape)
    begin[axis] = s.rng.randrange(size[axis])
    size[axis] = s.rng.randint(1, size[axis] - begin[axis])
    if s.rng.random() < 0.5:
        return s.graph.slice(x, begin, size)
    operands = [x, *map(s.graph.constant, (begin, np.add(begin, size), [1] * 4))]
    return s.graph.op("STRIDED_SLICE", operands, s.graph.like(x, size))


@layer()
def restack(s, x):
    g, axis = s.graph, s.rng.randrange(3)
    if x.shape[axis] > 6:
        return None
    parts = [g.like(x, np.delete(x.shape, axis).tolist()) for _ in range(x.shape[axis])]
    g.op("UNPACK", [x], *parts, count=len(parts), axis=axis)
    return g.op("PACK", s.rng.sample(parts, len(parts)), g.like(x), count=len(parts), axis=axis)


@layer(2)
def pad(s, x):
    pads = [(0, 0), *((s.rng.randint(0, 2), s.rng.randint(0, 2)) for _ in range(2)), (0, s.rng.choice((0, 4)))]
    if x.dtype == "int16" or min(x.shape[1:]) < 4 or s.rng.random() < 0.6:
        return s.graph.pad(x, pads)
    result = s.graph.like(x, np.add(x.shape, np.sum(pads, axis=1)).tolist())
    return s.graph.op("MIRROR_PAD", [x, s.graph.constant(pads)], result, symmetric=1)


@layer(2)
def rearrange(s, x):
    g, result = s.graph, swapped(s.graph, x)
    if s.rng.random() < 0.6:
        return g.op("RESHAPE", [x, g.constant(result.shape)], result)
    return g.op("TRANSPOSE", [x, g.constant([0, 1, 3, 2])], result)


@layer()
def resize(s, x):
    size = (2 * x.shape[1], x.shape[2] + 1)
    result = s.graph.like(x, (x.shape[0], *size, x.shape[3]))
    return s.graph.op("RESIZE_NEAREST_NEIGHBOR", [x, s.graph.constant(size)], result)


def weight_like(g, x):
    return g.constant(g.model.rng.integers(-50, 50, x.shape), x.dtype)


@layer()
def folded(s, x):
    """An operator on weights alone, which the runtime runs like any other."""
    return s.graph.elementwise("ADD", x, s.graph.elementwise("RELU", weight_like(s.graph, x)))


@layer()
def branch(s, x):
    if not s.depth:
        return None
    g, other = s.graph, s.rng.choice((s.matching(x), weight_like(s.graph, x)))
    first = g.slice(x, [0] * 4, [1] * 4)
    first = g.op("DEQUANTIZE", [first], g.tensor(first.shape, "float32")) if x.scale else first
    condition = g.op("GREATER", [first, g.constant(0, "float32")], g.tensor(first.shape, "bool"))
    then, otherwise = s.function(x, other), s.function(x, other)
    then.outputs.append(s.transform(then, then.elementwise("ADD", *then.inputs)))
    otherwise.outputs.append(s.transform(otherwise, otherwise.inputs[1]))
    return g.op("IF", [condition, x, other], g.like(x), then_subgraph=then.index, else_subgraph=otherwise.index)


@layer()
def loop(s, x):
    if not s.depth:
        return None
    g, arguments = s.graph, [s.graph.constant([0]), x, s.matching(x)]
    condition, body = s.function(*arguments), s.function(*arguments)
    limit = condition.constant([s.rng.randint(0, 3)])
    condition.outputs.append(condition.op("LESS", [condition.inputs[0], limit], condition.tensor((1,), "bool")))
    count, a, b = body.inputs
    body.outputs += body.elementwise("ADD", count, body.constant([1])), b, s.transform(body, a)
    results = [g.like(value) for value in arguments]
    g.op("WHILE", arguments, *results, condition_subgraph=condition.index, body_subgraph=body.index)
    return results[1:]


@layer()
def delay(s, x):
    """What the operand was in the run before, through a resource variable."""
    if not s.setup:
        return None
    g, name = s.graph, f"variable{len(s.setup.operators)}"
    handles = [graph.op("VAR_HANDLE", [], graph.tensor((), "resource"), shared_name=name) for graph in (s.setup, g)]
    s.setup.op("ASSIGN_VARIABLE", [handles[0], weight_like(s.setup, x)])
    before = g.op("READ_VARIABLE", [handles[1]], g.like(x))
    g.op("ASSIGN_VARIABLE", [handles[1], x])
    return before
