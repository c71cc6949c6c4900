"""Exporting Inception v3 to a .ms, beside MindSpore Lite's own converter, and running both files."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import GROUPINFO, print_table, side_by_side
from tests.runtimes import corpus, lite, random_weights

ROUNDS, RUNS_IN_A_ROUND = 8, 10


def _inference_seconds(paths: list[Path]) -> list[float]:
    """The best time of each file on one thread. They take turns, so that a busy moment hits all alike."""
    image = np.random.default_rng(0).standard_normal((1, 299, 299, 3), "float32")
    runs = lite.run_all([(path, [image]) for path in paths * ROUNDS], RUNS_IN_A_ROUND)
    return [min(min(run.seconds) for run in runs[index :: len(paths)]) for index in range(len(paths))]


def _rows(weights: str, source: Path) -> list[tuple[str, ...]]:
    files = ours, theirs = [source.with_name("ours.ms"), source.with_name("theirs.ms")]
    converter = lite.driver_command("--convert", "TF", source, theirs)
    costs = side_by_side([GROUPINFO, "export", source, "-o", ours], converter)
    figures = [(*cost, 1000 * seconds) for cost, seconds in zip(costs, _inference_seconds(files))]
    rows = [
        (weights, tool, f"{seconds:.2f} s", f"{memory:.0f} MiB", f"{inference:.0f} ms")
        for tool, (seconds, memory, inference) in zip(("groupinfo", "MindSpore Lite's converter"), figures)
    ]
    return [*rows, (weights, "ratio", *(f"{first / second:.2f}" for first, second in zip(*figures)))]


def run() -> None:
    """With zeros for weights the converter finds nine convolutions equal to others, and leaves them out."""
    with tempfile.TemporaryDirectory() as folder:
        source = corpus.unpack("graphdef/inception_v3.pb", folder)
        rows = _rows("zeros", source)
        source.write_bytes(random_weights.graph_def(source).SerializeToString())
        rows += _rows("random", source)
    print_table(("weights", "exporter", "time", "memory", "inference with its file"), rows)
