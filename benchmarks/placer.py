"""The placer alone, beside omnimalloc's, on the hard packings of `corpus/buffers` (from MiniMalloc, Apache-2.0)."""

import csv
import time
from functools import partial
from statistics import fmean, geometric_mean

import omnimalloc
from omnimalloc.allocators import SupermallocAllocator, TabuSearchAllocator

from benchmarks.measure import print_table
from groupinfo.planning.packing import Packing
from groupinfo.planning.placer import improve, place
from tests.runtimes.corpus import CORPUS

EFFORT = 20_000_000


def _buffers(path):
    with path.open() as lines:
        return [(int(row["lower"]), int(row["upper"]), int(row["size"])) for row in csv.DictReader(lines)]


def _packing(buffers):
    times = sorted({lower for lower, _, _ in buffers})
    steps = [[step for step, time in enumerate(times) if lower <= time < upper] for lower, upper, _ in buffers]
    loads = [sum(size for lower, upper, size in buffers if lower <= time < upper) for time in times]
    return Packing([[(0, size, alive[0], alive[-1])] for (_, _, size), alive in zip(buffers, steps)], loads)


def _greedy(buffers):
    return _packing(buffers).largest_first().height


def _ours(buffers):
    packing = _packing(buffers)
    return improve(packing, place(packing), EFFORT).height


def _omnimalloc(allocator, buffers):
    wanted = [omnimalloc.Allocation(index, size, lower, upper) for index, (lower, upper, size) in enumerate(buffers)]
    return max(placed.offset + placed.size for placed in omnimalloc.allocate(wanted, allocator))


PLACERS = {
    "greedy by size": _greedy,
    "omnimalloc, tabu search": partial(_omnimalloc, TabuSearchAllocator()),
    "omnimalloc, supermalloc on 1 thread": partial(_omnimalloc, SupermallocAllocator(num_threads=1)),
    "omnimalloc, supermalloc on 6 threads": partial(_omnimalloc, SupermallocAllocator(num_threads=6)),
    "groupinfo": _ours,
}


def _row(name, packings):
    ratios, seconds = [], []
    for buffers in packings:
        start = time.perf_counter()
        height = PLACERS[name](buffers)
        seconds.append(time.perf_counter() - start)
        ratios.append(height / _packing(buffers).bound)
    return name, f"{geometric_mean(ratios):.3f}", f"{max(ratios):.3f}", f"{fmean(seconds):.1f} s"


def run() -> None:
    packings = [_buffers(path) for path in sorted(CORPUS.glob("buffers/*.csv"))]
    print_table(("placer", "arena / bound", "worst", "time for each"), (_row(name, packings) for name in PLACERS))
