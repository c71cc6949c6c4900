"""Operators that pick elements by their values. Only their sizes are known."""

import math

from groupinfo.graph import Shape
from groupinfo.graph.dims import at_most
from groupinfo.ops.elementwise import broadcast_all
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, operator


@operator("pick_with_index", dtype=())
def _pick_with_index(node: Node) -> list[Result]:
    """x; axis, keep_dims. Gives one element of each row, such as its largest, and its index, in the file's order."""
    shape = node.shape()
    axis = node.axis(len(shape) or 1)
    kept = (1,) if shape and node.attr("keep_dims", False) else ()
    return [(*shape[:axis], *kept, *shape[axis + 1 :])] * 2


@operator("masked_select", varies="how many elements are true")
def _masked_select(node: Node) -> Shape:
    """x, mask; the two broadcast. Gives a vector."""
    return (at_most(math.prod(broadcast_all(node))),)
