"""What the pictures have in common: the heading with its legend, and axes in bytes and in steps."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator
from matplotlib.transforms import offset_copy

from groupinfo.report.names import printable, shorten
from groupinfo.report.palette import MUTED, RULE, Paint
from groupinfo.report.plots.lettering import CHARACTER_WIDTH, literally
from groupinfo.report.plots.view import View
from groupinfo.report.wording import brief, model_name

SMALL = 8
_TITLE = 11
_LINE = 12.5
"""From one line of small text to the next, in points."""

_POINTS_PER_NAMED_STEP = 13


def points(ax: Axes) -> tuple[float, float]:
    """The width and height of an Axes."""
    scale = 72 / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


def style_of(paint: Paint, width: float = 0.6) -> dict[str, Any]:
    return {"facecolor": paint.fill, "edgecolor": paint.edge, "hatch": paint.hatch, "linewidth": width}


def wrapped(ax: Axes, text: str, size: float = SMALL, lines: int = 3) -> list[str]:
    characters = max(20, int(points(ax)[0] / (size * CHARACTER_WIDTH)))
    return textwrap.wrap(printable(text), characters, max_lines=lines, placeholder=" …", break_on_hyphens=False)


def heading(ax: Axes, view: View, claim: str, notes: Sequence[str], key: Mapping[str, Paint | Artist]) -> None:
    """From the top down: what the picture shows, notes in small print, and the legend."""
    width, height = points(ax)[0], 2.0
    if key:
        widths = [(len(words) * CHARACTER_WIDTH + 3.2) * SMALL for words in key]
        columns = len(key) if sum(widths) <= width else max(1, int(width / max(widths)))
        ax.legend(
            [Patch(**style_of(each)) if isinstance(each, Paint) else each for each in key.values()],
            list(key),
            ncols=columns,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            borderaxespad=0,
            borderpad=0,
            columnspacing=1.3,
            handlelength=1.5,
            handleheight=0.9,
            handletextpad=0.45,
            fontsize=SMALL,
            frameon=False,
        )
        height += math.ceil(len(key) / columns) * _LINE + 3
    for line in reversed([line for note in notes for line in wrapped(ax, note)]):
        above = offset_copy(ax.transAxes, ax.figure, y=height + 2, units="points")  # type: ignore[arg-type]
        ax.annotate(xy=(0, 1), xycoords=above, fontsize=SMALL, color=MUTED, **literally(line))
        height += _LINE
    room = max(16, int(width / (_TITLE * CHARACTER_WIDTH * 1.1)) - len(claim) - 2)
    title = literally(f"{brief(model_name(view.study.model), room)}: {claim}")
    ax.set_title(title.pop("text"), loc="left", y=1, pad=height + 4, fontsize=_TITLE, fontweight="bold", **title)


def bare(ax: Axes, *spines: str) -> None:
    """A white ground with no grid, and only these sides."""
    ax.set_facecolor("white")
    ax.grid(False)
    ax.tick_params(labelsize=SMALL, color=RULE, length=3, top=False, right=False)
    for side, spine in ax.spines.items():
        spine.set(visible=side in spines, color=RULE)


class _ByteLocator(Locator):
    """Ticks a power of two apart."""

    def __init__(self, most: int, ceiling: float) -> None:
        self._most, self._ceiling = most, ceiling

    def __call__(self) -> Sequence[float]:
        assert self.axis
        low, high = sorted(self.axis.get_view_interval())
        low, high = max(low, 0), min(high, self._ceiling)
        apart = 2 ** math.ceil(math.log2(max(1, (high - low) / self._most)))
        return [float(index * apart) for index in range(math.ceil(low / apart), math.floor(high / apart) + 1)]


def in_bytes(axis: Axis, ceiling: float, most: int = 8) -> None:
    """Round ticks in one unit, up to `ceiling`."""

    def label(value: float, _: int) -> str:
        power = min(4, int(math.log2(max(1, *axis.get_majorticklocs()))) // 10)
        return f"{value / 1024**power:.6g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}" if value else "0"

    axis.set_major_locator(_ByteLocator(most, ceiling))
    axis.set_major_formatter(FuncFormatter(label))


def in_steps(ax: Axes, view: View) -> None:
    """Steps across, each centred on its number. Where there is room, each is named by its operator's type."""
    steps = view.study.plan.steps
    ax.set_xlim(view.steps.start - 0.5, view.steps.stop - 0.5)
    if steps and len(view.steps) * _POINTS_PER_NAMED_STEP <= points(ax)[0]:
        types = shorten({steps[index].op.type for index in view.steps}, 20)
        ax.set_xticks(view.steps, [literally(f"{types[steps[i].op.type]}  {i}")["text"] for i in view.steps])
        for label in ax.get_xticklabels():
            label.set(**literally(label.get_text()), fontsize=7, rotation=50, rotation_mode="anchor", ha="right")
    else:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        ax.set_xlabel("step", fontsize=SMALL)
