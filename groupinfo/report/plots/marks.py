"""The marks on a picture of bytes against steps: the arena, its lower bound, the budget and the peak."""

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from groupinfo.report import palette
from groupinfo.report.captions import levels
from groupinfo.report.plots.frame import SMALL
from groupinfo.report.plots.lettering import NAME, Across, Label, Spot
from groupinfo.report.plots.view import View
from groupinfo.report.terms import planned_size
from groupinfo.report.wording import brief


def draw_levels(ax: Axes, view: View, top: int, roof: float) -> list[Label]:
    """Lines across the picture, up to `top`. Returns their labels, which stay under `roof`."""
    plan, budget = view.study.plan, view.study.budget
    if plan.persistent_bytes and plan.total_bytes <= top:
        ax.axhspan(plan.arena_bytes, plan.total_bytes, color=palette.GROUND, linewidth=0, zorder=0)
    if budget is not None and budget < min(top, plan.total_bytes):
        ax.axhspan(budget, min(top, plan.total_bytes), color=palette.OVER, alpha=0.06, linewidth=0, zorder=3)
    shown = [level for level in levels(view.study) if level.bytes <= top]
    for level in shown:
        ax.axhline(level.bytes, color=level.colour, dashes=level.dashes, linewidth=0.9, zorder=4)
    heights = [level.bytes for level in shown]
    return [
        Label([words], _beside(height, heights, view, roof), size=SMALL, colour=colour, backdrop="#ffffffe0")
        for height, words, colour, _ in shown
    ]


def _beside(height: int, heights: list[int], view: View, roof: float) -> list[Spot]:
    """Where a level's label may go: if it can, on no other level's line."""
    left, right = view.steps.start - 0.5, view.steps.stop - 0.5
    higher = min((other for other in heights if other > height), default=roof)
    lower = max((other for other in heights if other < height), default=0)
    above, below = Spot(left, height, right, higher, up="bottom"), Spot(left, lower, right, height, up="top")
    sides: tuple[Across, ...] = ("right", "center", "left")
    return [spot._replace(across=side) for spot in (above, below, below._replace(bottom=0)) for side in sides]


def draw_peak_line(ax: Axes, view: View, share: float = 1) -> None:
    ax.axvline(view.peak, 0, share, color=palette.PEAK, linewidth=0.8, linestyle=":", zorder=4)


def draw_unknowns(ax: Axes, view: View) -> dict[str, Artist]:
    """A cross on each step of a plot of live bytes that writes a tensor of unknown size. Returns the legend's entry."""
    plan, tensors = view.study.plan, view.study.model.main.tensors
    if plan.complete:
        return {}
    unknown = [
        (index, step.live_bytes)
        for index, step in enumerate(plan.steps)
        if index in view.steps and any(tensors[name].footprint is None for name in step.op.writes)
    ]
    if not unknown:
        return {}
    (crosses,) = ax.plot(*zip(*unknown), "x", color=palette.INK, markersize=4, markeredgewidth=0.8, clip_on=False)
    return {"a result of unknown size": crosses}


def draw_peak(ax: Axes, view: View, top: int, roof: float) -> Label:
    """A dot on the fullest step of a plot of live bytes. Returns its label, which goes between `top` and `roof`."""
    plan, step, live = view.study.plan, view.peak, max(view.live_bytes)
    ax.plot(step, live, "o", color=palette.PEAK, markersize=4, zorder=5, clip_on=False)
    what = "peak" if live >= max((each.live_bytes for each in plan.steps), default=0) else "local peak"
    wordings, name = [f"{what} {planned_size(plan, live)}"], ""
    if plan.steps:
        op, short = plan.steps[step].op, f"{wordings[0]} at step {step:,}"
        wordings, name = [f"{short}: {NAME} ({brief(op.type)})", f"{short}: {NAME}", short], op.name
    nudge = len(view.steps) * 0.004
    spots = [
        Spot(step + nudge, top, view.steps.stop, roof, "left", "bottom"),
        Spot(view.steps.start - 1, top, step - nudge, roof, "right", "bottom"),
    ]
    spots.sort(key=lambda spot: spot.left - spot.right)
    return Label(wordings, spots, name, SMALL, palette.PEAK)
