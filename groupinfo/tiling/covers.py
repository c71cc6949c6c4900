"""The cheapest stretches that keep every step under a cap: a shortest path over the steps, for many caps at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from groupinfo.graph import Array
from groupinfo.ops import OPERATORS, Node
from groupinfo.tiling.cuts import Task, lowest_costs
from groupinfo.tiling.estimates import estimates
from groupinfo.tiling.strips import Method, Strips
from groupinfo.tiling.survey import Survey

_LONGEST_STRETCH = 36
_MOST_STRIPS = 32
_CAPS = 32
_COARSE_PERIOD = 2
"""Where aligned rows are further apart than this, it can pay to cut elsewhere and copy."""

type _Span = tuple[int, int, Method]


class Cover(NamedTuple):
    price: float
    cap: float
    cost: float
    """The bytes added to the tail, and the price of the added arithmetic."""
    tasks: tuple[Task, ...]


def find_covers(survey: Survey, prices: Sequence[float], progress: Callable[[int, int], None]) -> list[Cover]:
    """A price is the share of head and tail that twice the arithmetic has to save."""
    caps, shares = (grid.ravel() for grid in np.meshgrid(_caps(survey), prices))
    mac_bytes = shares * (caps + survey.tail) / max(survey.macs, 1)
    steps = len(survey.ops)
    best = np.zeros((steps + 1, len(caps)))
    last_span: dict[tuple[int, int], _Span] = {}
    for end in range(1, steps + 1):
        best[end] = np.where(survey.loads[end - 1] <= caps, best[end - 1], np.inf)
        for span, costs in _spans_to(survey, end, caps, mac_bytes):
            # Strips can skip rows that nothing reads. That alone is no reason to cut.
            totals = best[span[0]] + np.maximum(costs, 1)
            last_span |= {(end, index): span for index in np.flatnonzero(totals < best[end]).tolist()}
            np.minimum(best[end], totals, out=best[end])
        progress(end, steps)

    covers = []
    for index in np.flatnonzero(np.isfinite(best[-1]) & (best[-1] > 0)).tolist():
        tasks, end = [], steps
        while end:
            if (end, index) in last_span:
                tasks.append(Task(*last_span[end, index], caps[index], mac_bytes[index]))
                end = tasks[-1].start
            else:
                end -= 1
        covers.append(Cover(shares[index], caps[index], best[-1, index], tuple(reversed(tasks))))
    return covers


def _caps(survey: Survey) -> Array:
    """Closest together at the low end, where the best total usually lies."""
    loads = np.array(survey.loads, np.float64)
    tails = np.array([survey.costs[ways[0][-1]].tail if ways else 0 for ways in survey.ways])
    # An operator needs a copy for each time that the cap goes into its load. Under some cap that is a sure loss.
    trials = np.geomspace(1, loads.max() + 1, 256)
    low = max(survey.floor, min(trials, key=lambda cap: cap + tails @ np.maximum(loads / cap - 1, 0)))
    return np.round(0.9 * low + np.geomspace(0.1 * low, max(loads.max(), low) - 0.9 * low, _CAPS, endpoint=False))


def _spans_to(survey: Survey, end: int, caps: Array, mac_bytes: Array) -> Iterator[tuple[_Span, Array]]:
    """The stretches that end here and hold a step that is over the lowest cap, with their cost under each cap."""
    first = survey.earliest_start(end, _LONGEST_STRETCH)
    starts = [start for start in range(first, end) if max(survey.loads[start:end]) > caps[0]]
    if not starts:
        return
    # A stretch ends with its results whole, and is of no use under a cap that all its steps meet as they are.
    useful = (caps >= survey.carried[end]) & (caps < max(survey.loads[first:end]))
    for method in _usual_methods(survey, range(first, end)) if useful.any() else ():
        strips = Strips(survey, end, method)
        found = list(estimates(strips, strips.edges(_MOST_STRIPS), starts))
        costs = np.full((len(found), len(caps)), np.inf)
        costs[:, useful] = lowest_costs(found, caps[useful], mac_bytes[useful])
        yield from (((estimate.start, end, method), row) for estimate, row in zip(found, costs))


def _usual_methods(survey: Survey, steps: range) -> list[Method]:
    """Halos all recomputed or all kept; a PAD before every convolution, all but the depthwise ones, or none."""
    window, none = OPERATORS["conv"].window, frozenset[int]()
    padded = {step: Node(survey.ops[step], survey.network.tensors) for step in steps if len(survey.ways[step]) > 1}
    depthwise = frozenset(step for step, node in padded.items() if window and window(node).per_channel)
    croppings = dict.fromkeys((none, depthwise, frozenset(padded)))
    methods = [Method(kept, cropped) for kept in (none, frozenset(steps)) for cropped in croppings]
    if survey.layout_after(steps[-1]).period(survey.align) > _COARSE_PERIOD:
        methods += [replace(method, aligned=False) for method in methods]
    return methods
