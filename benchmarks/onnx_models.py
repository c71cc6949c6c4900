"""`analyze` on ONNX models beside onnx-tool, and what large weights cost."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import GROUPINFO, Command, print_table, side_by_side
from sample_graphs.builders.onnx import Graph, model
from tests.runtimes import corpus

RUNS = {"light_densenet121": 1, "minilm_l6": 5, "yolo_nms_dynamic": 5}
"""By model. onnx-tool takes about a minute on the first."""

LAYERS = 40

ONNX_TOOL = """
import json, sys, numpy, onnx, onnx_tool
model, shapes = onnx_tool.Model(sys.argv[1]), json.loads(sys.argv[2])
types = {value.name: value.type.tensor_type.elem_type for value in model.mproto.graph.input}
feeds = {name: numpy.zeros(shapes[name], onnx.helper.tensor_dtype_to_np_dtype(types[name])) for name in shapes}
model.graph.shape_infer(feeds or None)
model.graph.compress_memory()
"""


def analyze(path: Path, shapes: dict[str, list[int]]) -> Command:
    return [GROUPINFO, "analyze", path, *(f"--shape={name}={dims}" for name, dims in shapes.items())]


def perceptron(path: Path, width: int, external: bool) -> Path:
    """Write a model of square layers. External weights go into a sparse file, which takes no room on disk."""
    graph, weights = Graph(), path.with_suffix(".data")
    x, layer_bytes = graph.input("x", (1, width)), 4 * width**2
    for layer in range(LAYERS):
        if external:
            matrix = graph.external(f"w{layer}", (width, width), weights.name, layer * layer_bytes)
        else:
            matrix = graph.constant(np.full((width, width), layer, "float32"))
        x = graph.node("Relu", graph.node("MatMul", x, matrix))
    graph.output(x, (1, width), "float32")
    path.write_bytes(model(graph).SerializeToString())
    if external:
        with weights.open("wb") as file:
            file.truncate(LAYERS * layer_bytes)
    return path


def beside_onnx_tool(label: str, path: Path, shapes: dict[str, list[int]], runs: int = 5) -> list[str]:
    onnx_tool = [sys.executable, "-c", ONNX_TOOL, path, json.dumps(shapes)]
    ours, theirs = side_by_side(analyze(path, shapes), onnx_tool, runs=runs)
    return [label, *ours.cells(), *theirs.cells(), f"{theirs.seconds / ours.seconds:.1f}x"]


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), []
        for label, runs in RUNS.items():
            file = f"onnx/{label}.onnx"
            rows.append(beside_onnx_tool(label, corpus.unpack(file, folder), corpus.truth(file)["input_shapes"], runs))
        embedded = perceptron(folder / "embedded.onnx", 1800, external=False)
        rows.append(beside_onnx_tool(f"{embedded.stat().st_size / 1e6:.0f} MB of embedded weights", embedded, {}))
        print_table(["model", "groupinfo", "memory", "onnx-tool", "memory", "faster"], rows)

        paths = [perceptron(folder / f"external{width}.onnx", width, external=True) for width in (8, 8000)]
        costs = side_by_side(*(analyze(path, {}) for path in paths))
        sizes = [f"{path.with_suffix('.data').stat().st_size:,} bytes" for path in paths]
        print_table(["external weights", "time", "memory"], ([size, *cost.cells()] for size, cost in zip(sizes, costs)))
