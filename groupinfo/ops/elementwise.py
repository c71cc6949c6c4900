"""Operators that work element by element. Any of them may carry a fused `activation`, named by its kind."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from groupinfo.graph import Array, AtMost, Shape
from groupinfo.graph.dims import either, is_exact, is_exactly, larger, smaller
from groupinfo.ops.broadcasting import broadcast, broadcast_all, can_broadcast
from groupinfo.ops.node import Node, require
from groupinfo.ops.registry import Result, Trait, operator


def _like_first(node: Node) -> Shape:
    """x."""
    return node.shape()


def _folded(function: Callable[..., Any] | None) -> Callable[..., Any] | None:
    """A value rule from a numpy function of one array, or of two that is applied along any number."""
    if function is None:
        return None
    return lambda _, *arrays: function(*arrays) if len(arrays) == 1 else functools.reduce(function, arrays)


def _divide(a: Array, b: Array) -> Array:
    """Integers are rounded towards zero, as in C. Sizes, which come as objects, are never negative."""
    if a.dtype.kind in "fc":
        return a / b
    return a // b if a.dtype == object or b.dtype == object else (a - np.fmod(a, b)) // b


def _bounded(plain: np.ufunc, on_bounds: Callable[[int, int], int]) -> Callable[[Array, Array], Any]:
    return lambda a, b: (np.frompyfunc(on_bounds, 2, 1) if object in (a.dtype, b.dtype) else plain)(a, b)


def _maybe_less(a: int, b: int) -> int:
    """A comparison that bounds leave open gives a bound: at most true."""
    surely = not isinstance(b, AtMost) if a < b else not isinstance(a, AtMost)
    return int(a < b) if surely else AtMost(1)


def _maybe_not(truth: int) -> int:
    return truth if isinstance(truth, AtMost) else 1 - truth


def _maybe_equal(a: int, b: int) -> int:
    if is_exactly(_maybe_less(a, b), 1) or is_exactly(_maybe_less(b, a), 1):
        return 0
    return 1 if is_exact((a, b)) else AtMost(1)


# fmt: off
_UNARY: dict[str, Callable[[Array], Any] | None] = {
    "abs": np.abs, "neg": np.negative, "sign": np.sign, "ceil": np.ceil, "floor": np.floor, "round": np.rint,
    "sqrt": np.sqrt, "rsqrt": lambda x: 1 / np.sqrt(x), "square": np.square, "reciprocal": np.reciprocal,
    "exp": np.exp, "expm1": np.expm1, "log": np.log, "log1p": np.log1p, "erf": None, "erfc": None,
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "atan": np.arctan, "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0), "relu6": lambda x: np.clip(x, 0, 6), "relu1": lambda x: np.clip(x, -1, 1),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)), "softplus": lambda x: np.logaddexp(x, 0), "softsign": None,
    "selu": None, "swish": None, "hard_swish": None, "mish": None, "logical_not": np.logical_not,
}
_MONOTONE: dict[str, Callable[[Array, Array], Any]] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": _divide, "floor_div": np.floor_divide,
    "maximum": _bounded(np.maximum, larger), "minimum": _bounded(np.minimum, smaller),
}
_BINARY: dict[str, Callable[[Array, Array], Any] | None] = {
    "floor_mod": np.mod, "truncate_mod": np.fmod, "pow": np.float_power, "atan2": np.arctan2,
    "squared_difference": lambda a, b: np.square(a - b), "div_no_nan": lambda a, b: np.where(b == 0, 0, a / b),
    "prelu": None,
}
# Exporters compare sizes: PyTorch writes each expand with select(equal(shape, -1), 1, shape).
_COMPARISONS: dict[str, Callable[[Array, Array], Any]] = {
    "equal": _bounded(np.equal, _maybe_equal),
    "not_equal": _bounded(np.not_equal, lambda a, b: _maybe_not(_maybe_equal(a, b))),
    "less": _bounded(np.less, _maybe_less),
    "less_equal": _bounded(np.less_equal, lambda a, b: _maybe_not(_maybe_less(b, a))),
    "greater": _bounded(np.greater, lambda a, b: _maybe_less(b, a)),
    "greater_equal": _bounded(np.greater_equal, lambda a, b: _maybe_not(_maybe_less(a, b))),
}
_PREDICATES: dict[str, Callable[..., Any]] = {
    "logical_and": np.logical_and, "logical_or": np.logical_or, "logical_xor": np.logical_xor,
    "is_nan": np.isnan, "is_inf": np.isinf, "is_finite": np.isfinite,
}
# fmt: on

for _kind, _unary in _UNARY.items():
    operator(_kind, Trait.ELEMENTWISE, value=_folded(_unary))(_like_first)
for _kind, _monotone in _MONOTONE.items():
    operator(_kind, Trait.ELEMENTWISE, Trait.MONOTONE, value=_folded(_monotone))(broadcast_all)
for _kind, _binary in _BINARY.items():
    operator(_kind, Trait.ELEMENTWISE, value=_folded(_binary))(broadcast_all)
for _kind, _comparison in _COMPARISONS.items():
    operator(_kind, Trait.ELEMENTWISE, Trait.MONOTONE, dtype=("bool",), value=_folded(_comparison))(broadcast_all)
for _kind, _predicate in _PREDICATES.items():
    operator(_kind, Trait.ELEMENTWISE, dtype=("bool",), value=_folded(_predicate))(broadcast_all)


@operator("map", Trait.ELEMENTWISE)
def _map(node: Node) -> Shape:
    """Operands that broadcast: any other elementwise function, of which only the size is known."""
    return broadcast(node.shapes())


@operator("transform")
def _transform(node: Node) -> Shape:
    """x, any others: a function that keeps x's shape but is not elementwise, of which only the size is known."""
    return node.shape()


