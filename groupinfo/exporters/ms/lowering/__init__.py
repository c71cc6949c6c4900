"""Saying every operator in the few forms that the runtime has, with all that is known beforehand as attributes."""

from msgspec.structs import replace

from groupinfo.exporters.ms.builder import Builder, Inexpressible, expressible
from groupinfo.exporters.ms.lowering import (  # noqa: F401 - they register their rules
    control,
    detection,
    elementwise,
    images,
    indexing,
    movement,
    products,
    quantization,
    recurrent,
    resampling,
    statistics,
)
from groupinfo.exporters.ms.lowering.registry import LOWERINGS
from groupinfo.exporters.ms.rewriting import Replacement, rewrite
from groupinfo.exporters.ms.spelling import is_opaque
from groupinfo.graph import Network, Role, Tensor
from groupinfo.ops import Node

__all__ = ["LOWERINGS", "lower"]

_FOR_ALL_KINDS = frozenset({"activation", "typed_like", "copies"})
_FUSED_ACTIVATIONS = ("relu", "relu6", "relu1", "tanh", "sigmoid", "hard_swish", "swish", "softplus")
"""Those that need no attributes."""


def lower(network: Network) -> Network:
    return rewrite(network, _lowered)


def _is_set(value: object) -> bool:
    return value is not None and not (isinstance(value, int | tuple) and not value)


def _lowered(builder: Builder, node: Node) -> Replacement:
    op = node.op
    stateful = any(node.tensors[name].role is Role.STATE for name in (*op.reads, *op.writes))
    expressible(not stateful, "it keeps state between runs")
    if is_opaque(op):
        return None
    if op.kind not in LOWERINGS:
        raise Inexpressible("the export has no counterpart for it")
    rule, heeded = LOWERINGS[op.kind]
    given = {*op.params, *(name for name, value in op.attrs.items() if _is_set(value))}
    if unheeded := sorted(given - heeded - _FOR_ALL_KINDS):
        raise Inexpressible(f"the export has no counterpart for its {', '.join(unheeded)}")
    result = rule(builder, node)
    if not (activation := op.attrs.get("activation")):
        return result
    # Fusing comes later, for all activations alike.
    expressible(activation in _FUSED_ACTIVATIONS, f"the export has no counterpart for its activation {activation}")
    assert isinstance(result, Tensor)
    alone = replace(op, kind=activation, inputs=(result.name,), attrs={}, params={})
    return LOWERINGS[activation].rule(builder, Node(alone, builder.tensors))
