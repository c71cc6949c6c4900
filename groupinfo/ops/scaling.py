"""Arithmetic of two steps in one operator, such as what is left of a batch norm."""

import numpy as np

from groupinfo.graph import Shape
from groupinfo.ops.elementwise import broadcast_all
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Trait, operator


@operator("scale", Trait.ELEMENTWISE)
def _scale(node: Node) -> Shape:
    """x, factor, offset; axis (the first of x's that the other two line up with), activation."""
    return node.shape()


@operator("truncate_div", Trait.ELEMENTWISE, value=lambda _, a, b: np.trunc(a / b))
def _truncate_div(node: Node) -> Shape:
    """a, b. The quotient is rounded towards zero, whatever the type."""
    return broadcast_all(node)
