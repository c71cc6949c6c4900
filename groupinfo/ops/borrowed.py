"""Operators of which only the size is known, and that take it from another kind, an operand or an attribute."""

from collections.abc import Sequence

from groupinfo.graph import Shape
from groupinfo.ops.node import Node
from groupinfo.ops.registry import OPERATORS, Result, operator


@operator("sized_as")
def _sized_as(node: Node) -> Result | Sequence[Result]:
    """The operands and attributes of the kind named by `like`, then any others: a fused or quantised variant."""
    return OPERATORS[node.attr("like")].rule(node)


@operator("shaped_like")
def _shaped_like(node: Node) -> list[Result]:
    """Any operands; operands (for each result, the one whose shape it has)."""
    return [node.shape(index) for index in node.attr("operands")]


@operator("shaped_as_given")
def _shaped_as_given(node: Node) -> Shape:
    """Any operands; shape."""
    return node.dims("shape")
