"""Factorising matrices and solving with them. Only the sizes are known."""

from groupinfo.graph import Shape
from groupinfo.graph.dims import smaller
from groupinfo.ops.broadcasting import broadcast
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, operator


@operator("solve")
def _solve(node: Node) -> Shape:
    """matrices, right-hand sides, any others."""
    matrices, sides = node.shape(), node.shape(1)
    return (*broadcast([matrices[:-2], sides[:-2]]), matrices[-1], sides[-1])


@operator("qr")
def _qr(node: Node) -> list[Result]:
    """matrices; full."""
    *batch, rows, columns = node.shape()
    inner = rows if node.attr("full") else smaller(rows, columns)
    return [(*batch, rows, inner), (*batch, inner, columns)]


@operator("svd")
def _svd(node: Node) -> list[Result]:
    """matrices; full, vectors (else each is a mere scalar). Gives the values, and the left and right vectors."""
    *batch, rows, columns = node.shape()
    count = smaller(rows, columns)
    sides = ((*batch, size, size if node.attr("full") else count) for size in (rows, columns))
    return [(*batch, count), *(side if node.attr("vectors") else () for side in sides)]


@operator("eigen")
def _eigen(node: Node) -> list[Result]:
    """Square matrices; vectors (else a mere scalar). Gives the values and the vectors."""
    return [node.shape()[:-1], node.shape() if node.attr("vectors") else ()]


@operator("determinant")
def _determinant(node: Node) -> Shape:
    """Square matrices."""
    return node.shape()[:-2]
