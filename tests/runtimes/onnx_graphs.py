"""Seeded random ONNX models. Each node is tried on real values, so that whatever is kept is valid."""

import random

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

OPSET = 21


def evaluate(node, operands):
    """A node's results, from its operands by name."""
    with np.errstate(all="ignore"):
        return [np.array(result) for result in ReferenceEvaluator(node, opsets={"": OPSET}).run(None, operands)]


def _typed(name, value, shaped=False):
    kind = helper.np_dtype_to_tensor_dtype(value.dtype)
    return helper.make_tensor_value_info(name, kind, value.shape if shaped else None)


class _Grower:
    def __init__(self, seed, outer=None):
        self.random = outer.random if outer else random.Random(seed)
        self.numbers = outer.numbers if outer else np.random.default_rng(seed)
        self.names = outer.names if outer else (f"t{index}" for index in range(10**6))
        self.depth = outer.depth + 1 if outer else 0
        self.values, self.weights = (dict(outer.values), outer.weights) if outer else ({}, {})
        self.bounded = outer.bounded if outer else set()
        self.nodes, self.inputs = [], []

    def noise(self, shape):
        return np.asarray(self.numbers.standard_normal(shape), np.float32)

    def input(self, value):
        self.inputs.append(name := next(self.names))
        self.values[name] = np.asarray(value)
        return name

    def weight(self, value):
        self.weights[name := next(self.names)] = np.asarray(value)
        return name

    def ints(self, *values):
        return self.weight(np.array(values, np.int64))

    def pick(self, fits=lambda value: True):
        names = [name for name, value in self.values.items() if value.dtype == np.float32 and fits(value)]
        return self.random.choice(names[-4:] if self.random.random() < 0.6 else names)

    def like(self, x):
        """A tensor that surely has x's shape."""
        other = self.pick(lambda value: value.shape == self.values[x].shape)
        return other if self.bounded.isdisjoint((x, other)) else x

    def add(self, kind, *inputs, results=1, varies=False, **attrs):
        outputs = [next(self.names) for _ in range(results)]
        node = helper.make_node(kind, inputs, outputs, f"n{outputs[0]}", **attrs)
        values = evaluate(node, self.weights | self.values)
        if len(values) != results or any(value.size > 1500 or value.ndim > 5 for value in values):
            raise ValueError("too large")
        self.nodes.append(node)
        self.values |= zip(outputs, values)
        if varies or not self.bounded.isdisjoint(inputs):
            self.bounded.update(outputs)
        return outputs[0]

    def axis(self, shape):
        return self.random.randrange(len(shape)) if self.random.random() < 0.7 else 0

    def unary(self, x, shape):
        self.add(self.random.choice(["Neg", "Sin", "Identity", "Abs", "Dropout"]), x)

    def binary(self, x, shape):
        other = self.pick(lambda value: value.shape in (shape, shape[1:], shape[-1:], (), (1, *shape)))
        other = x if self.bounded & {x, other} else other
        self.add(self.random.choice(["Add", "Sub", "Max"]), *self.random.sample([x, other], 2))

    def many(self, x, shape):
        self.add(self.random.choice(["Sum", "Mean"]), x, *(self.like(x) for _ in range(self.random.randrange(3))))

    def where(self, x, shape):
        self.add("Where", self.add("Less", x, self.like(x)), self.like(x), x)

    def cast(self, x, shape):
        kind = self.random.choice([TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.INT32, TensorProto.INT8])
        self.add("Cast", self.add("Cast", x, to=kind), to=TensorProto.FLOAT)

    def quantize(self, x, shape):
        if self.random.random() < 0.5:
            self.add("DynamicQuantizeLinear", x, results=3)
            self.add("DequantizeLinear", *self.nodes[-1].output)
        else:
            scale = self.weight(np.float32(0.3))
            codes = self.add("QuantizeLinear", x, scale, output_dtype=TensorProto.INT4)
            self.add("DequantizeLinear", codes, scale)

    def normalize(self, x, shape):
        if self.random.random() < 0.5:
            self.add("Softmax", x, axis=self.axis(shape))
        else:
            scale = self.random.choice([self.weight(self.noise(shape[-1:])), self.like(x)])
            self.add("LayerNormalization", x, scale, results=3)

    def view(self, x, shape):
        match self.random.randrange(5):
            case 0:
                self.add("Reshape", x, self.ints(*self.random.sample(shape, len(shape))), allowzero=1)
            case 1:
                self.add("Transpose", x, perm=self.random.sample(range(len(shape)), len(shape)))
            case 2:
                self.add("Unsqueeze", x, self.ints(self.axis(shape)))
            case 3:
                self.add("Expand", x, self.add("Shape", self.like(x)))
            case 4:
                self.add("Tile", x, self.ints(*(self.random.choice([1, 1, 1, 2]) for _ in shape)))

    def concat(self, x, shape):
        axis = self.axis(shape)

        def joinable(value):
            return value.ndim == len(shape) and np.array_equal(np.delete(value.shape, axis), np.delete(shape, axis))

        members = [x, *(self.pick(joinable) for _ in range(self.random.randrange(4)))]
        members += [self.weight(self.noise(shape))] * (self.random.random() < 0.15)
        self.add("Concat", *self.random.sample(members, len(members)), axis=axis)

    def split(self, x, shape):
        axis = self.axis(shape)
        first, second = sorted(self.random.randint(0, shape[axis]) for _ in range(2))
        self.add("Split", x, self.ints(first, second - first, shape[axis] - second), axis=axis, results=3)

    def slice(self, x, shape):
        axis, step = self.axis(shape), self.random.choice([1, 1, 1, 2, -1])
        start, end = sorted(self.random.sample(range(shape[axis] + 1), 2))[:: -1 if step < 0 else 1]
        self.add("Slice", x, self.ints(start), self.ints(end), self.ints(axis), self.ints(step))

    def pad(self, x, shape):
        pads = [self.random.choice([0, 0, 0, 1, 2]) for _ in range(2 * len(shape))]
        self.add("Pad", x, self.ints(*pads), mode=self.random.choice(["constant", "constant", "edge", "wrap"]))

    def scatter(self, x, shape):
        if self.random.random() < 0.3 and len(shape) > 1:
            self.add("Trilu", x)
            return
        count = self.random.randint(1, shape[0])
        updates = self.add("Slice", self.like(x), self.ints(0), self.ints(count))
        self.add("ScatterND", x, self.weight(self.numbers.permutation(shape[0])[:count, None]), updates)

    def gather(self, x, shape):
        self.add("Gather", x, self.weight(np.int64(shape[axis := self.axis(shape)] - 1)), axis=axis)

    def matmul(self, x, shape):
        batch = self.random.choice([(), (), (1,), (2,)])
        weights = self.weight(self.noise((*batch, shape[-1], self.random.choice([1, 4, 8]))))
        self.add("MatMul", *self.random.choice([(x, weights), (x, weights), (x, self.like(x))]))

    def window(self, x, shape):
        channels, rank = shape[1], len(shape) - 2
        if rank < 1 or min(shape[2:]) < 2 or 0 in shape:
            return
        attrs = {"strides": [self.random.choice([1, 2])] * rank, "pads": [self.random.randrange(2)] * 2 * rank}
        kind = self.random.choice(["Conv", "Conv", "ConvTranspose", "AveragePool"])
        if kind == "AveragePool":
            self.add(kind, x, kernel_shape=[2] * rank, **attrs)
        elif kind == "Conv":
            group = self.random.choice([1, channels, channels])
            weights = self.noise((channels * self.random.choice([1, 1, 2]), channels // group, *[2] * rank))
            self.add(kind, x, self.weight(weights), group=group, **attrs)
        else:
            self.add(kind, x, self.weight(self.noise((channels, 2, *[2] * rank))), **attrs)

    def compress(self, x, shape):
        flat = self.add("Reshape", x, self.ints(-1))
        self.add("Compress", flat, self.add("Less", flat, self.weight(np.float32(0.5))), varies=True)

    def body(self, inner, outputs):
        """Every output gets a node of its own, as ONNX demands."""
        made = {name for node in inner.nodes for name in node.output}
        outputs = [x if x in made and outputs.count(x) == 1 else inner.add("Identity", x) for x in outputs]
        inputs = [_typed(name, inner.values[name]) for name in inner.inputs]
        return helper.make_graph(inner.nodes, next(self.names), inputs, [_typed(x, inner.values[x]) for x in outputs])

    def branch(self, x, shape):
        inners = [_Grower(None, self).grown(self.random.randrange(5)) for _ in range(2)]
        picked = [inner.pick(lambda value: value.ndim == len(shape)) for inner in inners]
        then, otherwise = (self.body(inner, [name]) for inner, name in zip(inners, picked))
        condition = self.add("Less", self.add("ReduceSum", x, keepdims=0), self.weight(np.float32(0)))
        self.add("If", condition, then_branch=then, else_branch=otherwise, varies=True)

    def loop(self, x, shape):
        inner, scans = _Grower(None, self), self.random.random() < 0.4 and bool(shape) and shape[0] > 0
        first = [x, self.random.choice([self.like(x), self.weight(self.noise(shape))])]
        counters = [] if scans else [inner.input(np.int64(0)), inner.input(True)]
        carried = [inner.input(self.noise(shape)) for _ in first]
        if scans:
            inner.input(self.values[x][0])
        inner.grown(self.random.randrange(6))
        collected = [name for name in [inner.pick()] if name not in self.bounded and inner.values[name].ndim == 1]
        following = [inner.like(carried[0]), inner.add("Neg", inner.like(carried[1]))]
        body = self.body(inner, [*counters[1:], *following, *collected])
        if scans:
            self.add("Scan", *first, self.like(x), body=body, num_scan_inputs=1, results=2 + len(collected))
        else:
            self.add("Loop", self.weight(np.int64(3)), self.weight(True), *first, body=body, results=2)

    def grown(self, count):
        anywhere = [self.unary, self.unary, self.binary, self.binary, self.many, self.where, self.cast, self.compress]
        moves = [*anywhere, *[self.concat] * 5, *[self.split, self.slice, self.view, self.matmul, self.window] * 2]
        moves += [self.quantize, self.normalize, self.pad, self.scatter, self.gather]
        moves += [self.branch, self.loop] * (self.depth < 2)
        while len(self.nodes) < count:
            x = self.pick()
            try:
                self.random.choice(anywhere if x in self.bounded else moves)(x, self.values[x].shape)
            except ValueError, IndexError, RuntimeError, TypeError, AssertionError, ZeroDivisionError:
                continue  # The move does not suit this tensor.
        return self


def random_model(seed):
    """A model and its inputs, or None if ONNX Runtime refuses what the reference implementation let pass."""
    grower = _Grower(seed)
    choose = grower.random.choice
    shape = choose([(1, 4, 4, 4), (2, 4, 4), (8, 4), (1, 3, 5, 2), (4, 4), (1, 2, 8), (16,)])
    for _ in range(choose([1, 2, 3])):
        grower.input(grower.noise(shape))
    grower.grown(4 + seed % 25)
    read = {name for node in grower.nodes for name in node.input}
    outputs = [name for name in grower.values if grower.random.random() < (0.06 if name in read else 0.7)]
    outputs += [choose(list(grower.values))]
    graph = helper.make_graph(
        grower.nodes,
        "random",
        [_typed(name, grower.values[name], shaped=True) for name in grower.inputs],
        [_typed(name, grower.values[name]) for name in outputs],
        [numpy_helper.from_array(value, name) for name, value in grower.weights.items()],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", OPSET)])
    inputs = {name: grower.values[name] for name in grower.inputs}
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options).run([outputs[-1]], inputs)
    except Exception:
        return None
    return model, inputs
