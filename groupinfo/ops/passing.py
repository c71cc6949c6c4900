"""Operators that hand their operands on unchanged."""

from msgspec.structs import replace

from groupinfo.graph import AtMost, Open, Role, Tensor
from groupinfo.graph.dims import format_shape
from groupinfo.ops.node import Node, require
from groupinfo.ops.registry import Result, Trait, operator


@operator("identity", Trait.VIEW, Trait.MOVES)
def _identity(node: Node) -> Tensor:
    """x."""
    return node.input()


@operator("identity_n", views=lambda node: {index: index for index in range(len(node.op.outputs))})
def _identity_n(node: Node) -> list[Result]:
    """Any number of operands, which all pass at once. So beside an activation, a constant is none any more."""
    operands = [node.tensors[name] for name in node.op.inputs]
    if all(x.constant for x in operands):
        return list(operands)
    return [replace(x, role=Role.ACTIVATION) if x.constant else x for x in operands]


@operator("ensure_shape", Trait.VIEW, Trait.MOVES)
def _ensure_shape(node: Node) -> Tensor:
    """x; shape (optional, and may be partly open). A run in which x has another shape fails."""
    x, promised = node.input(), node.attr("shape", None)
    if promised is None or x.shape is None:
        return x if promised is None else replace(x, shape=promised)
    pairs = list(zip(x.shape, promised))
    fits = all(dim == other or isinstance(other, Open) or isinstance(dim, AtMost) for dim, other in pairs)
    require(fits and len(x.shape) == len(promised), f"it demands the shape {format_shape(promised)}")
    return replace(x, shape=tuple(dim if isinstance(other, Open) else other for dim, other in pairs))
