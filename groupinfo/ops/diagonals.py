"""Operators between matrices and their diagonals. The attribute `band` names one diagonal, or the first and last."""

from groupinfo.graph import Shape
from groupinfo.graph.dims import larger, smaller
from groupinfo.ops.node import Node
from groupinfo.ops.registry import operator


def _band(node: Node) -> tuple[int, int]:
    band = node.ints("band", 0)
    return band[0], band[-1]


@operator("matrix_diag")
def _matrix_diag(node: Node) -> Shape:
    """Diagonals. Gives a square matrix for each."""
    return (*node.shape(), node.shape()[-1])


@operator("band_part")
def _band_part(node: Node) -> Shape:
    """matrices; below and above (how many diagonals stay on each side of the main one; negative: all)."""
    return node.shape()


@operator("banded_matrix")
def _banded_matrix(node: Node) -> Shape:
    """diagonals; band, rows and columns (-1: as few as hold the band), padding."""
    (low, high), (*batch, length) = _band(node), node.shape()
    fewest_rows, fewest_columns = length - min(high, 0), length + max(low, 0)
    rows, columns = node.integer("rows"), node.integer("columns")
    if rows == columns == -1:
        rows = columns = larger(fewest_rows, fewest_columns)
    leading = batch if low == high else batch[:-1]
    return (*leading, fewest_rows if rows == -1 else rows, fewest_columns if columns == -1 else columns)


@operator("matrix_diagonals")
def _matrix_diagonals(node: Node) -> Shape:
    """matrices; band (left out: the main diagonal), padding."""
    (low, high), (*batch, rows, columns) = _band(node), node.shape()
    longest = smaller(rows + min(high, 0), columns - max(low, 0))
    return (*batch, longest) if low == high else (*batch, high - low + 1, longest)


@operator("tensor_diag")
def _tensor_diag(node: Node) -> Shape:
    """x, which becomes the diagonal of a tensor of twice its rank."""
    return node.shape() * 2


@operator("tensor_diagonal")
def _tensor_diagonal(node: Node) -> Shape:
    """x, whose axes are two equal halves."""
    return node.shape()[: len(node.shape()) // 2]
