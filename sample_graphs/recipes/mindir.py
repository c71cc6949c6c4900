"""The MindIR sample."""

from collections.abc import Callable

import numpy as np

from sample_graphs.builders.mindir import MONAD, ModelBuilder

_NCHW = 0


class _Layers:
    def __init__(self, graph):
        self.graph, self.loads = graph, []
        self._random = np.random.default_rng(11)

    def weight(self, name, *shape):
        values = self._random.uniform(-1, 1, shape) * np.sqrt(6 / np.prod(shape[1:] or 600))
        self.loads.append(self.graph.op("Load", self.graph.weight(name, values.astype(np.float32)), MONAD))
        return self.loads[-1]

    def conv(self, x, name, channels, kernel=3, stride=1):
        batch, inputs, size, _ = x.shape
        side = -(-size // stride)
        padding = max(0, (side - 1) * stride + kernel - size)
        x = self.graph.op(
            "Conv2D",
            x,
            self.weight(f"{name}.weight", channels, inputs, kernel, kernel),
            name=name,
            shape=(batch, channels, side, side),
            out_channel=channels,
            kernel_size=(kernel, kernel),
            stride=(1, 1, stride, stride),
            dilation=(1, 1, 1, 1),
            pad_mode="same",
            pad=(0, 0, 0, 0),
            pad_list=(padding // 2, padding - padding // 2) * 2,
            mode=1,
            group=1,
            format="NCHW",
        )
        return self.graph.op("BiasAdd", x, self.weight(f"{name}.bias", channels), _NCHW, name=f"{name}.biased")

    def relu(self, x, name):
        return self.graph.op("ReLU", x, name=f"{name}.relu")

    def block(self, x, name, channels, stride=1):
        y = self.relu(self.conv(x, f"{name}.conv1", channels, stride=stride), f"{name}.conv1")
        y = self.conv(y, f"{name}.conv2", channels)
        skip = x if y.shape == x.shape else self.conv(x, f"{name}.shortcut", channels, kernel=1, stride=stride)
        return self.relu(self.graph.op("Add", y, skip, name=f"{name}.sum"), name)


def residual() -> bytes:
    """A small ResNet whose classifier reads the mean and the maximum of each channel, as MindSpore 2.10 exports it."""
    model = ModelBuilder(name="ResNet")
    graph, layers = model.main, _Layers(model.main)
    x = layers.relu(layers.conv(graph.input("image", (1, 3, 32, 32)), "stem", 8), "stem")
    x = layers.block(layers.block(x, "block1", 8), "block2", 16, stride=2)
    pools = [graph.op(f"Reduce{kind}", x, (2, 3), False, shape=(1, 16), name=kind.lower()) for kind in ("Mean", "Max")]
    x = graph.op("Concat", pools, 1, shape=(1, 32), name="features")
    x = graph.op("MatMul", x, layers.weight("head.weight", 10, 32), False, True, shape=(1, 10), name="head")
    scores = graph.op("Softmax", x, (-1,), name="scores")
    graph.returns(graph.op("Depend", scores, graph.op("UpdateState", MONAD, layers.loads)))
    return model.build()


SAMPLES: dict[str, Callable[[], bytes]] = {"residual.mindir": residual}
