"""Every command and library call, on a real model of each format."""

import sys
import tempfile
import time
from pathlib import Path

import groupinfo
from benchmarks.measure import GROUPINFO, print_table, side_by_side
from tests.runtimes import corpus

MODELS = (
    "graphdef/densenet121.pb",
    "onnx/light_squeezenet.onnx",
    "tflite/yolo_csp_int8.tflite",
    "mindir/inception_v2_10.mindir",
    "ms/public_isface.ms",
)

COMMANDS = (
    "analyze MODEL",
    "analyze MODEL --json",
    "analyze MODEL --table tensors",
    "explain MODEL group_input",
    "diff MODEL MODEL",
    "plot MODEL -o OUT.png",
    "plot MODEL -o OUT.html",
    "export MODEL -o OUT.h",
    "export MODEL -o OUT.graphml",
    "export MODEL -o OUT.ms",
)

CALLS = {
    "load": groupinfo.load,
    "CGroupInfo(load)": lambda path: groupinfo.CGroupInfo(groupinfo.load(path)),
    "analyze": groupinfo.analyze,
    "analyze.tensors": lambda path: groupinfo.analyze(path).tensors,
    "analyze.to_dict": lambda path: groupinfo.analyze(path).to_dict(),
}


def _seconds(call, path):
    start = time.perf_counter()
    call(path)
    return time.perf_counter() - start


def _rows(paths):
    for command in COMMANDS:
        words = command.replace("OUT", str(paths[0].with_name("out"))).split()
        lines = [[GROUPINFO, *(path if word == "MODEL" else word for word in words)] for path in paths]
        yield f"`{command}`", *(f"{cost.seconds:.2f}" for cost in side_by_side(*lines, runs=3))
    for name, call in CALLS.items():
        yield f"`{name}`, warm", *(f"{min(_seconds(call, path) for _ in range(3)):.3f}" for path in paths)


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = [corpus.unpack(name, folder) for name in MODELS]
        print_table(["seconds", *(Path(name).name for name in MODELS)], _rows(paths))
    costs = side_by_side([GROUPINFO, "--help"], [sys.executable, "-c", "pass"])
    print_table(["`--help`", "Python alone"], [[f"{cost.seconds:.2f} s" for cost in costs]])
