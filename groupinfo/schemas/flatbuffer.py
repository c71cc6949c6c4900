"""FlatBuffers tables by slot number. The library's reader trusts every offset and count; this one trusts none."""

import struct
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from groupinfo.errors import ModelError
from groupinfo.schemas import FileBytes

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
_ELEMENTS = {"string": "s", "[table]": "I"} | {f"[{kind}]": code for kind, code in _SCALARS.items()}
_SIGNED, _UNSIGNED = struct.Struct("<i"), struct.Struct("<I")
_OUTSIDE = "the file is cut off or damaged: a reference points outside it"


class Field(NamedTuple):
    slot: int
    name: str
    type: str
    default: Any


type Layout = tuple[Field, ...]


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


def defaults(fields: Layout) -> dict[str, Any]:
    """What a table that is left out reads as."""
    return {field.name: field.default for field in fields}


class _Decoder(NamedTuple):
    """How to read, in one go, every table that has a certain vtable and layout."""

    fields: Layout
    defaults: dict[str, Any]
    inline: struct.Struct
    names: tuple[str, ...]
    references: tuple[tuple[str, str, int], ...]
    """The name, the type and the place of each field that is there and is no scalar."""


class Buffer:
    """A file's bytes, with a budget for decoding them: many tables may point at one long vector."""

    def __init__(self, data: FileBytes) -> None:
        self.data, self._size = data, len(data)
        self._budget = 16 * len(data) + 2**16
        self._decoders: dict[tuple[int, int], _Decoder] = {}

    def root(self) -> Table:
        return Table(self, self.follow(0))

    def unpack(self, code: str, position: int, count: int = 1) -> tuple[Any, ...]:
        return self._unpack(_repeated(code, count), position)

    def follow(self, position: int) -> int:
        return position + int(self._unpack(_UNSIGNED, position)[0])

    def check(self, position: int, size: int) -> None:
        if position < 0 or position + size > self._size:
            raise ModelError(_OUTSIDE)

    def slots(self, position: int) -> tuple[int, ...]:
        vtable = position - self._unpack(_SIGNED, position)[0]
        return self.unpack("H", vtable + 4, max(0, self.unpack("H", vtable)[0] // 2 - 2))

    def read(self, position: int, fields: Layout) -> dict[str, Any]:
        # A decoder holds on to its layout, so no other can come to have the same id.
        key = position - self._unpack(_SIGNED, position)[0], id(fields)
        if (decoder := self._decoders.get(key)) is None:
            decoder = self._decoders[key] = _decoder(self.slots(position), fields)
        values = decoder.defaults.copy()
        values.update(zip(decoder.names, self._unpack(decoder.inline, position)))
        for name, kind, place in decoder.references:
            values[name] = self._referred(kind, position + place + values[name])
        return values

    def _unpack(self, form: struct.Struct, position: int) -> tuple[Any, ...]:
        if position < 0 or position + form.size > self._size:
            raise ModelError(_OUTSIDE)
        self._budget -= form.size
        if self._budget < 0:
            raise ModelError("the file is damaged: its tables refer to far more data than it holds")
        return form.unpack_from(self.data, position)

    def _referred(self, kind: str, target: int) -> Any:
        if kind == "table":
            return Table(self, target)
        (count,), start = self._unpack(_UNSIGNED, target), target + 4
        if kind == "bytes":
            self.check(start, count)
            return memoryview(self.data)[start : start + count]
        values = self._unpack(_repeated(_ELEMENTS[kind], count), start)
        if kind == "string":
            return values[0].decode(errors="replace")
        if kind == "[table]":
            return [Table(self, start + 4 * index + step) for index, step in enumerate(values)]
        return values


@lru_cache(maxsize=1024)
def _repeated(code: str, count: int) -> struct.Struct:
    return struct.Struct(f"<{count}{code}")


def _decoder(slots: Sequence[int], fields: Layout) -> _Decoder:
    present = sorted((slots[field.slot], field) for field in fields if field.slot < len(slots) and slots[field.slot])
    form, end = "<", 0
    for place, field in present:
        if place < end:
            raise ModelError("the file is damaged: two fields of a table overlap")
        code = _SCALARS.get(field.type, "I")
        form, end = f"{form}{place - end}x{code}", place + struct.calcsize(code)
    return _Decoder(
        fields,
        defaults(fields),
        struct.Struct(form),
        tuple(field.name for _, field in present),
        tuple((field.name, field.type, place) for place, field in present if field.type not in _SCALARS),
    )


class Table(NamedTuple):
    buffer: Buffer
    position: int

    def slots(self) -> tuple[int, ...]:
        """Where each slot's value is, counted from the table's start; 0 if it is absent."""
        return self.buffer.slots(self.position)

    def read(self, fields: Layout) -> dict[str, Any]:
        return self.buffer.read(self.position, fields)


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
    return int(builder.CreateNumpyVector(np.array(value, f"<{_ELEMENTS[kind]}")))


def _write_references(builder: Builder, tables: Sequence[Reference]) -> int:
    builder.StartVector(4, len(tables), 4)
    for table in reversed(tables):
        builder.PrependUOffsetTRelative(table.offset)
    return int(builder.EndVector())
