"""Planning the most promising covers for real. An estimate knows how many bytes are alive, not whether they pack."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from groupinfo.graph import Model
from groupinfo.planning import Plan, plan_memory
from groupinfo.tiling.covers import Cover
from groupinfo.tiling.cuts import Cut, Task, best_cut, refined
from groupinfo.tiling.rewriting import rewrite
from groupinfo.tiling.survey import Survey, count_macs

_FINALISTS = 8
_ALIKE = 2
"""How many finalists may have the same stretches: if those pack badly under one cap, they will under the next."""
_MOVES = 20
_OPTIMISM = 0.97
"""A plan can be this much better than its estimate."""


class Trial(NamedTuple):
    cuts: tuple[Cut, ...]
    model: Model
    plan: Plan
    extra_macs: int


class Finals:
    def __init__(self, survey: Survey, untiled: Trial, progress: Callable[[int, int], None]) -> None:
        self._survey, self._untiled, self._progress = survey, untiled, progress
        self._cut = cache(partial(best_cut, survey))
        self._trials: dict[object, Trial] = {(): untiled}

    def smallest(self, covers: Sequence[Cover], price: float) -> Trial:
        """The lowest head and tail, with the added arithmetic counted at this price."""

        def score(trial: Trial) -> float:
            return trial.plan.total_bytes * (1 + price * max(trial.extra_macs, 0) / max(self._survey.macs, 1))

        best = self._untiled
        for done, cover in enumerate(islice(_varied(covers, price), _FINALISTS)):
            if _OPTIMISM * (cover.cap + cover.cost + self._survey.tail) < score(best):
                best = min(best, *self._both_ways(cover), key=score)
            self._progress(done + 1, _FINALISTS + _MOVES)

        moves, untried = self._moves(best), _MOVES
        while untried and (tasks := next(moves, None)) is not None:
            known = len(self._trials)
            if score(trial := self._try(tasks)) < score(best):
                best, moves = trial, self._moves(trial)
            untried -= len(self._trials) - known
            self._progress(_FINALISTS + _MOVES - untried, _FINALISTS + _MOVES)
        return min(self._trials.values(), key=score)

    def aim_at(self, covers: Sequence[Cover], budget: int) -> None:
        """Plan the covers that should meet a budget, from the cheapest on, until one does."""
        foreseen = []
        for cover in covers:
            if _OPTIMISM * (cover.cap + self._survey.tail) <= budget:
                cuts = [self._cut(task) for task in cover.tasks]
                macs, tail = max(0, sum(cut.extra_macs for cut in cuts)), sum(cut.extra_tail for cut in cuts)
                foreseen.append((macs, tail, cover.cap + self._survey.tail + tail, cover))
        limit, tried = budget / _OPTIMISM, 0
        for _, _, total, cover in sorted(foreseen, key=lambda row: row[:3]):
            if total <= limit and tried < _FINALISTS:
                tried += 1
                self._progress(tried, _FINALISTS)
                excess = min(trial.plan.total_bytes for trial in self._both_ways(cover)) - budget
                if excess <= 0:
                    return
                limit = min(limit, max(total - excess / 2, _OPTIMISM * total))

    def cheapest_within(self, budget: int) -> Trial | None:
        """Of all that was planned and fits: the one with the least added arithmetic, then the fewest operators."""
        fitting = (trial for trial in self._trials.values() if trial.plan.total_bytes <= budget)
        return min(fitting, key=lambda trial: (max(trial.extra_macs, 0), len(trial.plan.steps)), default=None)

    def _both_ways(self, cover: Cover) -> Iterator[Trial]:
        """A stretch eats its input from one end of the arena while its result grows from the other, so the next has
        to run the other way, unless the operators between them move the data back."""
        survey, tasks = self._survey, [refined(self._survey, task) for task in cover.tasks]
        crossings = (1 + sum(map(survey.moves_data, range(a.end, b.start))) for a, b in pairwise(tasks))
        sides = [count % 2 for count in accumulate(crossings, initial=0)]
        for first in (0, 1):
            yield self._try([task.changed(upwards=side != first) for task, side in zip(tasks, sides)])

    def _moves(self, trial: Trial) -> Iterator[list[Task]]:
        """One stretch at a time: the other way round, in all the room that the plan turned out to have, or in less."""
        tasks, head = [cut.task for cut in trial.cuts], trial.plan.arena_bytes
        for index, task in enumerate(tasks):
            others = [[replace(task, cap=cap)] for cap in (head, (head + task.cap) // 2, 0.95 * task.cap)]
            if max(self._survey.loads[task.start : task.end]) <= head:
                others[0] = []
            for other in (*others, [task.changed(upwards=not task.method.upwards)]):
                yield [*tasks[:index], *other, *tasks[index + 1 :]]

    def _try(self, tasks: Sequence[Task]) -> Trial:
        cuts, (_, model, before, _) = tuple(map(self._cut, tasks)), self._untiled
        key = tuple((task.start, task.end, task.method, cut.edges) for task, cut in zip(tasks, cuts))
        if key not in self._trials:
            tiled = replace(model, main=rewrite(self._survey, cuts), source=None)
            # The order is part of the rewrite. That is no constraint of the user's, so the plan does not report it.
            plan = replace(plan_memory(tiled, replace(before.options, keep_order=True)), options=before.options)
            self._trials[key] = Trial(cuts, tiled, plan, count_macs(tiled.main) - self._survey.macs)
        return self._trials[key]


def _varied(covers: Sequence[Cover], price: float) -> Iterator[Cover]:
    seen: Counter[tuple[tuple[int, int], ...]] = Counter()
    for cover in sorted((cover for cover in covers if cover.price == price), key=lambda cover: cover.cap + cover.cost):
        seen[spans := tuple((task.start, task.end) for task in cover.tasks)] += 1
        if seen[spans] <= _ALIKE:
            yield cover
