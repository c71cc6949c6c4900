"""Drawing many shapes at once, as a few paths: far quicker than a patch for each."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from groupinfo.report.palette import Paint
from groupinfo.report.plots.frame import points, style_of

type Corners = Sequence[tuple[float, float]]

_CROWD = 2000
"""More than can be told apart along one side of a picture."""

_SLIVER_POINTS = 0.6


def box(left: float, bottom: float, right: float, top: float) -> Corners:
    return (left, bottom), (right, bottom), (right, top), (left, top)


def fill(ax: Axes, shapes: Iterable[tuple[Corners, Paint]], edge: float = 0.6, shift: float = 0) -> None:
    """Four-sided shapes, moved right by `shift`, with their paints in order of first use. Set the limits first."""
    by_paint: dict[Paint, list[Corners]] = defaultdict(list)
    for corners, paint in shapes:
        by_paint[paint].append(corners)
    spans = np.abs(ax.viewLim.size)
    for paint, corners_of_each in by_paint.items():
        polygons = np.add(corners_of_each, (shift, 0.0))
        thin = (np.ptp(polygons, axis=1) / spans * points(ax) < _SLIVER_POINTS).any(axis=1)
        slivers = _merged(polygons[thin], spans / _CROWD) if thin.sum() > _CROWD else polygons[thin]
        # Slivers side by side would be all edge. One in the colour of the fill still keeps a lone sliver in sight.
        _add(ax, slivers, Paint(paint.fill, paint.fill), edge)
        if paint.hatch:
            _add(ax, slivers, paint, 0)
        _add(ax, polygons[~thin], paint, edge)


def _merged(polygons: NDArray[np.float64], grain: NDArray[np.float64]) -> NDArray[np.float64]:
    """Boxes on a grid that cover the polygons. Those that touch and lie at the same height become one."""
    low, high = np.floor(polygons.min(axis=1) / grain), np.ceil(polygons.max(axis=1) / grain)
    runs: dict[tuple[float, float], list[list[float]]] = defaultdict(list)
    for left, bottom, right, top in np.unique(np.hstack([low, high]), axis=0).tolist():
        level = runs[bottom, top]
        if level and left <= level[-1][1]:
            level[-1][1] = max(level[-1][1], right)
        else:
            level.append([left, right])
    boxes = [box(left, bottom, right, top) for (bottom, top), level in runs.items() for left, right in level]
    return np.array(boxes, np.float64) * grain


def _add(ax: Axes, polygons: NDArray[np.float64], paint: Paint, edge: float) -> None:
    for start in range(0, len(polygons), _CROWD):  # Agg refuses a path that crosses too many pixels.
        path = Path.make_compound_path_from_polys(polygons[start : start + _CROWD])
        ax.add_artist(PathPatch(path, in_layout=False, joinstyle="round", **style_of(paint, edge)))


def strokes(ax: Axes, segments: Sequence[Corners], colour: str, width: float, shift: float = 0) -> None:
    ends = np.add(segments, (shift, 0.0)).reshape(-1, 2)
    path = Path(ends, np.tile([Path.MOVETO, Path.LINETO], len(segments)))
    ax.add_artist(PathPatch(path, in_layout=False, fill=False, color=colour, linewidth=width, capstyle="round"))


def area(ax: Axes, steps: range, heights: Sequence[int], paint: Paint) -> None:
    """A height for each step, filled down to zero. Steps too narrow to see show the highest of their neighbours."""
    starts = np.arange(0, len(steps), 1 + 3 * len(steps) // (2 * _CROWD))
    across = np.repeat(np.append(starts, len(steps)) + steps.start - 0.5, 2)
    up = np.repeat(np.maximum.reduceat(np.array(heights, float), starts), 2)
    path = Path(np.column_stack([across, np.pad(up, 1)]))
    ax.add_artist(PathPatch(path, in_layout=False, **style_of(paint, 0.7 if len(steps) < 300 else 0.3)))
