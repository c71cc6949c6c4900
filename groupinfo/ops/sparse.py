"""Operators that count, and those on sparse tensors: indices [entries, rank], values [entries] and a dense shape."""

from groupinfo.graph import Shape
from groupinfo.graph.dims import at_most
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, operator


@operator("histogram")
def _histogram(node: Node) -> Shape:
    """x, any others; bins, by_row (each row of a matrix is counted apart)."""
    return (*(node.shape()[:-1] if node.attr("by_row", False) else ()), node.dims("bins")[0])


@operator("unravel_index")
def _unravel_index(node: Node) -> Shape:
    """indices, shape."""
    return (*node.shape(1), *node.shape())


@operator("sparse_matmul", dtype=(1,))
def _sparse_matmul(node: Node) -> Shape:
    """indices, values, b; shape, transpose_a, transpose_b."""
    return node.dims("shape")[node.attr("transpose_a")], node.shape(2)[not node.attr("transpose_b")]


@operator("sparse_reshape", dtype=("int64",))
def _sparse_reshape(node: Node) -> list[Result]:
    """indices, shape, new shape. Gives the indices and the shape."""
    return [(node.shape()[0], *node.shape(2)), node.shape(2)]


@operator("sparse_fill_rows", dtype=("int64", 1, "bool", "int64"), varies="how many rows are empty")
def _sparse_fill_rows(node: Node) -> list[Result]:
    """indices, values, default; shape. Gives indices, values, which rows were empty, and where each entry went."""
    (entries, rank), rows = node.shape(), node.dims("shape")[0]
    filled = at_most(entries + rows)
    return [(filled, rank), (filled,), (rows,), (entries,)]


@operator("sparse_segment_reduce")
def _sparse_segment_reduce(node: Node) -> Shape:
    """x, the rows to take, the segment of each; count."""
    return (node.dims("count")[0], *node.shape()[1:])
