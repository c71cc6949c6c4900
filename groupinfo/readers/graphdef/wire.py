"""Parsing a binary message without copying its weights, which are nearly all of a frozen graph."""

from typing import Any

from google.protobuf.message import DecodeError

from groupinfo.schemas.tensorflow import messages

_LONG = 4096
"""Bytes from which a field is worth looking into."""

_DEEPEST = 8
"""A SavedModel's weights lie this many messages deep, in a function's node."""

_VARINT, _DELIMITED = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}
_CONTENT = messages.TensorProto.DESCRIPTOR.fields_by_name["tensor_content"]


def parse(message_class: Any, data: bytes) -> Any:
    """The message, with `left_in_file` (start and end in `data`) in place of each long `tensor_content`."""
    try:
        return message_class.FromString(_hollowed(memoryview(data), 0, len(data), message_class.DESCRIPTOR, 0))
    except IndexError:
        raise DecodeError("the data ends inside a field") from None


def _hollowed(data: memoryview, position: int, end: int, descriptor: Any, depth: int) -> bytes:
    parts: list[bytes | memoryview] = []
    copied = position
    while position < end:
        field_start = position
        tag, position = _varint(data, position)
        if tag & 7 == _VARINT and tag:
            _, position = _varint(data, position)
        elif tag & 7 != _DELIMITED:
            if tag & 7 not in _FIXED_WIDTHS:
                raise DecodeError("a field has no known wire type")
            position += _FIXED_WIDTHS[tag & 7]
        else:
            length, start = _varint(data, position)
            position = start + length
            if length >= _LONG and position <= end:
                field = descriptor.fields_by_number.get(tag >> 3)
                if (shorter := _shortened(data, start, position, field, depth)) is not None:
                    parts += data[copied:field_start], shorter
                    copied = position
    if position > end:
        raise DecodeError("the data ends inside a field")
    return b"".join([*parts, data[copied:end]])


def _shortened(data: memoryview, start: int, end: int, field: Any, depth: int) -> bytes | None:
    """What stands for a long field, or None if it stays as it is."""
    if field is None:
        return b""
    if field is _CONTENT:
        return bytes(messages.TensorProto(left_in_file=(start, end)).SerializeToString())
    if field.message_type is None or depth == _DEEPEST:
        return None
    inner = _hollowed(data, start, end, field.message_type, depth + 1)
    return _encoded(field.number << 3 | _DELIMITED) + _encoded(len(inner)) + inner


def _varint(data: memoryview, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise DecodeError("a number is too long")


def _encoded(number: int) -> bytes:
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])
