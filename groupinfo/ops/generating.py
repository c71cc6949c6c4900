"""Operators that make a tensor from shapes and numbers."""

import math

import numpy as np

from groupinfo.graph import Array, Open, Shape
from groupinfo.graph.dims import ceil_div, larger
from groupinfo.ops.node import Node, require, shape_of
from groupinfo.ops.registry import Result, Trait, operator


def _measured(node: Node) -> Shape:
    return node.shape()[node.attr("start", 0) : node.attr("end", None)]


@operator("shape", Trait.SHAPE_ONLY, dtype=("int32",), value=lambda node: np.array(_measured(node), object))
def _shape(node: Node) -> Shape:
    """x; start, end (both optional)."""
    return (len(_measured(node)),)


@operator("shapes", Trait.SHAPE_ONLY, dtype=("int32",), value=lambda node: [np.array(s, object) for s in node.shapes()])
def _shapes(node: Node) -> list[Result]:
    """Any number of operands."""
    return [(len(shape),) for shape in node.shapes()]


@operator("size", Trait.SHAPE_ONLY, dtype=("int32",), value=lambda node: np.array(math.prod(node.shape()), object))
@operator("rank", Trait.SHAPE_ONLY, dtype=("int32",), value=lambda node: len(node.shape()))
def _count(node: Node) -> Shape:
    """x."""
    return ()


def _common_shape(_: Node, a: Array, b: Array) -> Array:
    a, b = (np.concatenate([np.ones(max(len(a), len(b)) - len(dims), dims.dtype), dims]) for dims in (a, b))
    return np.where(a == 1, b, a)


@operator("broadcast_shapes", value=_common_shape)
def _broadcast_shapes(node: Node) -> Shape:
    """Two shapes. Gives the one that they broadcast to."""
    return max(node.shape(0), node.shape(1))


def _filled(node: Node) -> Array:
    return np.full(shape_of(node.output()), node.numbers("value", 0)[0])


@operator("fill", dtype=("float32",), value=_filled)
def _fill(node: Node) -> Shape:
    """; shape, value."""
    return node.dims("shape")


@operator("fill_like", Trait.SHAPE_ONLY, value=_filled)
def _fill_like(node: Node) -> Shape:
    """x; value."""
    return node.shape()


@operator("random", Trait.STATEFUL)
def _random(node: Node) -> Shape:
    """x (optional); shape (left out: x's)."""
    return node.dims("shape") if node.given("shape") else node.shape()


@operator("multinomial", Trait.STATEFUL, dtype=("int64",))
def _multinomial(node: Node) -> Shape:
    """logits [batch, classes]; count."""
    return node.shape()[0], node.dims("count")[0]


def _counted(node: Node) -> Array:
    (count,) = shape_of(node.output())
    counted: Array = node.numbers("start")[0] + np.arange(count) * node.numbers("delta", 1)[0]
    return counted


@operator("range", dtype=("int32",), value=_counted)
def _range(node: Node) -> Shape:
    """; start, limit, delta, wide_quotient (the count of reals is worked out in float64)."""
    if not node.known("start", "delta"):
        return (Open(),)
    (start,), (delta,) = node.numbers("start"), node.numbers("delta", 1)
    require(delta, "its step is 0")
    if not node.known("limit"):
        (bound,) = node.dims("limit")
        whole = isinstance(start, int) and isinstance(delta, int) and delta > 0
        return (larger(ceil_div(bound - start, delta), 0) if whole else Open(),)
    (limit,) = node.numbers("limit")
    if all(isinstance(number, int) for number in (start, limit, delta)):
        return (max(0, -((start - limit) // delta)),)
    # Runtimes work in the tensors' own precision, and a last element can hang on that.
    wide = any(node.tensors[name].dtype == "float64" for name in node.op.params.values())
    real = np.float64 if wide or node.attr("wide_quotient", False) else np.float32
    return (max(0, math.ceil((real(limit) - real(start)) / real(delta))),)


def _spaced(node: Node) -> Array:
    return np.linspace(node.attr("start"), node.attr("stop"), node.integer("count"))


@operator("linspace", dtype=("float32",), value=_spaced)
def _linspace(node: Node) -> Shape:
    """; start, stop, count."""
    return node.dims("count")
