"""Records whose `repr` stays short, so that a notebook can show them."""

from typing import ClassVar

from msgspec import Struct, structs


class Brief(Struct, frozen=True):
    _unshown: ClassVar[tuple[str, ...]] = ()

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return [(name, value) for name, value in structs.asdict(self).items() if name not in self._unshown]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.__rich_repr__())})"
