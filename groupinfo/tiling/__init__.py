"""Cutting the operators around the peak into strips of rows, with stock operators only.

`locality` and `rules` know how operators run on strips, and `strips` follows one strip through a stretch of them.
`estimates` prices every possible strip, `cuts` and `covers` choose strips and stretches by those prices, and `finals`
has the best choices written by `rewriting` and planned.
"""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from groupinfo.errors import UsageError
from groupinfo.graph import Model
from groupinfo.planning import PlanOptions, plan_memory
from groupinfo.study import Progress
from groupinfo.tiling.covers import find_covers
from groupinfo.tiling.finals import Finals, Trial
from groupinfo.tiling.obstacles import obstacle
from groupinfo.tiling.result import Stretch, Tiling
from groupinfo.tiling.survey import Survey, count_macs

__all__ = ["PRICE", "Stretch", "Tiling", "tile"]

PRICE = 0.5
"""Each 1% of added arithmetic has to save this many percent of head and tail."""
_DEAR, _CHEAP = 20.0, 0.05
"""The prices for a budget that leaves room to avoid arithmetic, and for one that leaves none."""


def tile(
    model: Model,
    options: PlanOptions | None = None,
    budget: int | None = None,
    progress: Progress | None = None,
) -> Tiling:
    """The smallest rewrite of an inferred model, or with a budget the cheapest that fits. It may be no rewrite."""
    if model.default_target != "tflm":
        raise UsageError("--tile needs a .tflite: it rewrites the model with TFLite Micro's operators")
    if options and options.target not in (None, "tflm"):
        raise UsageError(f"--tile is for --target tflm, not {options.target}")
    before = plan_memory(model, options)
    if not before.complete:
        return Tiling(model, before, before, count_macs(model.main), obstacle=before.unknown)
    if not before.steps or (budget is not None and before.total_bytes <= budget):
        return Tiling(model, before, before, count_macs(model.main))

    surveys = [Survey(model, before)]
    if before.options.overlap:  # Estimates count on overlaps that may not pack, and that must not cost the user bytes.
        surveys.append(Survey(model, plan_memory(model, replace(before.options, overlap=False))))
    trials = [trial for survey in surveys for trial in _trials(model, survey, budget, progress or (lambda *_: None))]
    best = _choose(trials, budget)

    # The order is part of the rewrite, not a constraint of the user's, so the plan does not report it as one.
    plan = replace(best.plan, options=before.options)
    cause = None if budget is not None and plan.total_bytes <= budget else obstacle(surveys[0], plan, budget)
    return Tiling(best.model, plan, before, best.macs, best.extra_macs, best.stretches, cause)


def _trials(model: Model, survey: Survey, budget: int | None, progress: Progress) -> list[Trial]:
    prices = (PRICE,) if budget is None else (_DEAR, PRICE, _CHEAP)
    covers = find_covers(survey, prices, partial(progress, "choosing strips"))
    finals = Finals(model, survey, partial(progress, "planning strips"))
    if budget is not None:
        finals.aim_at(covers, budget)
    for price in prices:
        fitting = _fitting(finals.trials, budget)
        if not fitting or (price != _CHEAP and all(trial.extra_macs > 0 for trial in fitting)):
            finals.minimise(covers, price)
    return finals.trials


def _fitting(trials: Sequence[Trial], budget: int | None) -> list[Trial]:
    return [trial for trial in trials if budget is not None and trial.plan.total_bytes <= budget]


def _choose(trials: Sequence[Trial], budget: int | None) -> Trial:
    if fitting := _fitting(trials, budget):
        return min(fitting, key=lambda trial: (max(trial.extra_macs, 0), len(trial.plan.steps)))
    return min(trials, key=lambda trial: trial.score(PRICE if budget is None else _CHEAP))
