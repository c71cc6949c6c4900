"""The marks on a picture of bytes against steps: the arena, its lower bound, the budget and the peak."""

from matplotlib.axes import Axes

from groupinfo.report import palette
from groupinfo.report.captions import levels
from groupinfo.report.memory import at_least
from groupinfo.report.plots.frame import SMALL
from groupinfo.report.plots.lettering import NAME, Label, Spot
from groupinfo.report.plots.view import View
from groupinfo.report.wording import brief
from groupinfo.units import format_size


def draw_levels(ax: Axes, view: View, top: int) -> list[Label]:
    """Lines across the picture, up to `top`. Returns their labels."""
    plan, budget = view.study.plan, view.study.budget
    if plan.persistent_bytes and plan.total_bytes <= top:
        ax.axhspan(plan.arena_bytes, plan.total_bytes, color=palette.GROUND, linewidth=0, zorder=0)
    if budget is not None and budget < min(top, plan.total_bytes):
        ax.axhspan(budget, min(top, plan.total_bytes), color=palette.OVER, alpha=0.06, linewidth=0, zorder=3)
    left, right, labels = view.steps.start - 0.5, view.steps.stop - 0.5, []
    for height, words, colour, dashes in levels(view.study):
        if height <= top:
            ax.axhline(height, color=colour, dashes=dashes, linewidth=0.9, zorder=4)
            above = Spot(left, height, right, top * 2, "right", "bottom")
            below = Spot(left, 0, right, height, "right", "top")
            spots = [above, below, above._replace(across="center"), above._replace(across="left")]
            labels.append(Label([words], spots, size=SMALL, colour=colour, backdrop="#ffffffe0"))
    return labels


def draw_peak_line(ax: Axes, view: View) -> None:
    ax.axvline(view.peak, color=palette.PEAK, linewidth=0.8, linestyle=":", zorder=4)


def draw_peak(ax: Axes, view: View, top: float) -> Label:
    """A dot on the fullest step of a plot of live bytes. Returns its label, which goes between it and `top`."""
    plan, step, live = view.study.plan, view.peak, max(view.live_bytes)
    ax.plot(step, live, "o", color=palette.PEAK, markersize=4, zorder=5, clip_on=False)
    what = "peak" if live >= max((each.live_bytes for each in plan.steps), default=0) else "most here"
    short = f"{what} {at_least(plan)}{format_size(live)} at step {step}"
    wordings = (
        [f"{short}: {NAME} ({brief(plan.steps[step].op.type)})", f"{short}: {NAME}", short] if plan.steps else [short]
    )
    nudge = len(view.steps) * 0.004
    spots = [
        Spot(step + nudge, live, view.steps.stop, top, "left", "bottom"),
        Spot(view.steps.start - 1, live, step - nudge, top, "right", "bottom"),
    ]
    spots.sort(key=lambda spot: spot.left - spot.right)
    return Label(wordings, spots, plan.steps[step].op.name if plan.steps else "", SMALL, palette.PEAK)
