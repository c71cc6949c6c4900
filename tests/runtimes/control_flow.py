"""Random programs of calls, branches and loops on small matrices, each with a Python function that does the same."""

import numpy as np

from tests.support.networks import Net

SHAPE = (2, 3)
_STEPS = {"tanh": np.tanh, "neg": np.negative, "add": np.add, "sub": np.subtract, "maximum": np.maximum}


class Programs:
    def __init__(self, seed, forms=("call", "branch", "loop")):
        self.random, self.forms = np.random.default_rng(seed), forms
        self.callable = []
        """The functions so far, for calling again: (net, outputs, evaluate)."""
        self.count = 0

    def pick(self, items, count):
        return [items[index] for index in self.random.integers(len(items), size=count)]

    def function(self, inputs, outputs, depth, counted=False):
        """A function of `inputs` matrices. A `counted` one is a loop's body, with a counter and a limit in front."""
        self.count += 1
        net = Net(f"f{self.count}")
        counters = [net.input(name, (), "int32") for name in ("i", "n") if counted]
        names = [net.input(f"x{index}", SHAPE) for index in range(inputs)]
        arguments, steps, weights = list(names), [], {}
        if self.random.random() < 0.5:
            weight = self.random.standard_normal(SHAPE).astype("float32")
            weights[net.constant(weight)] = weight
            names += weights
        for _ in range(self.random.integers(1, 4)):
            (form,) = self.pick([*self.forms, "plain"] if depth else ["plain"], 1)
            steps.append(getattr(self, form)(net, names, depth - 1))
            names += steps[-1][1]
        returned = [names[-1], *self.pick(names, outputs - 1)]
        self.random.shuffle(returned)

        def evaluate(*values):
            known = dict(zip(arguments, values)) | weights
            for reads, writes, compute in steps:
                known |= zip(writes, compute(*(known[name] for name in reads)))
            return [known[name] for name in returned]

        following = [net.op("add", counters[0], net.constant(1, dtype="int32")), counters[1]] if counted else []
        return net, following + returned, evaluate

    def plain(self, net, names, _):
        (kind,) = self.pick(list(_STEPS), 1)
        reads = [names[-1], *self.pick(names, _STEPS[kind].nin - 1)]
        return reads, [net.op(kind, *reads)], lambda *values: [_STEPS[kind](*values)]

    def call(self, net, names, depth):
        if not self.callable or self.random.random() < 0.4:
            self.callable.append(self.function(*self.random.integers(1, 3, 2), depth))
        function, outputs, evaluate = self.callable[-1]
        reads = [names[-1], *self.pick(names, len(function.inputs) - 1)]
        return reads, net.call(net.define(function, *outputs), *reads, results=len(outputs)), evaluate

    def branch(self, net, names, depth):
        inputs, outputs = self.random.integers(1, 3, 2)
        sides = [self.function(inputs, outputs, depth) for _ in range(2)]
        reads = [names[-1], *self.pick(names, inputs - 1)]
        condition = net.op("greater", net.op("reduce_sum", reads[-1]), net.constant(0.01, dtype="float32"))
        functions = [net.define(side, *returned) for side, returned, _ in sides]
        writes = net.branch(condition, functions, *reads, results=outputs)
        return reads, writes, lambda *values: sides[int(values[-1].sum() <= 0.01)][2](*values)

    def loop(self, net, names, depth):
        carried, passes = self.random.integers(1, 3), int(self.random.integers(4))
        body, returned, step = self.function(carried, carried, depth, counted=True)
        condition = Net(f"{body.name}_condition")
        counter, limit, *_ = (condition.input(name) for name in body.inputs)
        functions = net.define(condition, condition.op("less", counter, limit)), net.define(body, *returned)
        reads = [names[-1], *self.pick(names, carried - 1)]
        counters = (net.constant(value, dtype="int32") for value in (0, passes))

        def evaluate(*values):
            for _ in range(passes):
                values = step(*values)
            return values

        return reads, net.loop(*functions, *counters, *reads)[2:], evaluate
