"""Parsing a protobuf message without copying its weights, which are nearly all of a model's file."""

from collections.abc import Collection
from typing import Any

from google.protobuf.message import DecodeError

from groupinfo.schemas.wire import DELIMITED, FIXED_32, FIXED_64, VARINT, delimited, encoded_varint, varint

LEFT_IN_FILE = "2047:left_in_file:uint64*"
"""A field of our own, for a message with bulky fields: where one starts and ends in the file, in place of a copy."""

_LONG = 4096
"""Bytes from which a field is worth looking into."""

_DEEPEST = 32
"""Messages nested deeper than this are parsed whole."""

_FIXED_WIDTHS = {FIXED_64: 8, FIXED_32: 4}
_LEFT_IN_FILE_NUMBER = int(LEFT_IN_FILE.partition(":")[0])


def parse_hollow(message_class: Any, data: Any, bulky: Collection[str]) -> Any:
    """The message in a buffer, with `left_in_file` in place of each long field whose name is among the `bulky`."""
    try:
        return message_class.FromString(_hollowed(memoryview(data), 0, len(data), message_class.DESCRIPTOR, bulky, 0))
    except IndexError:
        raise DecodeError("the data ends inside a field") from None


def _hollowed(data: memoryview, position: int, end: int, descriptor: Any, bulky: Collection[str], depth: int) -> bytes:
    parts: list[bytes | memoryview] = []
    copied = position
    while position < end:
        field_start = position
        tag, start = varint(data, position)
        if tag & 7 in _FIXED_WIDTHS:
            position = start + _FIXED_WIDTHS[tag & 7]
        elif tag & 7 == VARINT and tag:
            _, position = varint(data, start)
        elif tag & 7 == DELIMITED:
            length, start = varint(data, start)
            position = start + length
            if length >= _LONG and position <= end:
                field = descriptor.fields_by_number.get(tag >> 3)
                if (shorter := _shortened(data, start, position, field, bulky, depth)) is not None:
                    parts += data[copied:field_start], shorter
                    copied = position
        else:
            raise DecodeError("a field has no known wire type")
    if position > end:
        raise DecodeError("the data ends inside a field")
    return b"".join([*parts, data[copied:end]])


def _shortened(data: memoryview, start: int, end: int, field: Any, bulky: Collection[str], depth: int) -> bytes | None:
    """What stands for a long field, or None if it stays as it is."""
    if field is None:
        return b""
    if field.name in bulky:
        return delimited(_LEFT_IN_FILE_NUMBER, encoded_varint(start) + encoded_varint(end))
    if field.message_type is None or depth == _DEEPEST:
        return None
    return delimited(field.number, _hollowed(data, start, end, field.message_type, bulky, depth + 1))
