"""Models built by hand, in our own vocabulary.

net = Net()
y = net.op("relu", net.input("x", (1, 8)), name="y")
model = net.sized(y)
"""

import numpy as np

from groupinfo.graph import Call, Data, Model, Network, Op, Role, Tensor
from groupinfo.inference import Bindings, infer


class Net:
    """One network. A tensor is its name; an operator has the name of its result, or `name` for `name:0`, `name:1`."""

    def __init__(self, name="main"):
        self.name = name
        self.ops, self.tensors, self.inputs, self.functions = [], {}, [], {}

    def declare(self, name, shape=None, dtype="float32", **fields):
        """What the file says about a tensor."""
        self.tensors[name] = Tensor(name, dtype, None if shape is None else tuple(shape), **fields)
        return name

    def input(self, name, shape=None, dtype="float32", **fields):
        self.inputs.append(name)
        return self.declare(name, shape, dtype, **fields)

    def constant(self, value, name=None, dtype=None, **fields):
        array = np.asarray(value, dtype)
        name = name or f"constant{len(self.tensors)}"
        return self.declare(name, array.shape, array.dtype.name, role=Role.CONSTANT, data=Data.of(array), **fields)

    def weight(self, shape, name=None, dtype="float32"):
        return self.constant(np.ones(shape, dtype), name)

    def state(self, name, shape, dtype="float32"):
        return self.declare(name, shape, dtype, role=Role.STATE)

    def op(self, kind, /, *inputs, name=None, results=None, params=None, after=(), calls=(), type=None, **attrs):
        """Add an operator. Returns its result, or a tuple if `results` says how many there are."""
        name = name or f"{kind}{len(self.ops)}"
        outputs = (name,) if results is None else tuple(f"{name}:{index}" for index in range(results))
        self.ops.append(Op(name, kind, type or kind, inputs, outputs, attrs, params or {}, tuple(after), tuple(calls)))
        return name if results is None else outputs

    def define(self, function, *outputs):
        """Make another `Net`, returning `outputs`, a function of this one's model. Returns its name."""
        self.functions |= {**function.functions, function.name: function.network(*outputs)}
        return function.name

    def call(self, function, *arguments, **options):
        return self.op("call", calls=[Call(function, arguments)], **options)

    def branch(self, selector, functions, *arguments, **options):
        return self.op("branch", selector, calls=[Call(function, arguments) for function in functions], **options)

    def loop(self, condition, body, *arguments, **options):
        calls = [Call(condition, arguments), Call(body, arguments)]
        return self.op("while", calls=calls, results=len(arguments), **options)

    def network(self, *outputs):
        return Network(self.name, tuple(self.ops), dict(self.tensors), tuple(self.inputs), outputs)

    def model(self, *outputs):
        """The model as a reader would give it."""
        return Model("test", self.network(*outputs), dict(self.functions))

    def sized(self, /, *returned, **bindings):
        """The model after inference."""
        return infer(self.model(*returned), Bindings(**bindings))
