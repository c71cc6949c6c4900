"""Elementwise operators."""

import functools
import math
from collections.abc import Callable

import numpy as np

from groupinfo.exporters.ms.builder import Builder, Operand, expressible, is_float, operands, rank, single_value
from groupinfo.exporters.ms.lowering.registry import lowers
from groupinfo.graph import Tensor
from groupinfo.ops import Node
from groupinfo.ops.node import shape_of

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
_GELU_BEND = 10
_LARGEST = float(np.finfo(np.float32).max)


def scalar(builder: Builder, node: Node, name: str, default: float, dtype: str | None) -> Tensor:
    """An attribute of one number as a tensor, whether or not it is known before the model runs."""
    if not node.known(name):
        return builder.reshape(builder.cast(node.param(name), dtype), ())
    (value,) = node.numbers(name, default)
    return builder.constant(value, dtype, name)


def along(builder: Builder, vector: Tensor, axis: int, count: int) -> Tensor:
    """A tensor whose dimensions line up with those from `axis` on, of one that has `count`."""
    return builder.reshape(vector, shape_of(vector) + (1,) * (count - axis - rank(vector)))


def times(builder: Builder, x: Tensor, factor: float) -> Tensor:
    return x if factor == 1 else builder.emit("mul", x, factor)


def power(builder: Builder, x: Tensor, exponent: float) -> Tensor:
    if exponent in (2, 3):
        square = builder.emit("square", x) if is_float(x) else builder.emit("mul", x, x)
        return square if exponent == 2 else builder.emit("mul", square, x)
    return builder.emit("sqrt", x) if exponent == 0.5 else builder.emit("pow", x, exponent)


def select(builder: Builder, condition: Tensor, a: Operand, b: Tensor) -> Tensor:
    return builder.emit("select", condition, a if isinstance(a, Tensor) else builder.constant(a, b.dtype), b)


def clipped(builder: Builder, x: Tensor, low: float, high: float) -> Tensor:
    if not is_float(x):
        bounds = np.iinfo(x.dtype or "")
        low, high = (min(max(bound, bounds.min), bounds.max) for bound in (low, high))
    if not is_float(x) or low >= high:
        return builder.emit("minimum", builder.emit("maximum", x, low), high)
    if low == 0 and (high == 6 or high >= _LARGEST):
        return builder.emit("relu6" if high == 6 else "relu", x)
    return builder.emit("clip", x, min=max(low, -_LARGEST), max=min(high, _LARGEST))


@lowers("abs neg sqrt reciprocal exp log erf sin cos tanh relu sigmoid swish hard_swish logical_not logical_and")
@lowers("logical_or equal not_equal less less_equal greater greater_equal add sub mul floor_mod truncate_mod")
@lowers("maximum minimum")
def _native(builder: Builder, node: Node) -> Tensor:
    return builder.emit(node.op.kind, *operands(node))


@lowers("div floor_div")
def _divide(builder: Builder, node: Node) -> Tensor:
    a, b = operands(node)
    if is_float(a) or is_float(b):
        return _native(builder, node)
    # The runtime's two integer divisions both truncate, and one fails on operands of the same shape.
    remainder = builder.emit("truncate_mod" if node.op.kind == "div" else "floor_mod", a, b)
    return builder.emit("floor_div", builder.emit("sub", a, remainder), b)


def rounded(builder: Builder, x: Tensor) -> Tensor:
    """Halves go to the even number. The runtime's Round does that or not, by where in the tensor they are."""
    nearest = builder.emit("round", x)
    halfway = builder.emit("equal", builder.emit("abs", builder.emit("sub", nearest, x)), 0.5)
    return select(builder, halfway, times(builder, builder.emit("round", times(builder, x, 0.5)), 2), nearest)


@lowers("ceil floor round")
def _whole(builder: Builder, node: Node) -> Tensor:
    x = node.input()
    if not is_float(x):
        return x
    return rounded(builder, x) if node.op.kind == "round" else builder.emit(node.op.kind, x)


@lowers("leaky_relu elu", "alpha")
def _sloped(builder: Builder, node: Node) -> Tensor:
    return builder.emit(node.op.kind, node.input(), alpha=node.attr("alpha"))


@lowers("prelu", "channel_shared")
def _prelu(builder: Builder, node: Node) -> Tensor:
    x, slopes = operands(node)
    if (slope := single_value(slopes)) is not None and rank(slopes) <= rank(x):
        return builder.emit("leaky_relu", x, alpha=slope)
    return builder.emit("prelu", x, slopes)


@lowers("gelu", "approximate")
def _gelu(builder: Builder, node: Node) -> Tensor:
    x = node.input()
    if not node.attr("approximate", False):
        return builder.emit("gelu", x, approximate=False)
    # The runtime's approximation overflows, from about 350 on. Long before that the function is a straight line.
    beyond = builder.emit("relu", builder.emit("sub", x, _GELU_BEND))
    return builder.emit(
        "add", builder.emit("gelu", clipped(builder, x, -_GELU_BEND, _GELU_BEND), approximate=True), beyond
    )


