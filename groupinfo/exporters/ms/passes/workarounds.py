"""Keeping clear of what the runtime's kernels get wrong or cannot do, for operators that they otherwise have."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from groupinfo.exporters.ms.builder import Builder, dims, expressible, operands, rank
from groupinfo.exporters.ms.lowering.images import is_grouped
from groupinfo.exporters.ms.lowering.movement import padded, split
from groupinfo.exporters.ms.rewriting import Replacement, Rule, rewrite
from groupinfo.graph import AtMost, Network
from groupinfo.ops import Node
from groupinfo.ops.node import shape_of
from groupinfo.ops.window import span_of


def avoid_faults(networks: Sequence[Network]) -> list[Network]:
    """The runtime knows every shape when it prepares the kernels only in a model without calls and open dimensions."""
    main, *functions = networks
    is_static = not functions and all(main.tensors[name].exact for name in (*main.inputs, *main.producers()))
    for rules, applies in ((_WITH_CALLS, functions), (_ALWAYS, True), (_WITHOUT_SHAPES, not is_static)):
        if applies:
            networks = [rewrite(network, partial(_by_kind, rules)) for network in networks]
    return list(networks)


def _by_kind(rules: Mapping[str, Rule], builder: Builder, node: Node) -> Replacement:
    return rules[node.op.kind](builder, node) if node.op.kind in rules else None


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
    """The kernel has one constant slope for each channel of an image."""
    x, slopes = operands(node)
    if (
        slopes.constant
        and rank(slopes) <= rank(x) == 4
        and math.prod(dims(slopes)) == dims(slopes)[-1] == node.shape()[-1]
    ):
        return builder.emit("prelu", x, builder.reshape(slopes, dims(slopes)[-1:]))
    return _spelt_out_prelu(builder, node)


def _spelt_out_prelu(builder: Builder, node: Node) -> Replacement:
    x, slopes = operands(node)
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


def _by_group(builder: Builder, node: Node) -> Replacement:
    """A grouped convolution fails if it learns its operand's shape only while the model runs."""
    if not is_grouped(node):
        return None
    x, *weights = operands(node)
    groups = node.attr("groups")
    inputs, outputs = (node.attr(side) // groups for side in ("in_channel", "out_channel"))
    attrs = {**node.op.attrs, "groups": 1, "in_channel": inputs, "out_channel": outputs}
    parts = zip(split(builder, x, 3, (inputs,) * groups), *(split(builder, w, 0, (outputs,) * groups) for w in weights))
    return builder.emit("concat", *(builder.emit("conv", *part, **attrs) for part in parts), axis=3)


def _conv(builder: Builder, node: Node) -> Replacement:
    """The kernels pad rightly only in the usual cases. In any other a Pad comes first."""
    x, padding = node.input(), node.attr("padding")
    expressible(node.input(1).constant or not is_grouped(node), "it is grouped and its filter is not constant")
    spans = [span_of(size, step) for size, step in zip(node.attr("kernel"), node.attr("dilations"))]
    usual = all(max(pads) <= span // 2 and span <= size for pads, span, size in zip(padding, spans, node.shape()[1:3]))
    if usual or not any(map(any, padding)):
        return None
    return builder.again(
        node, [padded(builder, x, [(0, 0), *padding, (0, 0)]), *operands(node)[1:]], padding=((0, 0), (0, 0))
    )


def _spelt_out_scale(builder: Builder, node: Node) -> Replacement:
    x, factor, offset = operands(node)
    return builder.emit("add", builder.emit("mul", x, factor), offset, activation=node.attr("activation", None))


def _real_pad(builder: Builder, node: Node) -> Replacement:
    if (grid := node.input().quantization) is None:
        return None
    real = builder.emit("pad", builder.emit("dequantize", node.input()), **node.op.attrs)
    return builder.emit("quantize", real, dtype="int8", grid=grid)


def _call(builder: Builder, node: Node) -> Replacement:
    """Calls run only in a model with a Switch. Away from loops, one is a Switch between a function and itself."""
    if node.attr("looping"):
        return None
    always = builder.constant(True, "bool", "always")
    return replace(node.op, kind="branch", inputs=(always.name,), calls=node.op.calls * 2)


_WITH_CALLS: dict[str, Rule] = {"conv": _by_group}
_ALWAYS: dict[str, Rule] = {
    "reduce_max": _reduce_max,
    "conv": _conv,
    "select": _select,
    "prelu": _prelu,
    "strided_slice": _strided_slice,
    "call": _call,
}
_WITHOUT_SHAPES: dict[str, Rule] = {"scale": _spelt_out_scale, "prelu": _spelt_out_prelu, "pad": _real_pad}
"""For the kernels that cannot be prepared before their operand's shape is known."""
