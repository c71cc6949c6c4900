"""The paragraphs about the memory as a whole: how much, against which budget, and how to need less."""

from collections.abc import Sequence

from rich.text import Text

from groupinfo.advice import Advice
from groupinfo.graph.dims import ceil_div
from groupinfo.planning import Plan
from groupinfo.report.screen import Cell, Screen
from groupinfo.report.terms import at_least, how_to_follow, plan_flags, terms
from groupinfo.report.wording import brief, change, count, operator, percent, precise_size
from groupinfo.study import Study
from groupinfo.units import format_size

_BAR = 24
_ASSUMPTIONS = 2


def show_total(screen: Screen, study: Study) -> None:
    plan = study.plan
    arena, persistent, *_ = terms(plan)
    total = at_least(plan) + precise_size(plan.total_bytes)
    if plan.persistent_bytes:
        parts = f"{arena} {plan.arena_bytes:,} + {persistent} {plan.persistent_bytes:,}"
        screen.say("Memory", f"{total} = {parts}", "bold")
    else:
        screen.say("Arena", total, "bold")
    screen.say("", f"for a runtime that follows this plan ({plan_flags(plan)})")
    if plan.options.overlap:
        screen.say("", "and whose kernels all run front to back, on one thread", "yellow")


def show_unknown(screen: Screen, study: Study) -> None:
    if cause := study.plan.unknown:
        missing = sum(tensor.footprint is None for tensor in study.tensors)
        what = f"the size of {count(missing, 'tensor')}" if missing else "a size"
        screen.say("Unknown", f"{what}, so totals are lower limits. First cause:", "yellow")
        screen.say("", cause, "yellow")
        if len(study.model.main.outputs) > 1:
            screen.say("", "--output NAME leaves out whatever that result does not need")


def show_assumptions(screen: Screen, study: Study) -> None:
    assumptions = study.model.assumptions
    for index, assumption in enumerate(assumptions[:_ASSUMPTIONS]):
        screen.say("" if index else "Assumed", assumption, "yellow")
    if others := assumptions[_ASSUMPTIONS:]:
        screen.say("", f"and {len(others):,} more: see --json", "yellow")


def show_ladder(screen: Screen, study: Study) -> None:
    plan = study.plan
    is_fixed = plan.complete and all(tensor.exact for tensor in study.tensors if tensor.name in plan.places)
    if is_fixed and plan.target == study.model.default_target and (follower := how_to_follow(study)):
        screen.say("", follower)
    if not plan.total_bytes:
        return
    before = study.tiled.before if study.tiled and study.tiled.stretches else plan
    rungs = [
        ("no reuse", before.no_reuse_bytes, before.persistent_bytes),
        (terms(plan).greedy, before.greedy_bytes, before.persistent_bytes),
        *([("planned, not tiled", before.arena_bytes, before.persistent_bytes)] if before is not plan else []),
        ("this plan", plan.arena_bytes, plan.persistent_bytes),
    ]
    highest = max(arena + persistent for _, arena, persistent in rungs)
    rows: list[Sequence[Cell]] = []
    for label, arena, persistent in rungs:
        total = arena + persistent
        bar = Text("#" * ceil_div(_BAR * total, highest), "cyan")
        ratio = f"{total / plan.total_bytes:.2f}x" if plan.complete and label != "this plan" else ""
        rows.append([label, ("" if plan.complete else ">=") + format_size(total), ratio, bar])
    screen.table("<>><", rows)


def show_limits(screen: Screen, study: Study) -> None:
    """How good the plan is, and what its figure does not say."""
    plan = study.plan
    gap, arena = plan.arena_bytes - plan.lower_bound_bytes, terms(plan).arena
    distance = f"is {format_size(gap)} ({percent(gap, plan.lower_bound_bytes)}) above it" if gap else "meets it"
    if plan.complete:
        screen.say("Bound", f"{format_size(plan.lower_bound_bytes)} at best in this order; the {arena} {distance}")
    bounded = [t for t in study.tensors if t.name in plan.places and t.nbytes is not None and not t.exact]
    if bounded:
        screen.say("At most", f"{count(len(bounded), 'size')} taken at the worst case: {bounded[0].note}")
    screen.say("Left out", plan.leaves_out)


