"""Parsing protobuf's text format by rewriting it as binary.

The library's own parser is pure Python and takes a token at a time. This takes a field at a time, and encodes each
distinct one once.
"""

import re
import struct
from ctypes import c_float
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from msgspec import Struct, field

from groupinfo.schemas.wire import FIXED_32, FIXED_64, delimited, encoded_varint

_DEEPEST = 100

_SPACE = rb"\s*+(?:#[^\n]*+\s*+)*+"
_STRING = rb""""[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"|'[^'\\\n]*+(?:\\.[^'\\\n]*+)*+\'"""
_NAME = rb"(\w++|\[[\w./-]++\])%s(?::%s|(?=[{<\[]))" % (_SPACE, _SPACE)
_VALUE = rb"([{}<>\[\]]|(?:(?:%s)%s)++|[\w.+-]++|\Z)" % (_STRING, _SPACE)
_STATEMENT = re.compile(rb"%s(?:[,;]%s)?(?:(?:%s)?%s|.)" % (_SPACE, _SPACE, _NAME, _VALUE))
"""A field with its value or its opening bracket, an item of a list, a closing bracket, or the end. Else no group."""

_STRING_OR_COMMENT = re.compile(rb"(%s)|#[^\n]*" % _STRING)
_ESCAPE = re.compile(rb"\\(?:u([\da-fA-F]{4})|U([\da-fA-F]{8})|[xX]([\da-fA-F]{1,2})|[?\\])")
"""The escapes that Python reads otherwise, and an escaped backslash, which starts none."""
_CLOSERS = {b"{": b"}", b"<": b">", b"[": b"]"}
_ENDS = (*_CLOSERS.values(), b"")
_TRUTHS = {b"true": 1, b"True": 1, b"t": 1, b"1": 1, b"false": 0, b"False": 0, b"f": 0, b"0": 0}


class TextError(ValueError):
    """The text is not in protobuf's format, or is cut off."""


class _Scope(Struct):
    """A message or a list that is open."""

    descriptor: Any
    """None inside a field that the schema lacks."""
    encodings: dict[tuple[bytes, bytes], bytes]
    closer: bytes = b""
    number: int = 0
    list_name: bytes = b""
    parts: list[bytes] = field(default_factory=list)


def parse_text(message_class: Any, text: Any) -> Any:
    """The message in a buffer. Fields that the schema lacks are skipped, and unknown enum labels read as 0."""
    encodings: dict[Any, dict[tuple[bytes, bytes], bytes]] = {}
    scope, outer = _Scope(message_class.DESCRIPTOR, {}), list[_Scope]()
    try:
        for match in _STATEMENT.finditer(text):
            name, value = statement = match.groups()
            if (encoding := scope.encodings.get(statement)) is not None:  # type: ignore[arg-type]
                scope.parts.append(encoding)
            elif value == scope.closer and not name:
                if not outer:
                    break
                inner, scope = scope, outer.pop()
                if inner.number:
                    scope.parts.append(delimited(inner.number, b"".join(inner.parts)))
            elif value is None or value in _ENDS or bool(name) == bool(scope.list_name) or len(outer) > _DEEPEST:
                raise ValueError
            elif value in _CLOSERS:
                outer.append(scope)
                scope = _opened(scope, name or scope.list_name, value, encodings)
            else:
                scope.parts.append(_scalar(_field(scope, name or scope.list_name), value))
                if name:
                    scope.encodings[name, value] = scope.parts[-1]
    except ValueError, OverflowError:
        raise _failure(text, match) from None
    return message_class.FromString(b"".join(scope.parts))


def _field(scope: _Scope, name: bytes) -> Any:
    return scope.descriptor and scope.descriptor.fields_by_name.get(name.decode())


def _opened(scope: _Scope, name: bytes, bracket: bytes, encodings: dict[Any, Any]) -> _Scope:
    if bracket == b"[":
        return _Scope(scope.descriptor, {}, b"]", list_name=name, parts=scope.parts)
    opened = _field(scope, name)
    if opened and not opened.message_type:
        raise ValueError
    descriptor = opened and opened.message_type
    return _Scope(descriptor, encodings.setdefault(descriptor, {}), _CLOSERS[bracket], opened.number if opened else 0)


def _scalar(described: Any, value: bytes) -> bytes:
    if described is None:
        return b""
    tag = described.number << 3
    match described.type:
        case FieldDescriptor.TYPE_STRING | FieldDescriptor.TYPE_BYTES if value[0] in b"\"'":
            strings = filter(None, _STRING_OR_COMMENT.findall(value))
            return delimited(described.number, b"".join([_unescaped(string[1:-1]) for string in strings]))
        case FieldDescriptor.TYPE_STRING | FieldDescriptor.TYPE_BYTES | FieldDescriptor.TYPE_MESSAGE:
            raise ValueError
        case FieldDescriptor.TYPE_FLOAT:
            return encoded_varint(tag | FIXED_32) + struct.pack("<f", c_float(_real(value)).value)
        case FieldDescriptor.TYPE_DOUBLE:
            return encoded_varint(tag | FIXED_64) + struct.pack("<d", _real(value))
        case FieldDescriptor.TYPE_BOOL if value in _TRUTHS:
            number = _TRUTHS[value]
        case FieldDescriptor.TYPE_ENUM if value[:1].isalpha():
            label = described.enum_type.values_by_name.get(value.decode())
            number = label.number if label else 0
        case _:
            number = int(value, 8 if re.fullmatch(rb"-?0\d+", value) else 0)
    return encoded_varint(tag) + encoded_varint(number % 2**64)


def _real(value: bytes) -> float:
    return float(value if value.lower().endswith(b"inf") else value.rstrip(b"fF"))


def _unescaped(string: bytes) -> bytes:
    if b"\\" not in string:
        return string
    return _ESCAPE.sub(_as_python_spells_it, string).decode("unicode_escape").encode("latin-1")


def _as_python_spells_it(escape: re.Match[bytes]) -> bytes:
    if escape[3]:
        return b"\\x" + escape[3].zfill(2)
    if code := escape[1] or escape[2]:
        return b"".join(b"\\x%02x" % byte for byte in chr(int(code, 16)).encode())
    return b"?" if escape[0] == b"\\?" else escape[0]


def _failure(text: Any, match: re.Match[bytes]) -> TextError:
    if match[2] == b"":
        return TextError("it ends before its last bracket is closed")
    start = match.start(1) if match[1] else match.start(2) if match[2] else match.end() - 1
    line = bytes(text[:start]).count(b"\n") + 1
    found = bytes(text[start : start + 40]).splitlines()[0].decode(errors="replace")
    return TextError(f"line {line} makes no sense at {found!r}")