@operator("leaky_relu", Trait.ELEMENTWISE)
@operator("elu", Trait.ELEMENTWISE)
def _sloped(node: Node) -> Shape:
    """x; alpha."""
    return node.shape()


@operator("hard_sigmoid", Trait.ELEMENTWISE)
def _hard_sigmoid(node: Node) -> Shape:
    """x; alpha, beta: clip(alpha * x + beta, 0, 1)."""
    return node.shape()


@operator("gelu", Trait.ELEMENTWISE)
def _gelu(node: Node) -> Shape:
    """x; approximate."""
    return node.shape()


def _clipped(node: Node, x: Array) -> Array:
    for name, limit in (("min", np.maximum), ("max", np.minimum)):
        if node.given(name):
            x = limit(x, node.numbers(name)[0])
    return x


@operator("clip", Trait.ELEMENTWISE, value=_clipped)
def _clip(node: Node) -> Shape:
    """x; min, max (each optional)."""
    return node.shape()


@operator("cast", Trait.ELEMENTWISE, Trait.MONOTONE, value=lambda _, x: x)
def _cast(node: Node) -> Shape:
    """x. The type is the one declared for the result."""
    return node.shape()


@operator("dropout", Trait.ELEMENTWISE)
def _dropout(node: Node) -> list[Result]:
    """x; ratio, training (else the result is x). A second result is the mask."""
    return [node.shape()] * 2


@operator("add_n", value=lambda _, *arrays: functools.reduce(np.add, arrays))
@operator("mean_n", value=lambda _, *arrays: functools.reduce(np.add, arrays) / len(arrays))
@operator("maximum_n", value=lambda _, *arrays: functools.reduce(np.maximum, arrays))
@operator("minimum_n", value=lambda _, *arrays: functools.reduce(np.minimum, arrays))
def _combine_all(node: Node) -> Shape:
    """Any number of operands that broadcast. Not in place: a kernel may accumulate over one that it has yet to read."""
    return broadcast_all(node)


def _along(node: Node, vector: Array, rank: int) -> Array:
    return vector.reshape(-1, *[1] * (rank - 1 - node.axis(rank)))


@operator("bias_add", Trait.ELEMENTWISE, value=lambda node, x, bias: x + _along(node, bias, x.ndim))
def _bias_add(node: Node) -> Shape:
    """x, bias; axis."""
    shape, bias = node.shape(), node.input(1).shape
    if bias is not None and len(bias) == 1:
        channels = shape[node.axis(len(shape))]
        require(can_broadcast(channels, bias[0]), f"it has {channels} channels and a bias of {bias[0]}")
    return shape


@operator("scale", Trait.ELEMENTWISE)
def _scale(node: Node) -> Shape:
    """x, factor, offset; axis (the first of x's that the other two line up with), activation."""
    return node.shape()


@operator("truncate_div", Trait.ELEMENTWISE, value=lambda _, a, b: np.trunc(a / b))
def _truncate_div(node: Node) -> Shape:
    """a, b. The quotient is rounded towards zero, whatever the type."""
    return broadcast_all(node)


def _chosen(condition: int, a: int, b: int) -> int:
    if isinstance(condition, AtMost):
        return either(a, b)
    return a if condition else b


def _select_value(node: Node, condition: Array, a: Array, b: Array) -> Any:
    if node.attr("by_row", False):
        condition = condition.reshape(condition.shape + (1,) * (a.ndim - condition.ndim))
    return (np.frompyfunc(_chosen, 3, 1) if condition.dtype == object else np.where)(condition, a, b)


@operator("select", Trait.ELEMENTWISE, Trait.MONOTONE, dtype=(1,), value=_select_value)
def _select(node: Node) -> Shape:
    """condition, a, b; by_row (the condition lines up with the leading axes instead of broadcasting)."""
    return broadcast([node.shape(1), node.shape(2)]) if node.attr("by_row", False) else broadcast_all(node)
