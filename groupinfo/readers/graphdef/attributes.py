"""A node's attributes, each read as the type that its operator gives it."""

from typing import Any

from groupinfo.graph import Shape
from groupinfo.graph.dims import stored_shape
from groupinfo.schemas.tensorflow import DTYPES, messages

_LEFT_OUT = messages.AttrValue()


def shape_from(proto: Any) -> Shape | None:
    return None if proto.unknown_rank else stored_shape([dim.size for dim in proto.dim])


class Attributes:
    """A file leaves out an attribute that has its default value, so the caller gives the default."""

    __slots__ = ("_values", "op_type")

    def __init__(self, node: Any) -> None:
        self.op_type: str = node.op
        self._values = node.attr

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def __getitem__(self, name: str) -> Any:
        return self._values.get(name, _LEFT_OUT)

    def integer(self, name: str, default: int = 0) -> int:
        return int(self[name].i) if name in self else default

    def real(self, name: str, default: float) -> float:
        return float(self[name].f) if name in self else default

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self[name].b) if name in self else default

    def text(self, name: str, default: str = "") -> str:
        return str(self[name].s.decode(errors="replace")) if name in self else default

    def ints(self, name: str) -> tuple[int, ...]:
        return tuple(self[name].list.i)

    def texts(self, name: str) -> list[str]:
        return [text.decode(errors="replace") for text in self[name].list.s]

    def dtype(self, name: str) -> str | None:
        return DTYPES.get(self[name].type)

    def dtypes(self, name: str) -> list[str | None]:
        return [DTYPES.get(number) for number in self[name].list.type]

    def shape(self, name: str) -> Shape | None:
        return shape_from(self[name].shape) if name in self else None

    def shapes(self, name: str) -> list[Shape | None]:
        return [shape_from(shape) for shape in self[name].list.shape] if name in self else []

    def functions(self, name: str) -> list[str]:
        return [function.name for function in self[name].list.func or [self[name].func]]

    def sole_dtype(self) -> str | None:
        """The type that every attribute of the node that names types agrees on."""
        named = {number for value in self._values.values() for number in (value.type, *value.list.type) if number}
        return DTYPES.get(named.pop()) if len(named) == 1 else None

    def vendor(self) -> dict[str, Any]:
        """Every attribute that is a string, a number or a list of those, less TensorFlow's own annotations."""
        found = {}
        for name in sorted(self._values):
            value = self[name]
            for field, content in (value.list if value.HasField("list") else value).ListFields():
                if field.name in ("s", "i", "f", "b") and not name.startswith("_"):
                    found[name] = tuple(content) if value.HasField("list") else content
        return found
