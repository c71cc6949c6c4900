"""Functions that frameworks spell out in many operators, and that the runtime has one kernel for."""

import math
from itertools import permutations
from typing import Any

from groupinfo.exporters.ms.builder import Builder, dim, is_float, operands, rank, single_value
from groupinfo.exporters.ms.rewriting import Replacement, improve
from groupinfo.graph import Network, Tensor
from groupinfo.ops import Node

type _Pattern = str | float | tuple[Any, ...]
"""A name for any tensor, a constant number, or a kind and its operands."""

_COMMUTING = ("add", "mul")
_ROOT_OF_2 = math.sqrt(2)

_TWICE_GAUSSIAN = (
    ("add", ("erf", ("div", "x", _ROOT_OF_2)), 1.0),
    ("add", ("erf", ("mul", "x", 1 / _ROOT_OF_2)), 1.0),
    ("sub", 1.0, ("erf", ("mul", ("neg", "x"), 1 / _ROOT_OF_2))),
)
_GELUS: list[tuple[Any, ...]] = [
    ("mul", ("mul", a, b), c)
    for twice in _TWICE_GAUSSIAN
    for a, b, c in (("x", twice, 0.5), ("x", 0.5, twice), (twice, 0.5, "x"))
]

_CENTRED = ("sub", "x", ("reduce_mean", "x"))
_DEVIATION = ("sqrt", ("add", ("reduce_mean", ("square", _CENTRED)), "epsilon"))
_FACTOR = ("mul", ("div", 1.0, _DEVIATION), "scale")
_LAYER_NORMS: tuple[tuple[Any, ...], ...] = (
    ("add", ("mul", ("div", _CENTRED, _DEVIATION), "scale"), "offset"),
    ("add", ("mul", "x", _FACTOR), ("sub", "offset", ("mul", ("reduce_mean", "x"), _FACTOR))),
)


def recognise_idioms(network: Network) -> Network:
    kinds = {op.kind for op in network.ops}
    return improve(network, _recognised) if "erf" in kinds or {"reduce_mean", "sqrt"} <= kinds else network


def _recognised(builder: Builder, node: Node) -> Replacement:
    if node.op.kind not in _COMMUTING or not is_float(node.output()):
        return None
    for pattern in _GELUS:
        if found := _operator_matches(builder, node, pattern, {}):
            return builder.emit("gelu", found["x"], approximate=False)
    for pattern in _LAYER_NORMS:
        if (found := _operator_matches(builder, node, pattern, {})) and (result := _layer_norm(builder, **found)):
            return result
    return None


def _layer_norm(builder: Builder, x: Tensor, epsilon: Tensor, scale: Tensor, offset: Tensor) -> Tensor | None:
    row = (dim(x, -1),)
    if (small := single_value(epsilon)) is None or rank(epsilon) > rank(x) or not scale.shape == offset.shape == row:
        return None
    return builder.emit("layer_norm", x, scale, offset, axis=rank(x) - 1, epsilon=small)


def _matches(builder: Builder, x: Tensor, pattern: _Pattern, found: dict[str, Tensor]) -> dict[str, Tensor] | None:
    """The named tensors so far, with those that this part of a pattern adds."""
    if isinstance(pattern, str):
        return {**found, pattern: x} if found.get(pattern, x).name == x.name else None
    if isinstance(pattern, tuple):
        node = builder.producer(x, pattern[0])
        return _operator_matches(builder, node, pattern, found) if node else None
    value = single_value(x) if x.shape == () else None
    return found if value is not None and math.isclose(value, pattern, rel_tol=1e-6) else None


def _operator_matches(
    builder: Builder, node: Node, pattern: tuple[Any, ...], found: dict[str, Tensor]
) -> dict[str, Tensor] | None:
    kind, *parts = pattern
    if node.op.kind != kind or node.op.after:
        return None
    if kind == "reduce_mean" and (node.attr("axes"), node.attr("keep_dims")) != ((rank(node.input()) - 1,), True):
        return None
    for inputs in permutations(operands(node)) if kind in _COMMUTING else [operands(node)]:
        so_far: dict[str, Tensor] | None = found
        for x, part in zip(inputs, parts):
            so_far = None if so_far is None else _matches(builder, x, part, so_far)
        if so_far is not None:
            return so_far
    return None
