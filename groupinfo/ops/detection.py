"""What detectors end in: the suppression of overlapping boxes."""

from groupinfo.graph import Shape
from groupinfo.graph.dims import at_most, smaller
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, operator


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


@operator("nms_combined", dtype=("float32", "float32", "float32", "int32"))
def _nms_combined(node: Node) -> list[Result]:
    """boxes, scores [batch, n, classes]; limit, class_limit, pad_per_class. Gives boxes, scores, classes and counts."""
    (batch, _, classes), kept = node.shape(1), node.dims("limit")[0]
    if node.attr("pad_per_class", False):
        kept = smaller(kept, node.dims("class_limit")[0] * classes)
    return [(batch, kept, 4), (batch, kept), (batch, kept), (batch,)]


@operator("detection_postprocess", dtype=("float32",))
def _detection_postprocess(node: Node) -> list[Result]:
    """boxes, scores, anchors; vendor. Gives boxes, classes and scores, all padded, and their count."""
    options, batch = node.attr("vendor"), node.shape()[0]
    count = int(options["max_detections"]) * int(options["max_classes_per_detection"])
    return [(batch, count, 4), (batch, count), (batch, count), (1,)]
