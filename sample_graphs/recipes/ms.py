"""The MindSpore Lite sample."""

import io
from collections.abc import Callable

import numpy as np

from groupinfo.exporters.ms import write_ms
from groupinfo.inference import infer
from groupinfo.planning import PlanOptions
from groupinfo.readers import read
from sample_graphs.builders.onnx import Graph, model


def segmenter() -> bytes:
    """A U-Net with two skip connections, built as ONNX and exported."""
    graph, rng = Graph("segmenter"), np.random.default_rng(5)

    def weights(*shape: int) -> np.ndarray:
        # Whole numbers, so that the file does not hang on how a machine rounds.
        return (rng.integers(-32, 33, shape) / 128).astype("float32")

    def conv(x: str, inputs: int, outputs: int, name: str) -> str:
        y = graph.node("Conv", x, weights(outputs, inputs, 3, 3), weights(outputs), pads=[1] * 4, name=f"{name}/conv")
        return graph.node("Relu", y, name=name)

    def down(x: str, inputs: int, name: str) -> str:
        pooled = graph.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], name=f"{name}/pool")
        return conv(pooled, inputs, 2 * inputs, name)

    def up(x: str, skip: str, inputs: int, name: str) -> str:
        y = graph.node("ConvTranspose", x, weights(inputs, inputs // 2, 2, 2), strides=[2, 2], name=f"{name}/spread")
        return conv(graph.node("Concat", y, skip, axis=1, name=f"{name}/concat"), inputs, inputs // 2, name)

    fine = conv(graph.input("image", (1, 3, 64, 64)), 3, 4, "stem")
    middle = down(fine, 4, "down1")
    y = up(up(down(middle, 8, "down2"), middle, 16, "up2"), fine, 8, "up1")
    mask = graph.node("Sigmoid", graph.node("Conv", y, weights(1, 4, 1, 1), name="head"), name="mask")
    stream = io.BytesIO()
    write_ms(infer(read(model(graph.returning(mask)))), PlanOptions(keep_order=True), stream)
    return stream.getvalue()


SAMPLES: dict[str, Callable[[], bytes]] = {"segmenter.ms": segmenter}
