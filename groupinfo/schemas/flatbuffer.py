"""FlatBuffers tables by slot number. The library's reader trusts every offset and count; this one trusts none."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from groupinfo.errors import ModelError

if TYPE_CHECKING:
    from flatbuffers import Builder

# fmt: off
_SCALARS = {
    "bool": "?", "i8": "b", "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I", "i64": "q", "u64": "Q",
    "f32": "f", "f64": "d",
}
_PREPEND = {
    "bool": "Bool", "i8": "Int8", "u8": "Uint8", "i16": "Int16", "u16": "Uint16", "i32": "Int32", "u32": "Uint32",
    "i64": "Int64", "u64": "Uint64", "f32": "Float32", "f64": "Float64",
}
# fmt: on


class Field(NamedTuple):
    slot: int
    name: str
    type: str
    default: Any


Layout = tuple[Field, ...]


def layout(description: str) -> Layout:
    """A table's fields from `name:type` or `name:type=default` words in slot order; `_` skips a slot.

    A type is a scalar (`i32`, `f32`, `bool`), `[scalar]`, `string`, `bytes`, `table` or `[table]`. An absent field that
    is not a scalar reads as None.
    """
    fields = []
    for slot, word in enumerate(description.split()):
        if word != "_":
            name, _, spelling = word.partition(":")
            kind, _, default = spelling.partition("=")
            number = float if kind.startswith("f") else int
            fields.append(Field(slot, name, kind, number(default or 0) if kind in _SCALARS else None))
    return tuple(fields)


class Buffer:
    """A file's bytes, with a budget for decoding them: many tables may point at one long vector."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._budget = 16 * len(data) + 2**16

    def root(self) -> Table:
        return Table(self, self.follow(0))

    def unpack(self, code: str, position: int, count: int = 1) -> tuple[Any, ...]:
        size = count * struct.calcsize(code)
        self.check(position, size)
        self._budget -= size
        if self._budget < 0:
            raise ModelError("the file is damaged: its tables refer to far more data than it holds")
        return struct.unpack_from(f"<{count}{code}", self.data, position)

    def follow(self, position: int) -> int:
        return position + int(self.unpack("I", position)[0])

    def check(self, position: int, size: int) -> None:
        if position < 0 or position + size > len(self.data):
            raise ModelError("the file is cut off or damaged: a reference points outside it")


class Table(NamedTuple):
    buffer: Buffer
    position: int

    def slots(self) -> tuple[int, ...]:
        """Where each slot's value is, counted from the table's start; 0 if it is absent."""
        vtable = self.position - self.buffer.unpack("i", self.position)[0]
        return self.buffer.unpack("H", vtable + 4, max(0, self.buffer.unpack("H", vtable)[0] // 2 - 2))

    def read(self, fields: Layout) -> dict[str, Any]:
        slots = self.slots()
        return {
            name: self._value(kind, self.position + slots[slot]) if slot < len(slots) and slots[slot] else default
            for slot, name, kind, default in fields
        }

    def _value(self, kind: str, position: int) -> Any:
        buffer = self.buffer
        if kind in _SCALARS:
            return buffer.unpack(_SCALARS[kind], position)[0]
        target = buffer.follow(position)
        if kind == "table":
            return Table(buffer, target)
        (count,), start = buffer.unpack("I", target), target + 4
        if kind == "bytes":
            buffer.check(start, count)
            return memoryview(buffer.data)[start : start + count]
        if kind == "string":
            return buffer.unpack("s", start, count)[0].decode(errors="replace")
        if kind == "[table]":
            return [Table(buffer, start + 4 * at + step) for at, step in enumerate(buffer.unpack("I", start, count))]
        return buffer.unpack(_SCALARS[kind[1:-1]], start, count)


class Reference(NamedTuple):
    """Something already written, by its distance from the end of the builder's output; negative past that end."""

    offset: int

    @classmethod
    def trailing(cls, position: int) -> Reference:
        """A table or vector at this position in bytes that will be appended to the builder's output."""
        return cls(-position)


def write_table(builder: Builder, fields: Layout, values: Mapping[str, Any]) -> Reference:
    """Write a table. A field that is missing or None is left out; one that is not a scalar may be a `Reference`."""
    given = [(field, values[field.name]) for field in fields if values.get(field.name) is not None]
    targets = {field.slot: _write(builder, field.type, value) for field, value in given if field.type not in _SCALARS}
    builder.StartObject(fields[-1].slot + 1 if fields else 0)
    for field, value in given:
        if field.slot in targets:
            builder.PrependUOffsetTRelative(targets[field.slot])
            builder.Slot(field.slot)
        else:
            getattr(builder, f"Prepend{_PREPEND[field.type]}Slot")(field.slot, value, field.default)
    return Reference(builder.EndObject())


def _write(builder: Builder, kind: str, value: Any) -> int:
    if isinstance(value, Reference):
        return value.offset
    if kind == "string":
        return int(builder.CreateSharedString(value))
    if kind == "[table]":
        return _write_references(builder, value)
    if kind == "bytes":
        builder.Prep(16, len(value))  # Kernels read weights in place, as wider types.
        return int(builder.CreateByteVector(bytes(value)))
    return int(builder.CreateNumpyVector(np.array(value, f"<{_SCALARS[kind[1:-1]]}")))


def _write_references(builder: Builder, tables: Sequence[Reference]) -> int:
    builder.StartVector(4, len(tables), 4)
    for table in reversed(tables):
        builder.PrependUOffsetTRelative(table.offset)
    return int(builder.EndVector())
