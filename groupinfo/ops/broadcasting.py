"""numpy's broadcasting, for dimensions that may be bounds."""

from collections.abc import Sequence

from groupinfo.graph import AtMost, Shape
from groupinfo.graph.dims import either, format_shape, is_exactly
from groupinfo.ops.node import Mismatch, Node

_CLASH = -1


def with_rank(shape: Shape, rank: int) -> Shape:
    """The shape with ones in front."""
    return (1,) * (rank - len(shape)) + shape


def broadcast(shapes: Sequence[Shape]) -> Shape:
    result = shapes[0]
    for shape in shapes[1:]:
        rank = max(len(result), len(shape))
        pairs = zip(with_rank(result, rank), with_rank(shape, rank))
        dims = [a if a is b else _broadcast_dim(a, b) for a, b in pairs]
        if _CLASH in dims:
            raise Mismatch(f"{format_shape(result)} and {format_shape(shape)} do not broadcast")
        result = tuple(dims)
    return result


def can_broadcast(a: int, b: int) -> bool:
    return _broadcast_dim(a, b) != _CLASH


def _broadcast_dim(a: int, b: int) -> int:
    if is_exactly(a, 1) or is_exactly(b, 1):
        return b if is_exactly(a, 1) else a
    if isinstance(a, AtMost):
        return either(a, b) if isinstance(b, AtMost) else b
    return a if a == b or isinstance(b, AtMost) else _CLASH


def broadcast_all(node: Node) -> Shape:
    """Operands that broadcast against each other."""
    return broadcast([node.shape(index) for index in range(len(node.op.inputs))])
