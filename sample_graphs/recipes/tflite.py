"""The TFLite sample."""

from collections.abc import Callable

from sample_graphs.builders.tflite import Graph, ModelBuilder, Value


def _bottleneck(graph: Graph, x: Value, name: str, wide: int, channels: int, stride: int = 1) -> Value:
    y = graph.conv(x, wide, activation="relu6", name=f"{name}/expand")
    y = graph.depthwise(y, stride=stride, activation="relu6", name=f"{name}/depthwise")
    y = graph.conv(y, channels, name=f"{name}/project")
    return graph.elementwise("ADD", x, y, name=f"{name}/add") if y.shape == x.shape else y


def detector() -> bytes:
    """A single-shot detector on a MobileNetV2-like backbone, with one box and two scores for each cell of two grids."""
    model = ModelBuilder(seed=7)
    graph = model.main
    x = graph.input((1, 96, 96, 3), name="image", shape_signature=(-1, 96, 96, 3))
    x = graph.conv(x, 8, kernel=3, stride=2, activation="relu6", name="stem")
    x = _bottleneck(graph, x, "block1", 32, 16, stride=2)
    x = _bottleneck(graph, x, "block2", 48, 16)
    x = _bottleneck(graph, x, "block3", 48, 24, stride=2)
    context = [
        graph.conv(x, 16, activation="relu6", name="context/near"),
        graph.conv(x, 16, kernel=3, dilation=2, activation="relu6", name="context/far"),
    ]
    fine = graph.concat(context, name="context/concat")
    coarse = _bottleneck(graph, fine, "block4", 96, 32, stride=2)
    for name, width in (("boxes", 4), ("scores", 2)):
        grids = []
        for grid, features in (("fine", fine), ("coarse", coarse)):
            cells = graph.conv(features, width, kernel=3, name=f"{name}/{grid}")
            grids.append(graph.reshape(cells, (-1, cells.shape[1] * cells.shape[2], width), name=f"{name}/{grid}/flat"))
        graph.outputs.append(graph.concat(grids, axis=1, name=name))
    model.signatures["serving_default"] = graph
    return model.build()


SAMPLES: dict[str, Callable[[], bytes]] = {"detector_int8.tflite": detector}
