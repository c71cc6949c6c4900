"""Operators on sparse tensors: indices [entries, rank], values [entries] and a dense shape."""

from groupinfo.graph import Shape
from groupinfo.graph.dims import at_most
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, operator


@operator("sparse_to_dense", dtype=(1,))
def _sparse_to_dense(node: Node) -> Shape:
    """indices, values, default; shape."""
    return node.dims("shape")


@operator("sparse_matmul", dtype=(1,))
def _sparse_matmul(node: Node) -> Shape:
    """indices, values, b; shape, transpose_a, transpose_b."""
    return node.dims("shape")[1 if node.attr("transpose_a") else 0], node.shape(2)[0 if node.attr("transpose_b") else 1]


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
