"""The arena itself: steps across, offsets up, one shape for each buffer, under a strip of the live bytes."""

import heapq
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from groupinfo.report import palette
from groupinfo.report.arena_map import ArenaMap, Block, map_arena
from groupinfo.report.captions import ceiling, headline, small_print
from groupinfo.report.plots import frame, marks, shapes
from groupinfo.report.plots.lettering import NAME, Label, Lettering, Spot
from groupinfo.report.plots.view import View
from groupinfo.report.wording import tensor_size
from groupinfo.units import format_size

_STRIP, _GAP = 0.18, 0.06
"""Shares of the Axes' height."""

_LABELLED = 120
_SLANTS = "Slanted sides: a result is written over its operand, just behind the reading."


def inches(view: View) -> tuple[float, float]:
    return 10, 6


def draw(view: View, ax: Axes) -> None:
    study = view.study
    arena = map_arena(study)
    blocks = [block for block in arena.blocks if view.shows(block.first, block.last)]
    top = ceiling(study, max((block.high for block in blocks), default=0))

    frame.bare(ax, "left", "bottom")
    frame.in_steps(ax, view)
    frame.in_bytes(ax.yaxis, top)
    ax.set_ylim(0, top / (1 - _STRIP - _GAP))
    ax.spines["left"].set_bounds(0, top)
    ax.set_ylabel("offset", fontsize=frame.SMALL, y=(1 - _STRIP - _GAP) / 2)

    step_width = frame.points(ax)[0] / len(view.steps)
    _draw_blocks(ax, arena, blocks, step_width)
    marks.draw_peak_line(ax, view)
    Lettering(ax, [*marks.draw_levels(ax, view, top), *_labels(view, blocks)])
    _draw_strip(ax.inset_axes((0, 1 - _STRIP, 1, _STRIP), sharex=ax, zorder=7), view)
    notes = small_print(study) + [_SLANTS] * any(block.grows for block in blocks)
    frame.heading(ax, view, headline(study), notes, palette.key_to(arena, blocks))


def _draw_blocks(ax: Axes, arena: ArenaMap, blocks: list[Block], step_width: float) -> None:
    # Lines thin out as the steps narrow, or they would be all that is seen.
    edge = float(np.clip(step_width / 12, 0.22, 0.5))
    underneath_first = sorted(blocks, key=lambda block: (block.role != "reserved", block.family is not None))
    shapes.fill(ax, ((block.corners, palette.paint_of(block)) for block in underneath_first), edge, shift=-0.5)
    families = sorted({block.family for block in blocks if block.family is not None})
    if families:
        segments = np.array([segment for family in families for segment in arena.outlines[family]], float) - (0.5, 0)
        colours = [palette.outline_colour(family) for family in families for _ in arena.outlines[family]]
        outlines = LineCollection(
            list(segments), colors=colours, linewidths=edge * 2.6, capstyle="round", in_layout=False
        )
        ax.add_collection(outlines, autolim=False)


def _labels(view: View, blocks: list[Block]) -> Iterator[Label]:
    """For the largest blocks, each tensor once. The size is the tensor's own, which a block may show only part of."""
    tensors, seen = view.study.model.main.tensors, set()

    def area(block: Block) -> int:
        return (min(block.last + 1, view.steps.stop) - max(block.first, view.steps.start)) * (block.high - block.low)

    for block in heapq.nlargest(_LABELLED, (block for block in blocks if block.role != "reserved"), key=area):
        if (block.name, block.role) in seen:
            continue
        seen.add((block.name, block.role))
        if block.role in ("scratch", "body"):
            size = format_size(block.high - block.low)
            wordings = [f"{block.role} of {NAME}\n{size}", f"{block.role}  {size}", block.role]
        else:
            size = tensor_size(tensors[block.name])
            wordings = [f"{NAME}\n{size}", f"{NAME}  {size}", size]
        spot = Spot(block.first + block.grows - 0.5, block.low, block.last - block.shrinks + 0.5, block.high)
        paint = palette.paint_of(block)
        yield Label(wordings, [spot, spot._replace(upright=True)], block.name, backdrop=paint.fill)


def _draw_strip(strip: Axes, view: View) -> None:
    most = max(1, *view.live_bytes)
    frame.bare(strip, "left", "bottom")
    frame.in_bytes(strip.yaxis, most, most=2)
    strip.set_ylim(0, most * 1.5)
    strip.spines["left"].set_bounds(0, most)
    strip.set_ylabel("live", fontsize=frame.SMALL, y=1 / 3)
    strip.xaxis.set_visible(False)
    shapes.area(strip, view.steps, view.live_bytes, palette.STRONG)
    Lettering(strip, [marks.draw_peak(strip, view, most * 1.5)])
