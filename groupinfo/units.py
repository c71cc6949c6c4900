"""Byte sizes as people write and read them."""

import re
from decimal import Decimal

from groupinfo.errors import UsageError

_SIZE = re.compile(r"\s*(\d[\d_]*(?:\.\d+)?|\.\d+)\s*(?:([kmgt])(i?)b|b)?\s*", re.IGNORECASE | re.ASCII)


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
