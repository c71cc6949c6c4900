"""Editing a .tflite without decoding all of it.

FlatBuffers references only point forward, so new tables go in front of the old file and refer to what they keep of it.
"""

import struct
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from flatbuffers import Builder

from groupinfo.errors import ExportError
from groupinfo.schemas import tflite as schema
from groupinfo.schemas.flatbuffer import Buffer, Field, Layout, Reference, Table, write_table

Entry = Table | Reference
"""A table of the old file, or a new one."""

_ALIGNMENT = 64
"""The old file moves by a multiple of this, so that weights stay as aligned as any kernel wants them."""


class Splice:
    def __init__(self, data: bytes) -> None:
        self.root = Buffer(data).root()
        self._bytes = bytearray(data)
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
        return self.new(fields, **values | changes)

    def overwrite(self, table: Table, field: Field, value: bytes | Sequence[Table]) -> None:
        """Replace a vector where it lies, by one of the same length: bytes, or its own tables in another order."""
        start = self._target(table, field) + 4
        if not isinstance(value, bytes):
            distances = [entry.position - (start + 4 * index) for index, entry in enumerate(value)]
            if min(distances, default=0) < 0:
                raise ExportError("the file is damaged: a table lies inside the list that refers to it")
            value = struct.pack(f"<{len(distances)}I", *distances)
        self._bytes[start : start + len(value)] = value

    def finish(self, changes: Mapping[str, Any]) -> bytearray:
        """The whole file, with these changes to its root table."""
        # Every field that the root has gained over the years is a reference, so newer ones are kept as such.
        newer = range(len(schema.MODEL), len(self.root.slots()))
        fields = schema.MODEL + tuple(Field(slot, f"field_{slot}", "table", None) for slot in newer)
        root = self.edited(self.root, fields, **changes)
        if isinstance(root, Reference):
            self._builder.Finish(root.offset, schema.IDENTIFIER)
            front = self._builder.Output()
            self._bytes[:0] = front
            self._move_outside_contents(len(front))
        return self._bytes

    def _move_outside_contents(self, distance: int) -> None:
        """Contents that follow the flatbuffer are found by their distance from the file's start."""
        root = Buffer(self._bytes).root().read(schema.MODEL)  # type: ignore[arg-type]
        operators = [table for graph in root["subgraphs"] for table in graph.read(schema.SUBGRAPH)["operators"] or ()]
        moved = {}
        for tables, fields in ((root["buffers"], schema.BUFFER), (operators, schema.OPERATOR)):
            field = field_of(fields, "offset")
            for table in tables:
                if (offset := table.read((field,))["offset"]) > 1:
                    table.buffer.check(offset + distance, 0)
                    moved[table.position + table.slots()[field.slot]] = offset + distance
        for position, offset in moved.items():
            struct.pack_into("<Q", self._bytes, position, offset)


def field_of(fields: Layout, name: str) -> Field:
    return next(field for field in fields if field.name == name)


def _target(table: Table, field: Field) -> int:
    return table.buffer.follow(table.position + table.slots()[field.slot])


def _referenced(value: Any) -> Any:
    if isinstance(value, Table):
        value.buffer.check(value.position, 4)
        return Reference.trailing(value.position)
    return [_referenced(entry) for entry in value] if isinstance(value, list) else value
