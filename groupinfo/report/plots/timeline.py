"""Live bytes at each step, split into those the step works on and those that wait, over the peak's lifetimes."""

from collections import defaultdict

from matplotlib.axes import Axes

from groupinfo.planning import Buffer
from groupinfo.planning.workload import round_up
from groupinfo.report import palette
from groupinfo.report.arena_map import interleaved_bands
from groupinfo.report.captions import ceiling, headline, small_print
from groupinfo.report.palette import Paint
from groupinfo.report.plots import frame, marks, shapes
from groupinfo.report.plots.lettering import NAME, Label, Lettering, Spot
from groupinfo.report.plots.view import View
from groupinfo.units import format_size

_WORKING, _WAITING = palette.QUIET, Paint("#7f99b5", "#40607f")
_MOST_LIFETIMES = 6


def inches(view: View) -> tuple[float, float]:
    return 10, 5.6


def draw(view: View, ax: Axes) -> None:
    study, live = view.study, view.live_bytes
    top = ceiling(study, max(live))
    alive = study.buffers_at(view.peak)
    line = frame.TEXT_POINTS / frame.plot_height(ax)
    rows = min(len(alive), _MOST_LIFETIMES, int(0.35 / line))
    share = (rows + 1) * line * 0.85
    roof = top * (1 - share) / (1 - share - line * 1.2)

    frame.bare(ax, "left", "bottom")
    frame.in_steps(ax, view)
    frame.in_bytes(ax.yaxis, top, frame.plot_height(ax) * (1 - share))
    ax.set_ylim(0, roof / (1 - share))
    ax.spines["left"].set_bounds(0, top)
    ax.set_ylabel("live bytes", fontsize=frame.SMALL, y=(1 - share - line) / 2)

    runs = _worked_on(view)
    waiting = [max(0, total - _covered(runs[step])) for step, total in zip(view.steps, live)]
    shapes.area(ax, view.steps, live, _WORKING)
    key = {"read or written by the step": _WORKING}
    if any(waiting):
        shapes.area(ax, view.steps, waiting, _WAITING)
        key["held for a later step"] = _WAITING
    marks.draw_peak_line(ax, view)
    Lettering(ax, [marks.draw_peak(ax, view, top, roof), *marks.draw_levels(ax, view, top, roof)])
    strip = ax.inset_axes((0, 1 - share, 1, share), sharex=ax, zorder=7)
    _draw_lifetimes(strip, view, alive, rows, runs[view.peak])
    frame.heading(ax, view, headline(study), small_print(study), {**key, **marks.draw_unknowns(ax, view)})


def _worked_on(view: View) -> dict[int, list[range]]:
    """For each step, the offsets of its operands, results and scratch. By address, as tensors share bytes."""
    plan, tensors = view.study.plan, view.study.model.main.tensors
    bands = {band.name: band.low for band in interleaved_bands(view.study)}
    runs: dict[int, list[range]] = defaultdict(list)
    for buffer in plan.buffers:
        if buffer.kind != "tensor":
            runs[buffer.first].append(range(buffer.offset, buffer.offset + buffer.size))
    for index, step in enumerate(plan.steps):
        for name in (*step.op.reads, *step.op.writes):
            if place := plan.places.get(name):
                start, size = bands.get(name, place.offset), tensors[name].footprint or 0
                runs[index].append(range(start, start + round_up(size, plan.options.align)))
    return runs


def _covered(runs: list[range]) -> int:
    total = reach = 0
    for run in sorted(runs, key=lambda run: run.start):
        total += max(0, run.stop - max(reach, run.start))
        reach = max(reach, run.stop)
    return total


def _what(buffer: Buffer, view: View) -> str:
    if buffer.kind != "tensor":
        return f"{buffer.kind} of {NAME}"
    if view.study.plan.places[buffer.name].stride:
        return f"the group of {NAME}"
    return f"part of {NAME}" if buffer.size < (view.study.model.main.tensors[buffer.name].nbytes or 0) else NAME


def _draw_lifetimes(strip: Axes, view: View, alive: list[Buffer], rows: int, runs: list[range]) -> None:
    frame.bare(strip)
    strip.set(ylim=(rows + 0.1, -1), yticks=[])
    strip.xaxis.set_visible(False)
    marks.draw_peak_line(strip, view, rows / (rows + 1.1))
    left, right = view.steps.start - 0.5, view.steps.stop - 0.5
    which = "" if rows == len(alive) else f": the {rows} largest of {len(alive):,}"
    title = f"alive at step {view.peak:,}{which}"
    bars, labels = [], [Label([title], [Spot(left, -1, right, 0, "left")], size=frame.SMALL, colour=palette.MUTED)]
    for row, buffer in enumerate(alive[:rows]):
        working = any(run.start < buffer.offset + buffer.size and buffer.offset < run.stop for run in runs)
        start, stop = buffer.first - 0.5, buffer.last + 0.5
        bars.append((shapes.box(start, row + 0.1, stop, row + 0.9), _WORKING if working else _WAITING))
        spots = [Spot(stop, row, right, row + 1, "left"), Spot(left, row, start, row + 1, "right")]
        spots = sorted([*spots, Spot(start, row, stop, row + 1)], key=lambda spot: spot.left - spot.right)
        words = f"{_what(buffer, view)}  {format_size(buffer.size)}"
        labels.append(Label([words], spots, buffer.name, backdrop="white"))
    shapes.fill(strip, bars)
    Lettering(strip, labels)
