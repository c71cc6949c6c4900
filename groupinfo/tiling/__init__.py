"""Cutting the operators around the peak into strips of rows, with stock operators only.

`locality` and `rules` know how operators run on strips, and `strips` follows one strip through a stretch of them.
`estimates` prices every possible strip, `cuts` and `covers` choose strips and stretches by those prices, and `finals`
has the best choices written by `rewriting` and planned.
"""

from collections.abc import Callable
from functools import partial

from groupinfo.errors import UsageError
from groupinfo.graph import Model
from groupinfo.planning import PlanOptions, plan_memory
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
    progress: Callable[[str, int, int], None] | None = None,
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

    survey, progress = Survey(model, before), progress or (lambda *_: None)
    prices = (PRICE,) if budget is None else (_DEAR, PRICE, _CHEAP)
    covers = find_covers(survey, prices, partial(progress, "choosing strips"))
    finals = Finals(survey, Trial((), model, before, 0), partial(progress, "planning strips"))
    if budget is None:
        return _answer(survey, finals.smallest(covers, PRICE), budget)
    finals.aim_at(covers, budget)
    for price in (PRICE, _CHEAP):
        if not finals.cheapest_within(budget):
            best = finals.smallest(covers, price)
    return _answer(survey, finals.cheapest_within(budget) or best, budget)


def _answer(survey: Survey, trial: Trial, budget: int | None) -> Tiling:
    stretches = tuple(
        Stretch(tuple(op.name for op in survey.ops[cut.task.start : cut.task.end]), len(cut.edges) - 1)
        for cut in trial.cuts
    )
    fits = budget is not None and trial.plan.total_bytes <= budget
    cause = None if fits else obstacle(survey, trial.plan, budget)
    return Tiling(trial.model, trial.plan, survey.plan, survey.macs, trial.extra_macs, stretches, cause)
