"""The cheapest strips for a stretch under a cap on the bytes alive: a shortest path from its first edge to its last."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from groupinfo.graph import Array
from groupinfo.tiling.estimates import Estimate, estimates
from groupinfo.tiling.strips import Method, Strips
from groupinfo.tiling.survey import Survey

_MOST_STRIPS = 56


class Task(Struct, frozen=True):
    """To run the steps from `start` up to `end` in no more than `cap` bytes."""

    start: int
    end: int
    method: Method
    cap: float
    mac_bytes: float
    """The price of one multiply-accumulate."""

    def changed(self, **choices: object) -> Task:
        return replace(self, method=replace(self.method, **choices))


class Cut(NamedTuple):
    task: Task
    edges: tuple[int, ...]
    """The rows of the last result between which the strips lie, in the order in which they run."""
    excess: float
    """By how much the best strips miss the cap."""
    extra_tail: float
    extra_macs: float

    @property
    def cost(self) -> float:
        return self.excess + self.extra_tail + self.extra_macs * self.task.mac_bytes


def lowest_costs(found: Sequence[Estimate], caps: Array, mac_bytes: Array) -> Array:
    """By stretch and cap: the added tail and the price of the added arithmetic. Infinite if the cap is out of reach."""
    peak, tail, macs = (
        np.stack([getattr(estimate, name).T for estimate in found], axis=-1, dtype=np.float32)[..., None]
        for name in ("peak", "tail", "macs")
    )
    caps, mac_bytes = caps.astype(np.float32), mac_bytes.astype(np.float32)
    best = np.empty((len(peak), len(found), len(caps)), np.float32)
    best[0] = [estimate.tail_once + estimate.macs_once * mac_bytes for estimate in found]
    for edge in range(1, len(peak)):
        costs = best[:edge] + tail[edge, :edge] + macs[edge, :edge] * mac_bytes
        best[edge] = np.where(peak[edge, :edge] <= caps, costs, np.inf).min(axis=0)
    return np.asarray(best[-1])


def best_cut(survey: Survey, task: Task) -> Cut:
    strips = Strips(survey, task.end, task.method)
    edges = strips.edges(_MOST_STRIPS)
    (estimate,) = estimates(strips, edges, [task.start])
    cap = max(task.cap, estimate.peak[_path(estimate.peak, np.maximum)].max())
    # Of equally cheap strips, those that leave the most room are the easiest to place.
    crowding = (np.minimum(estimate.peak, cap) / cap) ** 16
    path = _path(np.where(estimate.peak <= cap, estimate.tail + estimate.macs * task.mac_bytes + crowding, np.inf))
    tail, macs = estimate.tail[path].sum() + estimate.tail_once, estimate.macs[path].sum() + estimate.macs_once
    return Cut(task, (edges[0], *(edges[index] for index in path[1])), cap - task.cap, tail, round(macs))


def _path(costs: Array, combine: np.ufunc = np.add) -> tuple[list[int], list[int]]:
    """The first and the last edge of each strip."""
    best, before = np.zeros(len(costs)), [0] * len(costs)
    for edge in range(1, len(costs)):
        totals = combine(best[:edge], costs[:edge, edge])
        before[edge] = int(totals.argmin())
        best[edge] = totals[before[edge]]
    path = [len(costs) - 1]
    while path[-1]:
        path.append(before[path[-1]])
    path.reverse()
    return path[:-1], path[1:]


def refined(survey: Survey, task: Task) -> Task:
    """With halos and padding decided for each operator on its own."""
    best = best_cut(survey, task)
    for step in reversed(range(task.start, task.end)):
        if step + 1 < task.end:
            other = best.task.changed(kept=best.task.method.kept ^ {step})
            best = min(best, best_cut(survey, other), key=lambda cut: cut.cost)
        if len(survey.ways[step]) > 1:
            other = best.task.changed(cropped=best.task.method.cropped ^ {step})
            best = min(best, best_cut(survey, other), key=lambda cut: cut.cost)
    return best.task
