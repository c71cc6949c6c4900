"""Operators that keep only some elements, so that the data decides the size."""

import math

from groupinfo.graph import Shape
from groupinfo.graph.dims import at_most, smaller
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, operator


@operator("nonzero", dtype=("int64",), varies="how many elements are true")
def _nonzero(node: Node) -> Shape:
    """x; by_axis (one row for each axis, instead of one for each element)."""
    shape = node.shape()
    count = at_most(math.prod(shape))
    return (max(len(shape), 1), count) if node.attr("by_axis", False) else (count, len(shape))


def _kept_boxes(node: Node, boxes: int) -> int:
    return at_most(smaller(boxes, max(0, node.dims("limit")[0])) if node.given("limit") else 0)


@operator("nms", dtype=("int32", 1, "int32"), varies="how many boxes survive")
def _nms(node: Node) -> list[Result]:
    """boxes [n, 4], scores; limit, padded, with_scores. Gives indices, their scores if asked for, and their count."""
    count = node.dims("limit")[0] if node.attr("padded", False) else _kept_boxes(node, node.shape()[0])
    return [(count,), (count,), ()] if node.attr("with_scores", False) else [(count,), ()]


@operator("nms_per_class", dtype=("int64",), varies="how many boxes survive")
def _nms_per_class(node: Node) -> Shape:
    """boxes, scores [batch, classes, n]; limit (for each class)."""
    batch, classes, boxes = node.shape(1)
    return _kept_boxes(node, boxes) * batch * classes, 3
