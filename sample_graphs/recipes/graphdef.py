"""The TensorFlow samples: frozen graphs."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sample_graphs.builders.graphdef import FLOAT, INT, Dims, Graph


class Image(NamedTuple):
    name: str
    channels: int


class Layers(Graph):
    """NHWC layers, with seeded weights that keep values in range."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._random = np.random.RandomState(seed)

    def weights(self, name: str, shape: Sequence[int], scale: float | None = None) -> str:
        scale = scale or math.sqrt(2 / math.prod(shape[:-1]))
        return self.constant(self._random.normal(0, scale, shape), "float32", name)

    def biased(self, x: str, name: str, channels: int) -> str:
        return self.node("BiasAdd", x, self.weights(f"{name}/bias", [channels], 0.1), name=f"{name}/BiasAdd", T=FLOAT)

    def conv(
        self, x: Image, name: str, channels: int, kernel: int = 1, stride: int = 1, padding: str = "SAME"
    ) -> Image:
        filters = self.weights(f"{name}/weights", (kernel, kernel, x.channels, channels))
        window = {"strides": (1, stride, stride, 1), "padding": padding}
        y = self.node("Conv2D", x.name, filters, name=f"{name}/Conv2D", T=FLOAT, **window)
        return Image(self.node("Relu", self.biased(y, name, channels), name=f"{name}/Relu", T=FLOAT), channels)

    def pool(self, op: str, x: Image, name: str, stride: int) -> Image:
        window = {"ksize": (1, 3, 3, 1), "strides": (1, stride, stride, 1), "padding": "SAME"}
        return Image(self.node(op, x.name, name=f"{name}/{op}", T=FLOAT, **window), x.channels)

    def joined(self, branches: Sequence[Image], name: str) -> Image:
        return Image(self.concat([x.name for x in branches], 3, f"{name}/concat"), sum(x.channels for x in branches))

    def classified(self, x: Image, classes: int) -> str:
        axes = self.constant([1, 2], name="head/axes")
        features = self.node("Mean", x.name, axes, name="head/Mean", T=FLOAT, Tidx=INT)
        weights = self.weights("head/weights", (x.channels, classes))
        logits = self.biased(self.node("MatMul", features, weights, name="head/MatMul", T=FLOAT), "head", classes)
        return self.node("Softmax", logits, name="probabilities", T=FLOAT)


def _mixed(net: Layers, x: Image, name: str, width: int) -> Image:
    branches = [
        net.conv(x, f"{name}/1x1", width),
        net.conv(net.conv(x, f"{name}/3x3_reduce", width), f"{name}/3x3", 2 * width, kernel=3),
        net.conv(net.conv(x, f"{name}/5x5_reduce", width // 2), f"{name}/5x5", width // 2, kernel=5),
        net.conv(net.pool("AvgPool", x, f"{name}/pool", stride=1), f"{name}/pool_proj", width // 2),
    ]
    return net.joined(branches, name)


def inception() -> bytes:
    """An Inception-style classifier: a stem, three mixed blocks and a reduction. Its batch is open."""
    net = Layers(seed=3)
    x = Image(net.placeholder("image", (-1, 96, 96, 3)), 3)
    x = net.conv(x, "stem/conv1", 8, kernel=3, stride=2)
    x = net.pool("MaxPool", net.conv(x, "stem/conv2", 16, kernel=3), "stem", stride=2)
    x = _mixed(net, _mixed(net, x, "mixed1", 8), "mixed2", 16)
    strided = net.conv(net.conv(x, "reduce/3x3_reduce", 16), "reduce/3x3", 32, kernel=3, stride=2)
    x = net.joined([strided, net.pool("MaxPool", x, "reduce", stride=2)], "reduce")
    net.classified(_mixed(net, x, "mixed3", 24), classes=10)
    return net.build()


def npu_sliced() -> bytes:
    """A colour and depth network as an NPU's compiler leaves it, with all three kinds of group.

    The first convolution runs on four overlapping strips of rows. `TransLayoutAfterSlice` gathers their 12 channels
    into the NPU's blocked layout, padded to 16, and `TransData` brings that back. Both store their result's shape.
    """
    net = Layers(seed=5)
    colour, depth = net.placeholder("colour", (1, 66, 66, 3)), net.placeholder("depth", (1, 32, 32, 1))
    strips = []
    for index in range(4):
        name = f"strip{index}"
        begin = net.constant([0, 16 * index, 0, 0], name=f"{name}/begin")
        size = net.constant([1, 18, 66, 3], name=f"{name}/size")
        rows = net.node("Slice", colour, begin, size, name=f"{name}/Slice", T=FLOAT, Index=INT)
        strips.append(net.conv(Image(rows, 3), name, 12, kernel=3, padding="VALID").name)

    def vendor(op: str, inputs: Sequence[str], name: str, layouts: tuple[str, str], shape: Sequence[int]) -> str:
        formats = {"src_format": layouts[0], "dst_format": layouts[1]}
        return net.node(op, *inputs, name=name, T=FLOAT, _output_shapes=[Dims(shape)], **formats)

    blocked = vendor("TransLayoutAfterSlice", strips, "gathered", ("NHWC", "NC1HWC0"), (1, 1, 64, 64, 16))
    plain = vendor("TransData", [blocked], "restored", ("NC1HWC0", "NHWC"), (1, 64, 64, 12))
    branches = [
        net.conv(Image(plain, 12), "colour_features", 16, kernel=3, stride=2),
        net.conv(Image(depth, 1), "depth_features", 8, kernel=3),
    ]
    net.classified(net.conv(net.joined(branches, "fusion"), "fused", 32, kernel=3, stride=2), classes=4)
    return net.build()


SAMPLES: dict[str, Callable[[], bytes]] = {"inception.pb": inception, "npu_sliced.pb": npu_sliced}
