"""The flat FlexBuffers in which a custom operator keeps its attributes. No offset or count is trusted."""

from typing import Any

from groupinfo.errors import ModelError
from groupinfo.schemas.flatbuffer import Buffer

_INT, _UINT, _FLOAT, _KEY, _STRING, _MAP, _VECTOR, _BLOB, _BOOL = 1, 2, 3, 4, 5, 9, 10, 25, 26
_CODES = {_INT: "bhiq", _UINT: "BHIQ", _FLOAT: "Befd", _BOOL: "BHIQ"}
"""The struct codes of each scalar type, for widths of 1, 2, 4 and 8 bytes."""
_INDIRECT = {6: _INT, 7: _UINT, 8: _FLOAT}
_TYPED_VECTORS = {11: _INT, 12: _UINT, 13: _FLOAT, 36: _BOOL}
_FIXED_VECTORS = {16 + index: (_INT + index % 3, 2 + index // 3) for index in range(9)}
_LONGEST_KEY = 256


def read_map(data: bytes) -> dict[str, Any] | None:
    """Numbers, strings, bytes and tuples of those, by name. None if the bytes hold anything else."""
    if len(data) < 3 or data[-2] >> 2 != _MAP:
        return None
    buffer = Buffer(data)
    try:
        start, width = _root(buffer)
        keys, key_width = _follow(buffer, start - 3 * width, width), _scalar(buffer, _UINT, start - 2 * width, width)
        values = _mixed(buffer, start, width, nested=False)
        return {_key(buffer, keys + index * key_width, key_width): value for index, value in enumerate(values)}
    except ModelError:
        return None


def read_strings(data: bytes) -> list[bytes]:
    """The entries of a vector of strings, undecoded. Empty if the bytes hold anything else."""
    if len(data) < 3 or data[-2] >> 2 != _VECTOR:
        return []
    buffer = Buffer(data)
    try:
        start, width = _root(buffer)
        return [
            _bytes(buffer, _follow(buffer, start + index * width, width), 1 << (packed & 3))
            for index, packed in enumerate(_types(buffer, start, width))
        ]
    except ModelError:
        return []


def _root(buffer: Buffer) -> tuple[int, int]:
    """Where the outermost map or vector starts, and the width of its slots."""
    packed, width = buffer.data[-2], buffer.data[-1]
    return _follow(buffer, len(buffer.data) - 2 - width, width), 1 << (packed & 3)


def _bytes(buffer: Buffer, start: int, width: int) -> bytes:
    return bytes(buffer.unpack("s", start, _scalar(buffer, _UINT, start - width, width))[0])


def _types(buffer: Buffer, start: int, width: int) -> tuple[int, ...]:
    count = _scalar(buffer, _UINT, start - width, width)
    return buffer.unpack("B", start + count * width, count)


def _scalar(buffer: Buffer, kind: int, position: int, width: int) -> Any:
    if width not in (1, 2, 4, 8):
        raise ModelError("no such width")
    return buffer.unpack(_CODES[kind][width.bit_length() - 1], position)[0]


def _follow(buffer: Buffer, position: int, width: int) -> int:
    return position - int(_scalar(buffer, _UINT, position, width))


def _key(buffer: Buffer, position: int, width: int) -> str:
    start = _follow(buffer, position, width)
    buffer.check(start, 1)
    return buffer.data[start : start + _LONGEST_KEY].partition(b"\0")[0].decode(errors="replace")


def _mixed(buffer: Buffer, start: int, width: int, nested: bool) -> tuple[Any, ...]:
    types = _types(buffer, start, width)
    return tuple(_value(buffer, start + index * width, width, packed, nested) for index, packed in enumerate(types))


def _value(buffer: Buffer, position: int, slot_width: int, packed: int, nested: bool) -> Any:
    kind, width = packed >> 2, 1 << (packed & 3)
    if kind in _CODES:
        return _scalar(buffer, kind, position, slot_width)
    if kind == _KEY:
        return _key(buffer, position, slot_width)
    start = _follow(buffer, position, slot_width)
    if kind in _INDIRECT:
        return _scalar(buffer, _INDIRECT[kind], start, width)
    if kind in (_STRING, _BLOB):
        raw = _bytes(buffer, start, width)
        return raw.decode(errors="replace") if kind == _STRING else raw
    if nested or kind not in (_VECTOR, *_TYPED_VECTORS, *_FIXED_VECTORS):
        raise ModelError("not a flat map")
    if kind == _VECTOR:
        return _mixed(buffer, start, width, nested=True)
    element, count = _FIXED_VECTORS.get(kind) or (_TYPED_VECTORS[kind], _scalar(buffer, _UINT, start - width, width))
    return buffer.unpack(_CODES[element][packed & 3], start, count)
