"""Moving the transposes that follow image operators towards the outputs, until they meet their inverses."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from groupinfo.exporters.ms.builder import Builder, inverse, operands, rank
from groupinfo.exporters.ms.rewriting import Replacement, improve
from groupinfo.exporters.ms.spelling import is_opaque
from groupinfo.graph import Network, Tensor
from groupinfo.graph.dims import is_exactly
from groupinfo.ops import OPERATORS, Node, Trait
from groupinfo.ops.node import shape_of

_TO_CHANNELS_FIRST = ((0, 2, 1), (0, 3, 1, 2))

type Perm = Sequence[int]
"""Axis `i` of what an operator sees is axis `perm[i]` of what is stored."""


def cancel_transposes(network: Network) -> Network:
    if not any(op.kind == "transpose" for op in network.ops):
        return network
    return improve(improve(network, _sunk), _as_view)


def _stored_order(values: Sequence[Any], perm: Perm) -> tuple[Any, ...]:
    return tuple(values[axis] for axis in inverse(perm))


def _one_axis(node: Node, perm: Perm) -> dict[str, Any]:
    return {"axis": perm[node.attr("axis")]}


def _each_axis(*names: str) -> Callable[[Node, Perm], dict[str, Any]]:
    return lambda node, perm: {name: _stored_order(node.attr(name), perm) for name in names}


def _pads(node: Node, perm: Perm) -> dict[str, Any]:
    flat = node.attr("pads")
    return {"pads": sum(_stored_order(list(zip(flat[::2], flat[1::2])), perm), ())}


def _reduced_axes(node: Node, perm: Perm) -> dict[str, Any]:
    return {"axes": tuple(sorted(perm[axis] for axis in node.attr("axes")))}


_ATTRIBUTES: dict[str, Callable[[Node, Perm], dict[str, Any]]] = {
    **dict.fromkeys(("concat", "split", "softmax", "log_softmax", "arg_max", "arg_min", "cumsum", "gather"), _one_axis),
    **{f"reduce_{how}": _reduced_axes for how in ("sum", "mean", "prod", "max", "min")},
    "strided_slice": _each_axis("begin", "end", "strides"),
    "tile": _each_axis("multiples"),
    "pad": _pads,
}
"""For each kind with a say about axes, its attributes for operands in the stored order."""


def _sunk(builder: Builder, node: Node) -> Replacement:
    op = node.op
    if op.kind in ("transpose", "reshape") and not is_opaque(op):
        merges = builder.producer(node.input(), op.kind)
        if merges and op.kind == "reshape":
            return builder.reshape(node.input(), shape_of(node.output()))
        return builder.transpose(node.input(), node.attr("perm")) if op.kind == "transpose" else None
    if op.params or is_opaque(op) or not (op.kind in _ATTRIBUTES or Trait.ELEMENTWISE in OPERATORS[op.kind].traits):
        return None
    images, indices = operands(node), []
    if op.kind == "gather":
        images, indices = images[:1], images[1:]
    count = max(map(rank, images))
    perms = (found.attr("perm") for x in images if rank(x) == count and (found := builder.producer(x, "transpose")))
    perm = next((perm for perm in perms if perm in _TO_CHANNELS_FIRST), None)
    if perm is None or any(rank(x) != 1 for x in indices):
        return None

    stored = [_as_stored(builder, x, perm) for x in images]
    results = builder.again(
        node, stored + indices, **(_ATTRIBUTES[op.kind](node, perm) if op.kind in _ATTRIBUTES else {})
    )
    if rank(results[0]) < count:
        kept = [axis for at, axis in enumerate(perm) if at not in node.attr("axes")]
        perm = [sorted(kept).index(axis) for axis in kept]
    return [builder.transpose(result, perm) for result in results]


def _as_stored(builder: Builder, x: Tensor, perm: Perm) -> Tensor:
    if rank(x) < len(perm) and math.prod(shape_of(x)) == 1:
        return x
    return builder.transpose(builder.with_rank(x, len(perm)), inverse(perm))


def _as_view(builder: Builder, node: Node) -> Replacement:
    """A transposition that only moves axes of 1 leaves every element in its place."""
    if node.op.kind == "reshape" and builder.producer(node.input(), "reshape"):
        return builder.reshape(node.input(), shape_of(node.output()))
    if node.op.kind != "transpose":
        return None
    wide = [axis for axis in node.attr("perm") if not is_exactly(node.shape()[axis], 1)]
    return builder.reshape(node.input(), shape_of(node.output())) if wide == sorted(wide) else None
