"""How `analyze` grows with the number of operators, and what it costs on very large files."""

import tempfile
from pathlib import Path

from google.protobuf import text_format

from benchmarks import large_graphs
from benchmarks.measure import GROUPINFO, print_table, side_by_side

SMALL, LARGE = 10_000, 100_000


def _analyze(path, contents):
    path.write_bytes(contents)
    return [GROUPINFO, "analyze", path]


def _growth(folder):
    for form, build in large_graphs.FORMS.items():
        commands = [_analyze(folder / f"{size}.pb", build(size).SerializeToString()) for size in (SMALL, LARGE)]
        small, large = side_by_side(*commands, runs=3)
        growth = large.seconds / small.seconds
        yield form, f"{small.seconds:.2f} s", f"{large.seconds:.2f} s", f"{growth:.1f}x", f"{large.mebibytes:.0f} MiB"


def _large_files(folder):
    files = {
        "weights.pb": lambda: large_graphs.chain(480, width=1024).SerializeToString(),
        "weights.pbtxt": lambda: text_format.MessageToBytes(large_graphs.chain(200, width=140)),
        "operators.pbtxt": lambda: text_format.MessageToBytes(large_graphs.unrolled_lstm(120_000)),
    }
    for name, build in files.items():
        (cost,) = side_by_side(_analyze(folder / name, build()), runs=3)
        yield name, f"{(folder / name).stat().st_size / 1e6:,.0f} MB", *cost.cells()


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(["graph", f"{SMALL:,} operators", f"{LARGE:,}", "growth", "peak memory"], _growth(Path(folder)))
        print_table(["file", "size", "time", "peak memory"], _large_files(Path(folder)))
