"""Resizing. The runtime's Resize does the common cases, and gathers along each axis do all others exactly."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from groupinfo.exporters.ms.builder import Builder, Inexpressible, dim, expressible, inverse, rank
from groupinfo.exporters.ms.lowering.elementwise import along
from groupinfo.exporters.ms.lowering.movement import take
from groupinfo.exporters.ms.lowering.registry import lowers
from groupinfo.graph import Array, Tensor
from groupinfo.ops import Node
from groupinfo.ops.node import from_end, shape_of

_SAMPLING = "method coordinates rounding antialias cubic_coefficient exclude_outside roi extrapolation_value"
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
}


class _Taps(NamedTuple):
    """For each position of the result along one axis, the positions that it reads and their weights."""

    indices: Array
    weights: Array

    def matches(self, other: _Taps) -> bool:
        if self.indices.shape != other.indices.shape:
            return False
        # With up to two neighbouring taps, the weighted position says everything.
        return np.allclose((self.indices * self.weights).sum(1), (other.indices * other.weights).sum(1), 0, 1e-4)


def _positions(coordinates: str, old: int, new: int, scale: float) -> Array:
    at: Array = np.arange(new, dtype=np.asarray(scale).dtype)
    match coordinates:
        case "asymmetric":
            at = at / scale
        case "align_corners":
            at = np.linspace(0, old - 1, new)
        case "tf_half_pixel_for_nn":
            at = (at + 0.5) / scale
        case "pytorch_half_pixel" if new == 1:
            at = np.zeros(1)
        case "half_pixel" | "pytorch_half_pixel":
            at = (at + 0.5) / scale - 0.5
        case "half_pixel_symmetric":
            at = old / 2 * (1 - new / (scale * old)) + (at + 0.5) / scale - 0.5
        case _:
            raise Inexpressible(f"it has the coordinates {coordinates}")
    return at


def _nearest(positions: Array, old: int, rounding: str) -> _Taps:
    indices = _ROUNDINGS[rounding](positions.astype(float).round(9)).astype(int).clip(0, old - 1)
    return _Taps(indices[:, None], np.ones((len(indices), 1)))


def _linear(positions: Array, old: int) -> _Taps:
    indices = np.floor(positions).astype(int)[:, None] + np.arange(2)
    return _Taps(indices.clip(0, old - 1), 1 - abs(indices - positions[:, None]))


def _cubic(positions: Array, old: int, a: float, exclude_outside: bool) -> _Taps:
    indices = np.floor(positions).astype(int)[:, None] + np.arange(-1, 3)
    d = abs(indices - positions[:, None])
    weights = np.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4))
    if exclude_outside:
        weights *= (indices >= 0) & (indices < old)
        weights /= weights.sum(1, keepdims=True)
    return _Taps(indices.clip(0, old - 1), weights)


def _taps(node: Node, old: int, new: int, scale: float) -> _Taps:
    method, coordinates = node.attr("method"), node.attr("coordinates")
    positions = _positions(coordinates, old, new, scale)
    expressible(not node.attr("antialias", False) or scale >= 1, "it antialiases")
    if method == "linear":
        return _linear(positions, old)
    if method == "cubic":
        return _cubic(positions, old, node.attr("cubic_coefficient", -0.75), node.attr("exclude_outside", False))
    expressible(method == "nearest", f"it resizes by the method {method}")
    rounding = node.attr("rounding", "floor" if coordinates == "asymmetric" else "round_prefer_ceil")
    if rounding == "ceil_if_shrinking":
        rounding = "ceil" if scale < 1 else "floor"
    return _nearest(positions, old, rounding)


def _scales(node: Node) -> dict[int, Any]:
    """For each resized axis, the scale. One that the file gives is a float32, and so are then the positions."""
    old, new = node.shape(), shape_of(node.output())
    axes = [from_end(axis, len(old)) for axis in node.ints("axes", range(len(old)))]
    if not (node.given("sizes") and node.dims("sizes")) and not node.attr("rounds_sizes", False):
        return dict(zip(axes, map(np.float32, node.numbers("scales"))))
    if fit := node.attr("fit", None):
        ratios = (size / old[axis] for axis, size in zip(axes, node.ints("sizes")))
        return dict.fromkeys(axes, np.float32((min if fit == "not_larger" else max)(ratios)))
    return {axis: dim(node.output(), axis) / dim(node.input(), axis) for axis in axes if new[axis] is not old[axis]}


def _native_form(taps: dict[int, _Taps], old: tuple[int, ...], new: tuple[int, ...]) -> tuple[str, str] | None:
    """The method and coordinates under which the runtime's Resize reads the same positions."""

    def fits(method: str, coordinates: str, axis: int) -> bool:
        positions = _positions(coordinates, old[axis], new[axis], new[axis] / old[axis])
        if method == "linear":
            return new[axis] > 1 and taps[axis].matches(_linear(positions, old[axis]))
        # With any other factor, which side a position falls on hangs on the kernel's rounding errors.
        return new[axis] % old[axis] == 0 and taps[axis].matches(_nearest(positions, old[axis], "floor"))

    forms = [("nearest", "asymmetric"), *(("linear", name) for name in ("asymmetric", "half_pixel", "align_corners"))]
    return next((form for form in forms if all(fits(*form, axis) for axis in taps)), None)


@lowers("resize", f"sizes scales rounds_sizes axes fit {_SAMPLING}")
def _resize(builder: Builder, node: Node) -> Tensor:
    x, old, new = node.input(), node.shape(), shape_of(node.output())
    expressible(all(new), "its result is empty")
    taps = {
        axis: _taps(node, dim(x, axis), dim(node.output(), axis), scale)
        for axis, scale in _scales(node).items()
        if scale != 1
    }
    if len(old) == 4 and taps.keys() in ({1, 2}, {2, 3}) and (form := _native_form(taps, old, new)):
        perm = [0, 1, 2, 3] if 1 in taps else [0, 2, 3, 1]
        attrs: dict[str, Any] = {"axes": (1, 2), "sizes": tuple(new[axis] for axis in perm[1:3])}
        result = builder.emit("resize", builder.transpose(x, perm), method=form[0], coordinates=form[1], **attrs)
        return builder.transpose(result, inverse(perm))
    for axis, (indices, weights) in taps.items():
        parts = [take(builder, x, column.tolist(), axis) for column in indices.T]
        if len(parts) > 1:
            factors = (
                along(builder, builder.constant(column, x.dtype, "weights"), axis, rank(x)) for column in weights.T
            )
            parts = [builder.emit("mul", part, factor) for part, factor in zip(parts, factors)]
        x = functools.reduce(functools.partial(builder.emit, "add"), parts)
    return x
