"""Editing a .tflite without decoding all of it.

FlatBuffers references only point forward, so new tables go in front of the old file and refer to what they keep of it.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, BinaryIO

from flatbuffers import Builder

from groupinfo.errors import ExportError
from groupinfo.exporters.tflite.archive import moved_archive
from groupinfo.schemas import FileBytes
from groupinfo.schemas import tflite as schema
from groupinfo.schemas.flatbuffer import Buffer, Field, Layout, Reference, Table, write_table

type Entry = Table | Reference
"""A table of the old file, or a new one."""

_ALIGNMENT = 64
"""The old file moves by a multiple of this, so that weights stay as aligned as any kernel wants them."""


class Splice:
    def __init__(self, data: FileBytes) -> None:
        self.root = Buffer(data).root()
        self._patches: dict[int, bytes] = {}
        """What replaces the old file's bytes, by position."""
        self._new_operators: list[Reference] = []
        """Those whose custom options follow the flatbuffer."""
        self._builder = Builder()
        self._builder.Prep(_ALIGNMENT, 0)
        self._slots, self._target = cache(Table.slots), cache(_target)
        self.read = cache(Table.read)
        """The fields of an old table, decoded once however many copies are made of it."""

    def table_at(self, position: int) -> Table:
        return Table(self.root.buffer, position)

    def new(self, fields: Layout, **values: Any) -> Reference:
        return write_table(self._builder, fields, {name: _referenced(value) for name, value in values.items()})

    def edited(self, table: Table, fields: Layout, **changes: Any) -> Entry:
        """A table with other values in some fields: the old one, if they are the same."""
        values = dict(self.read(table, fields))
        changes = {name: value for name, value in changes.items() if (value or None) != (values[name] or None)}
        if not changes:
            return table
        slots = self._slots(table)
        if any(slots[fields[-1].slot + 1 :]):
            raise ExportError("a table that has to change has fields from a newer TFLite schema, which would be lost")
        for field in fields:
            if field.default is None and values[field.name] is not None:
                values[field.name] = Reference.trailing(self._target(table, field))
        copy = self.new(fields, **values | changes)
        if fields is schema.OPERATOR and values["offset"] > 1:
            self._new_operators.append(copy)
        return copy

    def overwrite(self, table: Table, field: Field, value: bytes | Sequence[Table]) -> None:
        """Replace a vector where it lies, by one of the same length: bytes, or its own tables in another order."""
        start = self._target(table, field) + 4
        if not isinstance(value, bytes):
            distances = [entry.position - (start + 4 * index) for index, entry in enumerate(value)]
            if min(distances, default=0) < 0:
                raise ExportError("the file is damaged: a table lies inside the list that refers to it")
            value = struct.pack(f"<{len(distances)}I", *distances)
        self._patches[start] = value

    def write(self, changes: Mapping[str, Any], stream: BinaryIO) -> None:
        """Write the whole file, with these changes to its root table."""
        # Every field that the root has gained over the years is a reference, so newer ones are kept as such.
        newer = range(len(schema.MODEL), len(self.root.slots()))
        fields = schema.MODEL + tuple(Field(slot, f"field_{slot}", "table", None) for slot in newer)
        root = self.edited(self.root, fields, **changes)
        if isinstance(root, Reference):
            self._builder.Finish(root.offset, schema.IDENTIFIER)
            front = Buffer(bytes(self._builder.Output()))
            distance = len(front.data)
            operators = [Table(front, distance - operator.offset) for operator in self._new_operators]
            _write_patched(front.data, _moved(operators, _OPERATOR_OFFSET, distance), stream)
            self._move_outside_contents(distance)
        _write_patched(self.root.buffer.data, self._patches, stream)

    def _move_outside_contents(self, distance: int) -> None:
        """What follows the flatbuffer is found by its distance from the file's start."""
        root = self.read(self.root, schema.MODEL)
        operators = (
            table for graph in root["subgraphs"] for table in self.read(graph, schema.SUBGRAPH)["operators"] or ()
        )
        self._patches |= _moved(root["buffers"] or (), _BUFFER_OFFSET, distance)
        self._patches |= _moved(operators, _OPERATOR_OFFSET, distance)
        self._patches |= moved_archive(self.root.buffer.data, distance)


def field_of(fields: Layout, name: str) -> Field:
    return next(field for field in fields if field.name == name)


_BUFFER_OFFSET = (field_of(schema.BUFFER, "offset"),)
_OPERATOR_OFFSET = (field_of(schema.OPERATOR, "offset"),)


def _moved(tables: Iterable[Table], offset_field: Layout, distance: int) -> dict[int, bytes]:
    patches = {}
    for table in tables:
        if (offset := table.read(offset_field)["offset"]) > 1:
            if offset + distance >= 2**64:
                raise ExportError("the file is damaged: it places contents far past its end")
            patches[table.position + table.slots()[offset_field[0].slot]] = struct.pack("<Q", offset + distance)
    return patches


def _write_patched(data: FileBytes, patches: Mapping[int, bytes], stream: BinaryIO) -> None:
    view, position = memoryview(data), 0
    for start, patch in sorted(patches.items()):
        if start < position:
            raise ExportError("the file is damaged: its tables overlap")
        stream.write(view[position:start])
        stream.write(patch)
        position = start + len(patch)
    stream.write(view[position:])


def _target(table: Table, field: Field) -> int:
    return table.buffer.follow(table.position + table.slots()[field.slot])


def _referenced(value: Any) -> Any:
    if isinstance(value, Table):
        value.buffer.check(value.position, 4)
        return Reference.trailing(value.position)
    return [_referenced(entry) for entry in value] if isinstance(value, list) else value
