"""The ONNX sample."""

import math
from collections.abc import Callable

import numpy as np

from sample_graphs.builders.onnx import Graph, model


class _Layers(Graph):
    def __init__(self, name: str, seed: int) -> None:
        super().__init__(name)
        self._rng = np.random.default_rng(seed)

    def conv(self, x: str, name: str, inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> str:
        """A convolution and its Relu, whose result is called `name`."""
        shape = (outputs, inputs, kernel, kernel)
        weights = self._rng.normal(0, math.sqrt(2 / math.prod(shape[1:])), shape)
        y = self.node(
            "Conv",
            x,
            self.constant(weights, "float32", f"{name}/weights"),
            self.constant(self._rng.normal(0, 0.1, outputs), "float32", f"{name}/bias"),
            name=f"{name}/conv",
            kernel_shape=[kernel] * 2,
            strides=[stride] * 2,
            pads=[kernel // 2] * 4,
        )
        return self.node("Relu", y, name=name)

    def pool(self, x: str, name: str) -> str:
        return self.node("MaxPool", x, name=name, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)

    def fire(self, x: str, name: str, inputs: int, squeezed: int, outputs: int) -> str:
        x = self.conv(x, f"{name}/squeeze", inputs, squeezed)
        halves = [self.conv(x, f"{name}/expand{size}x{size}", squeezed, outputs // 2, size) for size in (1, 3)]
        return self.node("Concat", *halves, name=f"{name}/concat", axis=1)


def fire() -> bytes:
    """A small SqueezeNet. It flattens with the shape arithmetic that exporters write for an open batch."""
    net = _Layers("fire", seed=3)
    x = net.conv(net.input("image", ("batch", 3, 96, 96)), "stem", 3, 16, kernel=3, stride=2)
    x = net.fire(net.pool(x, "pool1"), "fire1", 16, 8, 64)
    x = net.fire(x, "fire2", 64, 8, 64)
    x = net.fire(net.pool(x, "pool2"), "fire3", 64, 16, 96)
    x = net.node("GlobalAveragePool", net.conv(x, "classifier", 96, 10), name="average")
    batch = net.node("Gather", net.node("Shape", x, name="flatten/shape"), [0], name="flatten/batch")
    x = net.node("Reshape", x, net.node("Concat", batch, [-1], name="flatten/dims", axis=0), name="flatten")
    net.output(net.node("Softmax", x, name="scores"), ("batch", 10), "float32")
    return bytes(model(net).SerializeToString())


SAMPLES: dict[str, Callable[[], bytes]] = {"fire.onnx": fire}