def show_tiling(screen: Screen, study: Study) -> None:
    if not (tiled := study.tiled):
        return
    before, after = tiled.before, study.plan
    if not tiled.stretches:
        fits = study.budget is not None and study.fits
        screen.say("Tiling", f"changes nothing: {'the model fits as it is' if fits else 'no cut saves memory'}")
    else:
        stretches = f"{tiled.stretches} stretch{'es' * (tiled.stretches > 1)} in strips"
        memory = f"{format_size(before.total_bytes)} before, {format_size(after.total_bytes)} after"
        screen.say("Tiling", f"{memory}; {stretches}, {len(after.steps) - len(before.steps):+,} steps")
        macs = f"{tiled.extra_macs:+,} multiply-accumulates ({percent(abs(tiled.extra_macs), tiled.macs)})"
        screen.say("", f"{macs}, file {change(tiled.extra_file_bytes)}")
    if tiled.obstacle and not (study.fits and tiled.stretches):
        screen.say("", f"in the way: {tiled.obstacle}")


def show_budget(screen: Screen, study: Study) -> None:
    """Needed, available, the excess and where it arises."""
    plan, budget = study.plan, study.budget
    if budget is None:
        return
    figures = f"{at_least(plan)}{plan.total_bytes:,} bytes needed, {budget:,} available"
    excess = plan.total_bytes - budget
    if study.fits:
        screen.say("Budget", f"fits: {figures}, {-excess:,} to spare", "green")
    elif excess <= 0:
        screen.say("Budget", f"cannot be shown to hold, as sizes are unknown: {figures}", "bold red")
    else:
        screen.say("Budget", f"exceeded: {figures}, {excess:,} over", "bold red")
        if plan.steps:
            screen.say("", _where_over(plan, budget))


def _where_over(plan: Plan, budget: int) -> str:
    peak = plan.peak_step or 0
    where = f"step {peak}, {operator(plan.steps[peak].op)}"
    if plan.persistent_bytes > budget:
        return f"the {terms(plan).persistent} alone is too much; the peak is at {where}"
    if over := sum(step.live_bytes + plan.persistent_bytes > budget for step in plan.steps):
        return f"at {over:,} of {count(len(plan.steps), 'step')}, and most at {where}"
    return f"no step needs that much: it is lost between buffers; the peak is at {where}"


def show_advice(screen: Screen, study: Study, advice: Sequence[Advice] | None) -> None:
    """`advice` is None if it was not worked out."""
    lines = []
    for one in advice or ():
        action = f"keeping {brief(one.tensor, 30)} outside the arena" if one.tensor else one.action
        fits = " and fits" if not study.fits and one.total_bytes <= (study.budget or 0) else ""
        lines.append(f"{action} saves {format_size(one.saved_bytes)}{fits}, {one.condition}")
    if study.plan.complete:
        if advice is not None and not advice and study.plan.steps:
            lines.append("no plan option, and no one tensor kept outside, saves as much as 1%")
        if study.can_tile and not any(one.action == "--tile" for one in advice or ()):
            lines.append("--tile may help: it cuts the operators at the peak into strips")
        if advice is None:
            lines.append("--advice works out what would make it smaller")
    for index, line in enumerate(lines):
        screen.say("" if index else "Smaller", line)


def caveats(study: Study, advice: Sequence[Advice] | None = None) -> Screen:
    """What a user must hear even when the summary is not shown."""
    screen = Screen()
    show_assumptions(screen, study)
    show_unknown(screen, study)
    show_tiling(screen, study)
    show_budget(screen, study)
    if not study.fits:
        show_advice(screen, study, advice)
    return screen
