"""The last steps of an object detector."""

from msgspec.structs import replace

from groupinfo.exporters.ms.builder import Builder, dim, dims, expressible, operands
from groupinfo.exporters.ms.lowering.registry import lowers
from groupinfo.graph import Op, Tensor
from groupinfo.ops import Node

_DETECTIONS_PER_CLASS = 100


@lowers("nms_per_class", "limit iou_threshold score_threshold centered")
def _nms(builder: Builder, node: Node) -> Tensor:
    # The runtime's kernel holds the limit against all boxes together.
    expressible(dims(node.input(1))[:2] == (1, 1), "it has more than one image or class")
    thresholds = {
        "iou_threshold": node.numbers("iou_threshold", 0.0)[0],
        "score_threshold": node.numbers("score_threshold", float("-inf"))[0],
    }
    limit, centered = min(node.integer("limit", 0), dim(node.input(), 1)), node.attr("centered", False)
    return builder.emit("nms_per_class", *operands(node), dtype="int32", limit=limit, centered=centered, **thresholds)


@lowers("detection_postprocess", "vendor")
def _detection_postprocess(builder: Builder, node: Node) -> Op:
    expressible(dim(node.input(), 0) == 1, "its batch is not 1")
    options = {"detections_per_class": _DETECTIONS_PER_CLASS, "use_regular_nms": False, **node.attr("vendor")}
    return replace(node.op, attrs={"vendor": options})
