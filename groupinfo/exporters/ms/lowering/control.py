"""Calls and branches."""

from msgspec.structs import replace

from groupinfo.exporters.ms.builder import Builder, expressible
from groupinfo.exporters.ms.lowering.registry import lowers
from groupinfo.graph import Op
from groupinfo.ops import Node


@lowers("call", "tail looping")
def _call(builder: Builder, node: Node) -> Op:
    return node.op


@lowers("branch", "by_index tail looping")
def _branch(builder: Builder, node: Node) -> Op:
    expressible(len(node.op.calls) == 2, "it chooses among more than two functions")
    selector = node.input()
    if node.attr("by_index", False):
        selector = builder.emit("equal", selector, 0)
    return replace(node.op, inputs=(builder.cast(selector, "bool").name,), attrs={**node.op.attrs, "by_index": False})
