"""Keeping clear of what the runtime's kernels get wrong or cannot do, for operators that they otherwise have."""

import math
from dataclasses import replace

from groupinfo.exporters.ms.builder import Builder, dims, expressible, operands, rank
from groupinfo.exporters.ms.lowering.images import is_grouped
from groupinfo.exporters.ms.lowering.movement import padded
from groupinfo.exporters.ms.rewriting import Replacement, Rule, rewrite
from groupinfo.graph import AtMost, Network
from groupinfo.ops import Node
from groupinfo.ops.node import shape_of


def avoid_faults(network: Network) -> Network:
    return rewrite(network, _without_faults)


def _without_faults(builder: Builder, node: Node) -> Replacement:
    return _WORKAROUNDS[node.op.kind](builder, node) if node.op.kind in _WORKAROUNDS else None


def _reduce_max(builder: Builder, node: Node) -> Replacement:
    """Over any axis but the last, the kernel starts from 0. That for the minimum is right."""
    if node.input().dtype != "float32" or node.attr("axes") == (rank(node.input()) - 1,):
        return None
    return builder.emit("neg", builder.emit("reduce_min", builder.emit("neg", node.input()), **node.op.attrs))


def _select(builder: Builder, node: Node) -> Replacement:
    """The kernel does not broadcast."""
    shape = shape_of(node.output())
    chosen = builder.emit("select", *(builder.broadcast(x, shape or (1,)) for x in operands(node)))
    return builder.reshape(chosen, shape)


def _prelu(builder: Builder, node: Node) -> Replacement:
    """The kernel has one constant slope for each index of the last axis."""
    x, slopes = operands(node)
    if (
        slopes.constant
        and rank(slopes) <= rank(x) in (2, 4)
        and math.prod(dims(slopes)) == dims(slopes)[-1] == node.shape()[-1]
    ):
        return builder.emit("prelu", x, builder.reshape(slopes, dims(slopes)[-1:]))
    return builder.emit("add", builder.emit("relu", x), builder.emit("mul", builder.emit("minimum", x, 0), slopes))


def _strided_slice(builder: Builder, node: Node) -> Replacement:
    """An open dimension has no end that could be given."""
    if node.input().exact:
        return None
    is_open = [isinstance(size, AtMost) for size in node.shape()]
    end = tuple(0 if masked else stop for masked, stop in zip(is_open, node.attr("end")))
    return replace(
        node.op, attrs={**node.op.attrs, "end": end, "end_mask": sum(bit << axis for axis, bit in enumerate(is_open))}
    )


def _conv(builder: Builder, node: Node) -> Replacement:
    """The kernels pad rightly only in the usual cases. In any other a Pad comes first."""
    x, padding = node.input(), node.attr("padding")
    expressible(node.input(1).constant or not is_grouped(node), "it is grouped and its filter is not constant")
    spans = [(size - 1) * step + 1 for size, step in zip(node.attr("kernel"), node.attr("dilations"))]
    usual = all(max(pads) <= span // 2 and span <= size for pads, span, size in zip(padding, spans, node.shape()[1:3]))
    if usual or not any(map(any, padding)):
        return None
    return builder.again(
        node, [padded(builder, x, [(0, 0), *padding, (0, 0)]), *operands(node)[1:]], padding=((0, 0), (0, 0))
    )


def _scale(builder: Builder, node: Node) -> Replacement:
    """The kernel cannot be prepared before its operand's shape is known."""
    if node.input().exact:
        return None
    x, factor, offset = operands(node)
    return builder.emit("add", builder.emit("mul", x, factor), offset, activation=node.attr("activation", None))


def _call(builder: Builder, node: Node) -> Replacement:
    """Calls run only in a model with a Switch. Away from loops, one is a Switch between a function and itself."""
    if node.attr("looping"):
        return None
    always = builder.constant(True, "bool", "always")
    return replace(node.op, kind="branch", inputs=(always.name,), calls=node.op.calls * 2)


_WORKAROUNDS: dict[str, Rule] = {
    "reduce_max": _reduce_max,
    "conv": _conv,
    "scale": _scale,
    "select": _select,
    "prelu": _prelu,
    "strided_slice": _strided_slice,
    "call": _call,
}
