"""The zip archive of labels and vocabularies that may end a .tflite."""

import struct

from groupinfo.schemas import FileBytes

_END_MARK, _ENTRY_MARK = b"PK\5\6", b"PK\1\2"
_END = struct.Struct("<12xII2x")
"""The directory's size and offset."""
_ENTRY = struct.Struct("<4s24xHHH8xI")
"""A mark, the lengths of the three texts that follow the entry, and the offset of its file."""
_LONGEST_COMMENT = 2**16 - 1
_OFFSET = struct.Struct("<I")


def moved_archive(data: FileBytes, distance: int) -> dict[int, bytes]:
    """The bytes to replace, by position, for the archive to be found once the file has moved by `distance`.

    Nothing, unless the archive counts its offsets from the start of the whole file and they all still fit.
    """
    end = data.rfind(_END_MARK, max(0, len(data) - _END.size - _LONGEST_COMMENT), max(0, len(data) - _END.size + 4))
    if end < 0:
        return {}
    size, position = _END.unpack_from(data, end)
    if position + size != end:
        return {}
    offsets = {end + 16: position}
    while position + _ENTRY.size <= end:
        mark, *lengths, offset = _ENTRY.unpack_from(data, position)
        if mark != _ENTRY_MARK:
            return {}
        offsets[position + _ENTRY.size - _OFFSET.size] = offset
        position += _ENTRY.size + sum(lengths)
    if max(offsets.values()) + distance >= 2**32 - 1:
        return {}
    return {at: _OFFSET.pack(offset + distance) for at, offset in offsets.items()}
