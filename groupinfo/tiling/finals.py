"""Planning the most promising covers for real. An estimate knows how many bytes are alive, not whether they pack."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from groupinfo.graph import Model
from groupinfo.planning import Plan, plan_memory
from groupinfo.tiling.covers import Cover
from groupinfo.tiling.cuts import Cut, Task, best_cut, refined
from groupinfo.tiling.result import Stretch
from groupinfo.tiling.rewriting import rewrite
from groupinfo.tiling.survey import Survey, count_macs

_FINALISTS = 8
_ALIKE = 2
"""How many finalists may have the same stretches: if those pack badly under one cap, they will under the next."""
_MOVES = 20
_STEPS_PLANNED = 12_000
"""After planning this many steps, a round tries nothing more. So a large model gets fewer trials."""
_OPTIMISM = 0.97
"""A plan can be this much better than its estimate."""


class Trial(NamedTuple):
    cuts: tuple[Cut, ...]
    model: Model
    plan: Plan
    stretches: tuple[Stretch, ...]
    macs: int
    extra_macs: int

    def score(self, price: float) -> float:
        """Head and tail, with the added arithmetic counted at a price."""
        return self.plan.total_bytes * (1 + price * max(self.extra_macs, 0) / max(self.macs, 1))


class Finals:
    def __init__(self, model: Model, survey: Survey, progress: Callable[[int, int], None]) -> None:
        self._survey, self._progress = survey, progress
        self._untiled = Trial((), model, survey.plan, (), survey.macs, 0)
        self._cut, self._refined = cache(partial(best_cut, survey)), cache(partial(refined, survey))
        self._trials: dict[object, Trial] = {(): self._untiled}
        self._planned = 0

    @property
    def trials(self) -> list[Trial]:
        """All that was planned so far, the untiled model first."""
        return list(self._trials.values())

    def minimise(self, covers: Sequence[Cover], price: float) -> None:
        """Plan the covers with the lowest estimates at a price, then small changes to the best of them."""
        best, score = self._untiled, partial(Trial.score, price=price)
        enough = self._planned + _STEPS_PLANNED
        for done, cover in enumerate(islice(_varied(covers, price), _FINALISTS)):
            if self._planned < enough and _OPTIMISM * (cover.cap + cover.cost + self._survey.tail) < score(best):
                best = min(best, *self._both_ways(cover), key=score)
            self._progress(done + 1, _FINALISTS + _MOVES)

        moves, untried = self._moves(best), _MOVES
        while untried and self._planned < enough and (tasks := next(moves, None)) is not None:
            known = len(self._trials)
            if score(trial := self._try(tasks)) < score(best):
                best, moves = trial, self._moves(trial)
            untried -= len(self._trials) - known
            self._progress(_FINALISTS + _MOVES - untried, _FINALISTS + _MOVES)

    def aim_at(self, covers: Sequence[Cover], budget: int) -> None:
        """Plan the covers that should meet a budget, from the cheapest on, until one does."""
        foreseen = []
        for cover in covers:
            if _OPTIMISM * (cover.cap + self._survey.tail) <= budget:
                cuts = [self._cut(task) for task in cover.tasks]
                macs, tail = max(0, sum(cut.extra_macs for cut in cuts)), sum(cut.extra_tail for cut in cuts)
                foreseen.append((macs, tail, cover.cap + self._survey.tail + tail, cover))
        limit, tried, enough = budget / _OPTIMISM, 0, self._planned + _STEPS_PLANNED
        for _, _, total, cover in sorted(foreseen, key=lambda row: row[:3]):
            if total <= limit and tried < _FINALISTS and self._planned < enough:
                tried += 1
                self._progress(tried, _FINALISTS)
                excess = min(trial.plan.total_bytes for trial in self._both_ways(cover)) - budget
                if excess <= 0:
                    return
                limit = min(limit, max(total - excess / 2, _OPTIMISM * total))

    def _both_ways(self, cover: Cover) -> Iterator[Trial]:
        """A stretch eats its input from one end of the arena while its result grows from the other, so the next has
        to run the other way, unless the operators between them move the data back."""
        survey, tasks = self._survey, list(map(self._refined, cover.tasks))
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
        survey, cuts = self._survey, tuple(map(self._cut, tasks))
        key = tuple((task.start, task.end, task.method, cut.edges) for task, cut in zip(tasks, cuts))
        if key not in self._trials:
            model = replace(self._untiled.model, main=rewrite(survey, cuts), source=None)
            plan = plan_memory(model, replace(survey.plan.options, keep_order=True))
            self._planned += len(plan.steps)
            stretches = tuple(
                Stretch(tuple(op.name for op in survey.ops[task.start : task.end]), len(cut.edges) - 1)
                for task, cut in zip(tasks, cuts)
            )
            self._trials[key] = Trial(cuts, model, plan, stretches, survey.macs, count_macs(model.main) - survey.macs)
        return self._trials[key]


def _varied(covers: Sequence[Cover], price: float) -> Iterator[Cover]:
    seen: Counter[tuple[tuple[int, int], ...]] = Counter()
    for cover in sorted((cover for cover in covers if cover.price == price), key=lambda cover: cover.cap + cover.cost):
        spans = tuple((task.start, task.end) for task in cover.tasks)
        seen[spans] += 1
        if seen[spans] <= _ALIKE:
            yield cover
