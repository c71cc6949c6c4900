"""The two encodings of which protobuf's binary format is made: varints, and fields that carry their length."""

from google.protobuf.message import DecodeError

VARINT, FIXED_64, DELIMITED, FIXED_32 = 0, 1, 2, 5
"""The wire types, which are the low three bits of a field's tag."""


def varint(data: memoryview, position: int) -> tuple[int, int]:
    """The number at a position, and the position after it."""
    if (value := data[position]) < 0x80:
        return value, position + 1
    value = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise DecodeError("a number is too long")


def encoded_varint(number: int) -> bytes:
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def delimited(number: int, content: bytes) -> bytes:
    return encoded_varint(number << 3 | DELIMITED) + encoded_varint(len(content)) + content
