"""Operators on variables that outlive a run. A variable is a tensor with the role of state or of a constant."""

from msgspec.structs import replace

from groupinfo.graph import Role, Tensor
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, Trait, operator


@operator("read_variable")
def _read_variable(node: Node) -> Tensor:
    """variable. Gives a copy, which is a constant if the variable is."""
    variable = node.input()
    return variable if variable.constant else replace(variable, role=Role.ACTIVATION, data=None)


@operator("assign_variable", Trait.STATEFUL)
def _assign_variable(node: Node) -> list[Result]:
    """variable, any others. Its result, if it has one, is the variable."""
    return [node.input()]


@operator("variable_handle", dtype=())
def _variable_handle(node: Node) -> list[Result]:
    """; variable (its name). The result is that variable, with the shape that the reader pins."""
    return []
