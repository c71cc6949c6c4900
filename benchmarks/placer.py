"""The placer alone, on the hard packings of `corpus/buffers` (from MiniMalloc, Apache-2.0)."""

import csv
import statistics
import time

from benchmarks.measure import print_table
from groupinfo.planning.packing import Packing
from groupinfo.planning.placer import improve, place
from tests.runtimes.corpus import CORPUS

EFFORT = 20_000_000


def packing_of(path):
    with path.open() as lines:
        buffers = [(int(row["lower"]), int(row["upper"]), int(row["size"])) for row in csv.DictReader(lines)]
    times = sorted({lower for lower, _, _ in buffers})
    steps = [[step for step, time in enumerate(times) if lower <= time < upper] for lower, upper, _ in buffers]
    loads = [sum(size for lower, upper, size in buffers if lower <= time < upper) for time in times]
    return Packing([[(0, size, alive[0], alive[-1])] for (_, _, size), alive in zip(buffers, steps)], loads)


def run() -> None:
    rows = []
    for path in sorted(CORPUS.glob("buffers/*.csv")):
        packing, start = packing_of(path), time.process_time()
        height = improve(packing, place(packing), EFFORT).height
        seconds = time.process_time() - start
        rows.append((path.name[0], packing.largest_first().height / packing.bound, height / packing.bound, seconds))
    rows.append(("geometric mean", *map(statistics.geometric_mean, list(zip(*rows))[1:])))
    print_table(
        ("packing", "greedy / bound", "ours / bound", "seconds"),
        ((name, f"{greedy:.3f}", f"{ours:.3f}", f"{seconds:.1f}") for name, greedy, ours, seconds in rows),
    )
