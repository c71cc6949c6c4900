"""Byte sizes and shapes as people write and read them."""

import re
from decimal import Decimal

from groupinfo.errors import UsageError

_SIZE = re.compile(r"\s*(\d[\d_]*(?:\.\d+)?|\.\d+)\s*(?:([kmgt])(i?)b|b)?\s*", re.IGNORECASE | re.ASCII)
_NUMBER = re.compile(r"\s*\d{1,30}\s*", re.ASCII)


def parse_dim(text: str) -> int:
    if not _NUMBER.fullmatch(text):
        raise UsageError(f"{text.strip()!r} is not a dimension; put a whole number, 0 or more, in its place")
    return int(text)


def parse_shape(text: str) -> tuple[int, ...]:
    """`1,224,224,3`, `1x224x224x3` or `[1, 224, 224, 3]`; `[]` is a scalar."""
    text = text.strip()
    if text[:1] + text[-1:] in ("[]", "()"):
        text = text[1:-1].strip().removesuffix(",")
        if not text:
            return ()
    return tuple(map(parse_dim, re.split("[,xX]", text)))


def parse_size(text: str) -> int:
    """`262144`, `256KiB` (powers of 1024) or `1.5MB` (powers of 1000), rounded down to whole bytes."""
    if not (match := _SIZE.fullmatch(text)):
        raise UsageError(f"{text!r} is not a size; write it as 262144, 256KiB or 1.5MB")
    number, prefix, binary = match.groups()
    power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
    return int(Decimal(number) * (1024 if binary else 1000) ** power)


def format_size(size: int) -> str:
    """`912 B`, `48.0 KiB`, `7.91 MiB`."""
    value, unit = float(size), "B"
    for larger in ("KiB", "MiB", "GiB", "TiB", "PiB"):
        if abs(value) < 1024:
            break
        value, unit = value / 1024, larger
    return f"{size} B" if unit == "B" else f"{value:.{2 if abs(value) < 10 else 1}f} {unit}"
