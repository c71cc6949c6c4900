"""General array operators that are rare in networks. Only their sizes are known."""

import numpy as np

from groupinfo.graph import Array, Shape
from groupinfo.graph.dims import at_most
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, Trait, operator


@operator("unique", dtype=(0, "int32"), varies="how many elements differ")
def _unique(node: Node) -> list[Result]:
    """A vector. Gives its distinct values, where each element is among them, and how often each occurs."""
    (length,) = node.shape()
    distinct = at_most(length)
    return [(distinct,), (length,), (distinct,)]


@operator("segment_reduce")
def _segment_reduce(node: Node) -> Shape:
    """x, segment ids; count."""
    return (node.dims("count")[0], *node.shape()[len(node.shape(1)) :])


@operator("sorted_segment_reduce")
def _sorted_segment_reduce(node: Node) -> Shape:
    """x; ids (one for each row)."""
    return (max(node.dims("ids"), default=-1) + 1, *node.shape()[1:])


@operator("sparse_to_dense", dtype=(1,))
def _sparse_to_dense(node: Node) -> Shape:
    """indices, values, default; shape."""
    return node.dims("shape")


def _common_shape(_: Node, a: Array, b: Array) -> Array:
    a, b = (np.concatenate([np.ones(max(len(a), len(b)) - len(dims), dims.dtype), dims]) for dims in (a, b))
    return np.where(a == 1, b, a)


@operator("broadcast_shapes", value=_common_shape)
def _broadcast_shapes(node: Node) -> Shape:
    """Two shapes. Gives the one that they broadcast to."""
    return max(node.shape(0), node.shape(1))


@operator("matrix_diag")
def _matrix_diag(node: Node) -> Shape:
    """Diagonals. Gives a square matrix for each."""
    return (*node.shape(), node.shape()[-1])


@operator("rfft", dtype=("complex64",))
def _rfft(node: Node) -> Shape:
    """x; lengths (of the transform along the last axes)."""
    lengths = node.dims("lengths")
    return (*node.shape()[: -len(lengths)], *lengths[:-1], lengths[-1] // 2 + 1)


@operator("multinomial", Trait.STATEFUL, dtype=("int64",))
def _multinomial(node: Node) -> Shape:
    """logits [batch, classes]; count."""
    return node.shape()[0], node.dims("count")[0]
