"""One node of the file, as the translators see it."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from groupinfo.graph import ABSENT, Array, Tensor
from groupinfo.ops.node import known_array
from groupinfo.readers.source import Source
from groupinfo.schemas.onnx import ATTRIBUTE_FIELDS

_LISTS = ("floats", "ints", "strings")
_PLAIN = ("f", "i", "s", *_LISTS)


class FileNode(Struct):
    name: str
    type: str
    domain: str
    version: int
    """Of its domain's operator set."""
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any]
    """The file's messages, with a function's references resolved."""
    tensors: Mapping[str, Tensor]
    """What has been read so far, of this graph and those around it."""
    source: Source

    def get(self, name: str, default: Any = None) -> Any:
        """An attribute as a number, a string, a tuple of those, or a message."""
        attribute = self.attributes.get(name)
        if attribute is None:
            return default
        value = _value(attribute)
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def input(self, index: int) -> str:
        return self.inputs[index] if index < len(self.inputs) else ABSENT

    def stored(self, index: int) -> Array | None:
        """An input's elements, if it is a small constant in this file."""
        tensor = self.tensors.get(self.input(index))
        return known_array(tensor) if tensor else None

    def plain_attributes(self) -> dict[str, Any]:
        return {
            name: _value(attribute)
            for name, attribute in self.attributes.items()
            if ATTRIBUTE_FIELDS.get(attribute.type) in _PLAIN
        }

    def graphs(self) -> list[str]:
        """The names of the attributes that are graphs."""
        return [name for name, attribute in self.attributes.items() if attribute.HasField("g")]


def _value(attribute: Any) -> Any:
    field = ATTRIBUTE_FIELDS.get(attribute.type)
    if field is None:
        return None
    return tuple(getattr(attribute, field)) if field in _LISTS else getattr(attribute, field)
