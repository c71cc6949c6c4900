"""Operators that we cannot see into."""

from groupinfo.ops.node import Node, NoRule
from groupinfo.ops.registry import Result, Trait, operator

VENDOR_GROUP_TYPE = "TransLayoutAfterSlice"


@operator("custom", Trait.STATEFUL, dtype=())
def _custom(node: Node) -> list[Result]:
    """Any operands; vendor (the file's own attributes, by name), rule (a fallback from the node to its results)."""
    if rule := node.attr("rule", None):
        return list(rule(node))
    raise NoRule(f"{node.op.type} has no size rule")


@operator("trans_layout_after_slice")
def _trans_layout_after_slice(node: Node) -> list[Result]:
    """Any number of slices; vendor. The shape comes from the file or from the user."""
    raise NoRule(f"{node.op.type} is a vendor operator whose result has no usable shape in the file")


def vendor_kind(op_type: str) -> str:
    """The kind of an operator that a reader has no translation for."""
    return "trans_layout_after_slice" if op_type == VENDOR_GROUP_TYPE else "custom"


@operator("declared", dtype=())
def _declared(node: Node) -> list[Result]:
    """Any operands: a function whose results have the shapes that the reader pins, or that has no result."""
    return []


@operator("effect", Trait.STATEFUL, dtype=())
def _effect(node: Node) -> list[Result]:
    """Any operands: as declared, for an operator that acts on the world or reads from it."""
    return []


@operator("barrier", dtype=())
def _barrier(node: Node) -> list[Result]:
    """No operands; ends_graph (the outputs await it). It only passes control edges on, and is not a step."""
    return []
