"""Letting one kernel do the work of several operators: constant factors and offsets, padding and activations."""

import math

import numpy as np

from groupinfo.exporters.ms.builder import Builder, dim, dims, inverse, is_float, operands, rank
from groupinfo.exporters.ms.passes.idioms import recognise_idioms
from groupinfo.exporters.ms.rewriting import Replacement, Rule, improve
from groupinfo.graph import Network, Tensor
from groupinfo.ops import Node
from groupinfo.ops.node import shape_of

_WEIGHTED = ("conv", "conv_transpose", "matmul")
_WITH_ACTIVATION = (*_WEIGHTED, "scale", "add", "mul")
"""A subtraction and a division have the field too, but the runtime ignores it."""


def fuse(network: Network) -> Network:
    return improve(recognise_idioms(network), _fused)


def _fused(builder: Builder, node: Node) -> Replacement:
    if node.op.kind not in _RULES or not is_float(node.output()):
        return None
    return next(filter(None, (rule(builder, node) for rule in _RULES[node.op.kind])), None)


def _linear_producer(builder: Builder, x: Tensor, *kinds: str) -> Node | None:
    node = builder.sole_producer(x, *kinds)
    return None if node is None or node.attr("activation", None) else node


def _activation(builder: Builder, node: Node) -> Replacement:
    if not (earlier := _linear_producer(builder, node.input(), *_WITH_ACTIVATION)):
        return None
    builder.absorb(earlier, named=True)
    return builder.again(earlier, operands(earlier), activation=node.op.kind)


def _by_channel(builder: Builder, node: Node) -> tuple[Tensor, Tensor] | None:
    """A binary operator's operands, if one is a constant that varies along the last axis only: that one as a vector."""
    x, term = operands(node)
    if x.constant and node.op.kind in ("add", "mul"):
        x, term = term, x
    if not term.constant or rank(x) < max(1, rank(term)):
        return None
    channels = dim(x, -1)
    if dims(term)[-1:] not in ((), (1,), (channels,)) or math.prod(dims(term)[:-1]) != 1:
        return None
    return x, builder.computed(lambda array: np.broadcast_to(array.ravel(), channels), term, shape=(channels,))


def _offset(builder: Builder, node: Node) -> Replacement:
    if not (found := _by_channel(builder, node)):
        return None
    x, offset = found
    if node.op.kind == "sub":
        offset = builder.computed(np.negative, offset)
    if earlier := _linear_producer(builder, x, *_WEIGHTED, "scale"):
        first, second, *bias = operands(earlier)
        if all(term.constant for term in bias):
            builder.absorb(earlier, named=True)
            return builder.again(earlier, [first, second, builder.computed(np.add, *bias, offset) if bias else offset])
    elif (earlier := _linear_producer(builder, x, "mul")) and (scaled := _by_channel(builder, earlier)):
        builder.absorb(earlier, named=True)
        return builder.emit("scale", *scaled, offset, axis=rank(x) - 1)
    return None


def _factor(builder: Builder, node: Node) -> Replacement:
    if not (found := _by_channel(builder, node)):
        return None
    x, factor = found
    earlier = _linear_producer(builder, x, *_WEIGHTED, "scale")
    if not earlier or not all(term.constant for term in operands(earlier)[1:]):
        return None
    assert factor.data
    applied = np.multiply if node.op.kind == "mul" else np.divide
    with np.errstate(all="ignore"):
        if not np.isfinite(applied(1, factor.data.array())).all():
            return None
    first, weights, *bias = operands(earlier)
    # The axis of the weights that has the result's channels is followed by this many others.
    behind = 3 if earlier.op.kind == "conv" else int(earlier.attr("transpose_b", False))
    weights = builder.computed(
        lambda array, vector: applied(array, vector.reshape(-1, *[1] * behind), order="C"), weights, factor
    )
    builder.absorb(earlier, named=True)
    return builder.again(earlier, [first, weights, *(builder.computed(applied, term, factor) for term in bias)])


def _swish(builder: Builder, node: Node) -> Replacement:
    for x, gate in (operands(node), operands(node)[::-1]):
        earlier = builder.sole_producer(gate, "sigmoid", "hard_sigmoid")
        if earlier and earlier.input().name == x.name:
            builder.absorb(earlier)
            return builder.emit("swish" if earlier.op.kind == "sigmoid" else "hard_swish", x)
    return None


def _padding(builder: Builder, node: Node) -> Replacement:
    earlier, padding = builder.producer(node.input(), "pad"), node.attr("padding")
    if not earlier or earlier.attr("value") or isinstance(padding, str):
        return None
    pads = np.reshape(earlier.attr("pads"), (4, 2))
    total = pads[1:3] + padding
    if pads[[0, 3]].any():
        return None
    builder.absorb(earlier)
    return builder.again(node, [earlier.input(), *operands(node)[1:]], padding=tuple(map(tuple, total.tolist())))


def _transposed_operands(builder: Builder, node: Node) -> Replacement:
    inputs, flags = operands(node), {}
    for index, flag in enumerate(("transpose_a", "transpose_b")):
        earlier, count = builder.producer(inputs[index], "transpose"), rank(inputs[index])
        if earlier and earlier.attr("perm") == (*range(count - 2), count - 1, count - 2):
            builder.absorb(earlier)
            inputs[index], flags[flag] = earlier.input(), not node.attr(flag, False)
    return builder.again(node, inputs, **flags) if flags else None


def _flattened_image(builder: Builder, node: Node) -> Replacement:
    """Reorder a classifier's weights instead of the image that is flattened for it."""
    x, weights, *bias = operands(node)
    flattening = builder.sole_producer(x, "reshape")
    earlier = flattening and builder.sole_producer(flattening.input(), "transpose")
    if not earlier or not weights.constant or (rank(x), rank(weights)) != (2, 2) or node.attr("transpose_a", False):
        return None
    image, perm = dims(earlier.output(), slice(1, None)), earlier.attr("perm")
    if perm[0] != 0 or math.prod(image) != dim(x, 1):
        return None
    rows = builder.transpose(weights, (0, 1) if node.attr("transpose_b", False) else (1, 0))
    reordered = builder.transpose(builder.reshape(rows, (dim(rows, 0), *image)), inverse(perm))
    inputs = [builder.reshape(earlier.input(), shape_of(x)), builder.reshape(reordered, dims(rows)), *bias]
    return builder.again(node, inputs, transpose_b=True)


_RULES: dict[str, tuple[Rule, ...]] = {
    "relu": (_activation,),
    "relu6": (_activation,),
    "add": (_offset,),
    "sub": (_offset,),
    "mul": (_factor, _swish),
    "div": (_factor,),
    "conv": (_padding,),
    "matmul": (_transposed_operands, _flattened_image),
}
