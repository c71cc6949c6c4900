"""What a name stands for while a graph is read. Tuples and monads exist only here: no operator is made for them."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from groupinfo.graph import Tensor


class Value(Struct, frozen=True):
    """A tensor or a function (`name`), a tuple (`items`), a `literal`, or with none of them a monad or None."""

    name: str = ""
    items: tuple[Value, ...] | None = None
    literal: Any = None
    """A number, a string or a constant `Tensor`. It joins a graph as `name` if an operator needs it as an operand."""
    after: tuple[str, ...] = ()
    """The operators that must have run before anything uses the value."""
    reference: str = ""
    """The key of the parameter that this is, if an operator could write to it."""

    @property
    def is_monad(self) -> bool:
        return not self.name and self.items is None

    def ordered(self, after: tuple[str, ...]) -> Value:
        return replace(self, after=tuple(dict.fromkeys(self.after + after))) if after else self


MONAD = Value()


def literal_value(name: str, literal: Any) -> Value:
    if isinstance(literal, tuple):
        return Value(items=tuple(literal_value(f"{name}:{index}", item) for index, item in enumerate(literal)))
    if literal is None:
        return MONAD
    return Value(name, literal=replace(literal, name=name) if isinstance(literal, Tensor) else literal)
