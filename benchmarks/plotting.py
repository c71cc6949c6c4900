"""Drawing a layout of 10,000 buffers, against starting matplotlib and saving an empty figure."""

import sys
import tempfile
from pathlib import Path

import groupinfo
from benchmarks import large_graphs
from benchmarks.measure import GROUPINFO, print_table, side_by_side

OPERATORS = 10_000

_EMPTY_FIGURE = "import sys; from matplotlib import pyplot; pyplot.figure().savefig(sys.argv[1])"


def _rows(folder):
    model, picture = folder / "model.pb", folder / "picture.png"
    for form, build in large_graphs.FORMS.items():
        model.write_bytes(build(OPERATORS).SerializeToString())
        empty, start, analyze, plot = side_by_side(
            [sys.executable, "-c", _EMPTY_FIGURE, picture],
            [sys.executable, "-c", "import numpy"],
            [GROUPINFO, "analyze", model],
            [GROUPINFO, "plot", model, "-o", picture],
        )
        # Reading and planning are no part of drawing. Starting Python and numpy is, as it is for the empty figure.
        drawing = plot.seconds - analyze.seconds + start.seconds
        times = (f"{seconds:.2f} s ({seconds / empty.seconds:.1f}x)" for seconds in (drawing, plot.seconds))
        yield form, f"{len(groupinfo.analyze(model).study.plan.buffers):,}", f"{empty.seconds:.2f} s", *times


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(("graph", "buffers", "empty figure", "drawing", "whole `plot` command"), _rows(Path(folder)))
