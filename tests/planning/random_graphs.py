"""Seeded random int32 graphs on NHWC images, full of the things that a plan can get wrong."""

import random

from tests.support.networks import Net


class _Grower:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.net = Net()
        self.shapes = {}
        batch, height, width = (
            self.random.choice([1, 1, 1, 2]),
            self.random.choice([4, 6, 8]),
            self.random.choice([2, 4]),
        )
        for index in range(self.random.randint(1, 3)):
            shape = (batch, height, width, self.channels())
            self.shapes[self.net.input(f"x{index}", shape, "int32")] = shape

    def channels(self):
        return self.random.choice([1, 3, 4, 4, 8])

    def pick(self, fits=lambda shape: True):
        names = [name for name, shape in self.shapes.items() if fits(shape)]
        return self.random.choice(names[-4:] if self.random.random() < 0.7 else names)

    def add(self, shape, kind, /, *inputs, **attrs):
        name = self.net.op(kind, *inputs, **attrs)
        self.shapes[name] = tuple(shape)
        return name

    def unary(self, x, shape):
        self.add(shape, self.random.choice(["neg", "square", "identity", "softmax"]), x, axis=-1)

    def binary(self, x, shape):
        other = self.pick(lambda other: all(a in (b, 1) for a, b in zip(other, shape)))
        self.add(shape, self.random.choice(["add", "sub"]), *self.random.sample([x, other], 2))

    def reshape(self, x, shape):
        swapped = (shape[0], shape[1], shape[3], shape[2])
        self.add(swapped, self.random.choice(["reshape", "transpose"]), x, shape=swapped, perm=(0, 1, 3, 2))

    def conv(self, x, shape):
        kernel, stride, channels = self.random.choice([1, 2, 3]), self.random.choice([1, 1, 2]), self.channels()
        weights = self.net.weight((kernel, 1, shape[3], channels), dtype="int32")
        result = (shape[0], -(-shape[1] // stride), shape[2], channels)
        self.add(
            result, "conv", x, weights, filter_layout="SIO", channels_last=True, strides=(stride, 1), padding="same"
        )

    def pad(self, x, shape):
        top, bottom = self.random.randint(0, 2), self.random.randint(0, 1)
        self.add((shape[0], shape[1] + top + bottom, *shape[2:]), "pad", x, pads=(0, 0, top, bottom, 0, 0, 0, 0))

    def concat(self, x, shape):
        axis = self.random.choice([0, 1, 1, 3, 3])

        def joinable(other):
            return other[axis] <= 24 and other[:axis] + other[axis + 1 :] == shape[:axis] + shape[axis + 1 :]

        if joinable(shape):
            members = [x, *(self.pick(joinable) for _ in range(self.random.randint(1, 3)))]
            self.random.shuffle(members)
            joined = sum(self.shapes[member][axis] for member in members)
            self.add((*shape[:axis], joined, *shape[axis + 1 :]), "concat", *members, axis=axis)

    def split(self, x, shape):
        axis = self.random.choice([1, 1, 3])
        if shape[axis] > 1:
            cut = self.random.randint(1, shape[axis] - 1)
            sizes = (cut, shape[axis] - cut)
            for name, size in zip(self.net.op("split", x, results=2, axis=axis, sizes=sizes), sizes):
                self.shapes[name] = (*shape[:axis], size, *shape[axis + 1 :])

    def rows(self, x, shape):
        start = self.random.randrange(shape[1])
        size = (shape[0], self.random.randint(1, shape[1] - start), *shape[2:])
        self.add(size, "slice", x, begin=(0, start, 0, 0), size=size)

    def vendor(self, x, shape):
        members = [x, *(self.pick() for _ in range(self.random.randint(0, 2)))]
        self.net.declare(self.add(shape, "trans_layout_after_slice", *members, vendor={}), shape, "int32")


def random_model(seed):
    grower = _Grower(seed)
    moves = [grower.unary, grower.binary, grower.conv, grower.concat, grower.split, grower.rows] * 3
    moves += [grower.unary, grower.concat, grower.reshape, grower.reshape, grower.pad, grower.vendor]
    while len(grower.net.ops) < 4 + seed % 25:
        x = grower.pick()
        grower.random.choice(moves)(x, grower.shapes[x])
    read = {name for op in grower.net.ops for name in op.inputs}
    made = [name for op in grower.net.ops for name in op.outputs]
    outputs = [name for name in made if grower.random.random() < (0.05 if name in read else 0.8)]
    return grower.net.sized(*outputs or made[-1:])
