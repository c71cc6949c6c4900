"""What is left of Python in a graph that was compiled from it for open shapes."""

from typing import NoReturn

from groupinfo.graph import Shape
from groupinfo.ops.node import Mismatch, Node
from groupinfo.ops.registry import Trait, operator


@operator("is_among", dtype=("bool",), value=lambda _, number, *others: number in others)
def _is_among(node: Node) -> Shape:
    """A number, any others."""
    return ()


@operator("raise", Trait.STATEFUL)
def _raise(node: Node) -> NoReturn:
    """Any operands. No run that succeeds comes here, so a branch that does so adds nothing to a size."""
    raise Mismatch("the model itself raises an error here")
