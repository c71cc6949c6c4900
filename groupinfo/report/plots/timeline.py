"""Live bytes at each step, split into those the step works on and those that wait, over the peak's lifetimes."""

from collections import defaultdict
from collections.abc import Iterator

from matplotlib.axes import Axes

from groupinfo.planning import Buffer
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

    waiting = [max(0, total - working) for total, working in zip(live, _working_bytes(view))]
    shapes.area(ax, view.steps, live, _WORKING)
    key = {"read or written by the step": _WORKING}
    if any(waiting):
        shapes.area(ax, view.steps, waiting, _WAITING)
        key["held for a later step"] = _WAITING
    marks.draw_peak_line(ax, view)
    Lettering(ax, [marks.draw_peak(ax, view, top, roof), *marks.draw_levels(ax, view, top, roof)])
    _draw_lifetimes(ax.inset_axes((0, 1 - share, 1, share), sharex=ax, zorder=7), view, alive, rows)
    frame.heading(ax, view, headline(study), small_print(study), {**key, **marks.draw_unknowns(ax, view)})


def _working_bytes(view: View) -> Iterator[int]:
    """For each step, the bytes of its operands, results and scratch. Bytes that they share count once."""
    plan, tensors = view.study.plan, view.study.model.main.tensors
    bands = {band.name: band.low for band in interleaved_bands(view.study)}
    rooms = defaultdict(list)
    for buffer in plan.buffers:
        if buffer.kind != "tensor":
            rooms[buffer.first].append((buffer.offset, buffer.size))
    for index in view.steps if plan.steps else ():
        op, runs = plan.steps[index].op, rooms[index]
        for name in (*op.reads, *op.writes):
            if place := plan.places.get(name):
                size = tensors[name].footprint or 0
                runs.append((bands.get(name, place.offset), size + -size % plan.options.align))
        total = reach = 0
        for offset, size in sorted(runs):
            total += max(0, offset + size - max(reach, offset))
            reach = max(reach, offset + size)
        yield total


def _what(buffer: Buffer, view: View) -> str:
    if buffer.kind != "tensor":
        return f"{buffer.kind} of {NAME}"
    if view.study.plan.places[buffer.name].stride:
        return f"the group of {NAME}"
    return f"part of {NAME}" if buffer.size < (view.study.model.main.tensors[buffer.name].nbytes or 0) else NAME


def _draw_lifetimes(strip: Axes, view: View, alive: list[Buffer], rows: int) -> None:
    frame.bare(strip)
    strip.set(ylim=(rows + 0.1, -1), yticks=[])
    strip.xaxis.set_visible(False)
    marks.draw_peak_line(strip, view, rows / (rows + 1.1))
    left, right = view.steps.start - 0.5, view.steps.stop - 0.5
    which = "" if rows == len(alive) else f": the {rows} largest of {len(alive):,}"
    title = Label([f"alive at step {view.peak:,}{which}"], [Spot(left, -1, right, 0, "left")], "", 8, palette.MUTED)
    steps, bars, labels = view.study.plan.steps, [], [title]
    op = steps[view.peak].op if steps else None
    for row, buffer in enumerate(alive[:rows]):
        working = op is None or buffer.name in (op.name, *op.reads, *op.writes)
        start, stop = buffer.first - 0.5, buffer.last + 0.5
        bars.append((shapes.box(start, row + 0.1, stop, row + 0.9), _WORKING if working else _WAITING))
        spots = [Spot(stop, row, right, row + 1, "left"), Spot(left, row, start, row + 1, "right")]
        spots = sorted([*spots, Spot(start, row, stop, row + 1)], key=lambda spot: spot.left - spot.right)
        labels.append(
            Label([f"{_what(buffer, view)}  {format_size(buffer.size)}"], spots, buffer.name, backdrop="white")
        )
    shapes.fill(strip, bars)
    Lettering(strip, labels)
