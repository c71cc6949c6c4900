"""Drawing many four-sided shapes at once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from groupinfo.report.palette import Paint
from groupinfo.report.plots.frame import style_of

Corners = Sequence[tuple[float, float]]


def box(left: float, bottom: float, right: float, top: float) -> Corners:
    return (left, bottom), (right, bottom), (right, top), (left, top)


def fill(ax: Axes, shapes: Iterable[tuple[Corners, Paint]], edge: float = 0.6, shift: float = 0) -> None:
    """One path for each paint, in order of first use: far quicker to draw than a patch for each shape."""
    by_paint: dict[Paint, list[Corners]] = defaultdict(list)
    for corners, paint in shapes:
        by_paint[paint].append(corners)
    for paint, polygons in by_paint.items():
        path = Path.make_compound_path_from_polys(np.add(polygons, (shift, 0.0)))
        ax.add_artist(PathPatch(path, in_layout=False, joinstyle="round", **style_of(paint, edge)))


def area(ax: Axes, steps: range, heights: Sequence[int], paint: Paint) -> None:
    """A height for each step, filled down to zero."""
    across = np.repeat(np.arange(steps.start, steps.stop + 1) - 0.5, 2)
    path = Path(np.column_stack([across, [0, *np.repeat(np.array(heights, float), 2), 0]]))
    ax.add_artist(PathPatch(path, in_layout=False, **style_of(paint, 0.7 if len(steps) < 1000 else 0.2)))
