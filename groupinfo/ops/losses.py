"""Losses, which exporters leave in some inference graphs. Only their sizes are known."""

from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, operator


@operator("class_loss")
def _class_loss(node: Node) -> list[Result]:
    """scores, labels, any others; reduced (to one number). A second result has a value for each score."""
    return [() if node.attr("reduced") else node.shape(1), node.shape()]
