"""The arena itself: steps across, offsets up, one shape for each buffer, under a strip of the live bytes."""

import heapq
from collections import defaultdict
from collections.abc import Iterator

from matplotlib.axes import Axes

from groupinfo.report import palette
from groupinfo.report.arena_map import ArenaMap, Block, Segment, map_arena
from groupinfo.report.captions import ceiling, headline, how_to_read, small_print
from groupinfo.report.plots import frame, marks, shapes
from groupinfo.report.plots.lettering import NAME, Label, Lettering, Spot
from groupinfo.report.plots.view import View
from groupinfo.report.wording import tensor_size
from groupinfo.units import format_size

_LABELLED = 120


def inches(view: View) -> tuple[float, float]:
    return 10, 6


def draw(view: View, ax: Axes) -> None:
    study = view.study
    arena = map_arena(study)
    blocks = [block for block in arena.blocks if view.shows(block.first, block.last)]
    top = ceiling(study, max((block.high for block in blocks), default=0))

    # Shares of the height: for a line of text, for the strip with its own such line, and for the arena.
    line = frame.TEXT_POINTS / frame.plot_height(ax)
    strip_share = 0.12 + line
    share = 1 - strip_share - line

    frame.bare(ax, "left", "bottom")
    frame.in_steps(ax, view)
    frame.in_bytes(ax.yaxis, top, frame.plot_height(ax) * share)
    ax.set_ylim(0, top / share)
    ax.spines["left"].set_bounds(0, top)
    ax.set_ylabel("offset", fontsize=frame.SMALL, y=share / 2)

    step_width = frame.points(ax)[0] / len(view.steps)
    _draw_blocks(ax, arena, blocks, step_width)
    marks.draw_peak_line(ax, view)
    Lettering(ax, [*marks.draw_levels(ax, view, top, top * (share + line) / share), *_labels(view, blocks)])
    strip = ax.inset_axes((0, 1 - strip_share, 1, strip_share), sharex=ax, zorder=7)
    _draw_strip(strip, view, 1 - line / strip_share)
    notes = small_print(study) + how_to_read(blocks)
    frame.heading(ax, view, headline(study), notes, {**palette.key_to(blocks), **marks.draw_unknowns(strip, view)})


def _draw_blocks(ax: Axes, arena: ArenaMap, blocks: list[Block], step_width: float) -> None:
    # Lines thin out as the steps narrow, or they would be all that is seen.
    edge = min(0.5, max(0.22, step_width / 12))
    underneath_first = sorted(blocks, key=lambda block: (block.role != "reserved", block.family is not None))
    shapes.fill(ax, ((block.corners, palette.paint_of(block)) for block in underneath_first), edge, shift=-0.5)
    by_colour: dict[str, list[Segment]] = defaultdict(list)
    for family in sorted({block.family for block in blocks if block.family is not None}):
        by_colour[palette.outline_colour(family)] += arena.outlines[family]
    for colour, segments in by_colour.items():
        shapes.strokes(ax, segments, colour, edge * 2.6, shift=-0.5)


def _labels(view: View, blocks: list[Block]) -> Iterator[Label]:
    """For the largest blocks, each tensor once."""
    tensors, seen = view.study.model.main.tensors, set()

    def area(block: Block) -> int:
        return (min(block.last + 1, view.steps.stop) - max(block.first, view.steps.start)) * (block.high - block.low)

    for block in heapq.nlargest(_LABELLED, (block for block in blocks if block.role != "reserved"), key=area):
        if (block.name, block.role) in seen:
            continue
        seen.add((block.name, block.role))
        if block.role in ("scratch", "body", "members"):
            size = format_size(block.high - block.low)
            wordings = [f"{block.role} of {NAME}\n{size}", f"{block.role}  {size}", block.role]
        else:
            size = tensor_size(tensors[block.name])
            if block.high - block.low < (tensors[block.name].nbytes or 0):
                size = f"part of {size}"
            wordings = [f"{NAME}\n{size}", f"{NAME}  {size}", size]
        spot = Spot(block.first + block.grows - 0.5, block.low, block.last - block.shrinks + 0.5, block.high)
        paint = palette.paint_of(block)
        yield Label(wordings, [spot, spot._replace(upright=True)], block.name, backdrop=paint.fill)


def _draw_strip(strip: Axes, view: View, share: float) -> None:
    most = max(1, *view.live_bytes)
    frame.bare(strip, "left", "bottom")
    frame.in_bytes(strip.yaxis, most, length=0)
    strip.set_ylim(0, most / share)
    strip.spines["left"].set_bounds(0, most)
    strip.set_ylabel("live", fontsize=frame.SMALL, y=share / 2)
    strip.xaxis.set_visible(False)
    shapes.area(strip, view.steps, view.live_bytes, palette.STRONG)
    Lettering(strip, [marks.draw_peak(strip, view, most, most / share)])
