"""A multiplication and an addition in one step, as what is left of a batch norm."""

from groupinfo.graph import Shape
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Trait, operator


@operator("scale", Trait.ELEMENTWISE)
def _scale(node: Node) -> Shape:
    """x, factor, offset; axis (the first of x's that the other two line up with), activation."""
    return node.shape()
