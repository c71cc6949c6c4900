"""What the pictures have in common: the heading with its legend, and axes in bytes and in steps."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator
from matplotlib.transforms import ScaledTranslation, Transform

from groupinfo.report.names import printable, shorten
from groupinfo.report.palette import MUTED, RULE, Paint
from groupinfo.report.plots.lettering import CHARACTER_WIDTH, literally
from groupinfo.report.plots.view import View
from groupinfo.report.wording import brief, model_name

SMALL = 8
TEXT_POINTS = 15
"""The height to leave for one line of small text inside a picture."""

_TITLE = 11
_LINE = 12.5
"""From one line of small text to the next, in points."""

_POINTS_PER_NAMED_STEP = 13
_LEAST_HEIGHT, _USUAL_HEADING = 100, 60


def points(ax: Axes) -> tuple[float, float]:
    """The width and height of an Axes."""
    scale = 72 / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


def plot_height(ax: Axes) -> float:
    """About what will be left of the height, in points, below the heading."""
    return max(_LEAST_HEIGHT, points(ax)[1] - _USUAL_HEADING)


def _give_up(ax: Axes, above: float = 0, below: float = 0) -> None:
    """Make room for text around the Axes, if no layout engine will."""
    if ax.figure.get_layout_engine() is None:
        left, bottom, width, height = ax.get_position().bounds
        above, below = (height * min(0.4, room / points(ax)[1]) for room in (above, below))
        ax.set_position((left, bottom + below, width, height - above - below))
        ax.set_in_layout(True)


def style_of(paint: Paint, width: float = 0.6) -> dict[str, Any]:
    return {"facecolor": paint.fill, "edgecolor": paint.edge, "hatch": paint.hatch, "linewidth": width}


def _wrapped(ax: Axes, text: str) -> list[str]:
    characters = max(20, int(points(ax)[0] / (SMALL * CHARACTER_WIDTH)))
    return textwrap.wrap(printable(text), characters, max_lines=3, placeholder=" …", break_on_hyphens=False)


def heading(ax: Axes, view: View, claim: str, notes: Sequence[str], key: Mapping[str, Paint | Artist]) -> None:
    """From the top down: what the picture shows, notes in small print, and the legend."""
    width, height = points(ax)[0], 5.0
    if key:
        columns = _legend_columns(list(key), width)
        ax.legend(
            [Patch(**style_of(each)) if isinstance(each, Paint) else each for each in key.values()],
            list(key),
            ncols=columns,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            bbox_transform=_above(ax, height),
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
    for line in reversed([line for note in notes for line in _wrapped(ax, note)]):
        ax.annotate(xy=(0, 1), xycoords=_above(ax, height + 2), fontsize=SMALL, color=MUTED, **literally(line))
        height += _LINE - 1.5
    room = max(16, int(width / (_TITLE * CHARACTER_WIDTH * 1.1)) - len(claim) - 2)
    title = literally(f"{brief(model_name(view.study.model), room)}: {claim}")
    ax.set_title(title.pop("text"), loc="left", y=1, pad=height + 4, fontsize=_TITLE, fontweight="bold", **title)
    _give_up(ax, above=height)


def _legend_columns(entries: list[str], width: float) -> int:
    """As many as fit. Each entry is its words and a swatch of about three letters' height."""
    widths = [(len(words) * CHARACTER_WIDTH + 3.2) * SMALL for words in entries]
    fitting = (n for n in range(len(widths), 1, -1) if sum(map(max, np.array_split(widths, n))) <= width)
    return next(fitting, 1)


def _above(ax: Axes, height: float) -> Transform:
    return ax.transAxes + ScaledTranslation(0, height / 72, ax.figure.dpi_scale_trans)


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


def in_bytes(axis: Axis, ceiling: float, length: float) -> None:
    """Round ticks in one unit, up to `ceiling`, with room for their labels along `length` points."""
    most = min(8, max(2, int(length / (64 if isinstance(axis, XAxis) else 24))))

    def label(value: float, _: int) -> str:
        ticks = axis.get_majorticklocs()
        # The largest unit that the highest tick reaches and that leaves no finer fractions than quarters.
        reach = min(ticks[-1], 4 * (ticks[1] - ticks[0])) if len(ticks) > 1 else value
        power = min(4, int(math.log2(max(1, reach))) // 10)
        return f"{value / 1024**power:,.12g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}" if value else "0"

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
        _give_up(ax, below=max(map(len, types.values())) * 7 * CHARACTER_WIDTH * 0.75)
    else:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        ax.set_xlabel("step", fontsize=SMALL)