@lowers("clip", "min max")
def _clip(builder: Builder, node: Node) -> Tensor:
    x, tensors = node.input(), [node.tensors[name] for name in node.op.params.values()]
    if node.known("min", "max") and all(math.prod(shape_of(bound)) == 1 for bound in tensors):
        return clipped(builder, x, node.numbers("min", -math.inf)[0], node.numbers("max", math.inf)[0])
    for bound, kind in (("min", "maximum"), ("max", "minimum")):
        if node.given(bound):
            given = node.tensors.get(node.op.params.get(bound, "")) or scalar(builder, node, bound, 0, x.dtype)
            x = builder.emit(kind, x, builder.cast(given, x.dtype))
    return x


@lowers("relu1 relu6")
def _bounded(builder: Builder, node: Node) -> Tensor:
    return clipped(builder, node.input(), *((-1, 1) if node.op.kind == "relu1" else (0, 6)))


@lowers("hard_sigmoid", "alpha beta")
def _hard_sigmoid(builder: Builder, node: Node) -> Tensor:
    alpha, beta = node.attr("alpha"), node.attr("beta")
    if np.allclose((alpha, beta), (1 / 6, 0.5), rtol=1e-6):
        return builder.emit("hard_sigmoid", node.input())
    return clipped(builder, builder.emit("add", builder.emit("mul", node.input(), alpha), beta), 0, 1)


@lowers("square")
def _square(builder: Builder, node: Node) -> Tensor:
    return power(builder, node.input(), 2)


@lowers("squared_difference")
def _squared_difference(builder: Builder, node: Node) -> Tensor:
    return power(builder, builder.emit("sub", *operands(node)), 2)


@lowers("pow")
def _pow(builder: Builder, node: Node) -> Tensor:
    x, exponent = operands(node)
    if (number := single_value(exponent)) is not None and rank(exponent) <= rank(x):
        return power(builder, x, number)
    shape = shape_of(node.output())
    return builder.emit("pow", builder.broadcast(x, shape), builder.broadcast(builder.cast(exponent, x.dtype), shape))


@lowers("sign")
def _sign(builder: Builder, node: Node) -> Tensor:
    x = node.input()
    return builder.emit("sub", *(builder.cast(builder.emit(side, x, 0), x.dtype) for side in ("greater", "less")))


@lowers("select", "by_row")
def _select(builder: Builder, node: Node) -> Tensor:
    condition, a, b = operands(node)
    if node.attr("by_row", False):
        condition = along(builder, condition, 0, rank(node.output()))
    return select(builder, condition, a, b)


@lowers("div_no_nan")
def _div_no_nan(builder: Builder, node: Node) -> Tensor:
    a, b = operands(node)
    return select(builder, builder.emit("equal", b, 0), 0, builder.emit("div", a, b))


@lowers("bias_add scale", "axis")
def _scale(builder: Builder, node: Node) -> Tensor:
    x, *terms = operands(node)
    axis, count = node.axis(rank(x)), rank(x)
    for kind, term in zip(("mul", "add") if node.op.kind == "scale" else ("add",), terms):
        x = builder.emit(kind, x, along(builder, term, axis, count))
    return x


@lowers("cast", "type like")
def _cast(builder: Builder, node: Node) -> Tensor:
    expressible(node.output().dtype, "the type of its result is unknown")
    return builder.cast(node.input(), node.output().dtype)


@lowers("add_n maximum_n minimum_n mean_n")
def _chained(builder: Builder, node: Node) -> Tensor:
    kind = node.op.kind.removesuffix("_n")
    result = functools.reduce(functools.partial(builder.emit, kind.replace("mean", "add")), operands(node))
    return builder.emit("div", result, len(node.op.inputs)) if kind == "mean" else result


def _softplus(op: Callable[..., Tensor], x: Tensor) -> Tensor:
    """The runtime's own is wrong once the exponential overflows."""
    return op("add", op("relu", x), op("softplus", op("neg", op("abs", x))))


_FORMULAS: dict[str, Callable[..., Tensor]] = {
    # The runtime's own Rsqrt is an estimate, good to only 2e-4.
    "rsqrt": lambda op, x: op("div", 1, op("sqrt", x)),
    "erfc": lambda op, x: op("sub", 1, op("erf", x)),
    "expm1": lambda op, x: op("sub", op("exp", x), 1),
    "log1p": lambda op, x: op("log", op("add", x, 1)),
    "tan": lambda op, x: op("div", op("sin", x), op("cos", x)),
    "selu": lambda op, x: op("mul", op("elu", x, alpha=_SELU_ALPHA), _SELU_SCALE),
    "softsign": lambda op, x: op("div", x, op("add", op("abs", x), 1)),
    "softplus": _softplus,
    "mish": lambda op, x: op("mul", x, op("tanh", op("softplus", op("minimum", x, 20)))),
    "is_nan": lambda op, x: op("logical_not", op("less_equal", x, math.inf)),
    "is_inf": lambda op, x: op("greater", op("abs", x), _LARGEST),
    "is_finite": lambda op, x: op("less_equal", op("abs", x), _LARGEST),
    "logical_xor": lambda op, a, b: op("not_equal", a, b),
}


@lowers(" ".join(_FORMULAS))
def _formula(builder: Builder, node: Node) -> Tensor:
    return _FORMULAS[node.op.kind](builder.emit, *operands(node))
