"""Showing the names that a model brings: always as text, and short without becoming alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import takewhile

from rich.cells import cell_len

GAP = "..."
"""Stands for what was left out of a name."""

_AFTER_SEPARATOR = re.compile(r"(?<=[/;])")
_MOST_PARTS = 32


def printable(text: str) -> str:
    """The text with whatever would steer a terminal (escapes, line breaks, changes of direction) spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def shorten(names: Iterable[str], width: int) -> dict[str, str]:
    """A printable form of each name, no wider than `width` columns and different from the others.

    The scopes that many of the names share go first: `net/block3/Relu:0` becomes `...block3/Relu:0`.
    """
    whole = {name: printable(name) for name in names}
    popularity = Counter(part for text in whole.values() for part in set(_AFTER_SEPARATOR.split(text)))
    alike = defaultdict(list)
    for name, text in whole.items():
        alike[_without_common_scopes(text, width, popularity)].append(name)
    short = {}
    for text, group in alike.items():
        if len(group) == 1:
            short[group[0]] = text
        else:
            columns = zip(*(whole[name] for name in group))
            start = len(list(takewhile(lambda letters: len(set(letters)) == 1, columns)))
            short |= {name: _showing(whole[name], start, width) for name in group}
    return _numbered_if_alike(short, width)


def _without_common_scopes(text: str, width: int, popularity: Mapping[str, int]) -> str:
    parts = _AFTER_SEPARATOR.split(text, _MOST_PARTS)
    # The rarest scope and the last part say the most, and stay.
    for index in sorted(range(len(parts) - 1), key=lambda index: -popularity[parts[index]])[:-1]:
        if cell_len(text) <= width:
            break
        parts[index] = "\0"
        text = re.sub("\0+", GAP, "".join(parts))
    return _without_middle(text, width)


def _without_middle(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    room = width - len(GAP)
    start, end = _start(text, room - room // 2), _start(text[::-1], room // 2)[::-1]
    return start.rstrip(".") + GAP + end.lstrip(".")


def _start(text: str, width: int) -> str:
    text = text[: max(0, width)]
    while text and cell_len(text) > width:
        text = text[:-1]
    return text


def _showing(text: str, position: int, width: int) -> str:
    """The text, shortened so that the character at `position` stays."""
    start = position - width // 6
    return _without_middle(GAP + text[start:] if start > len(GAP) and cell_len(text) > width else text, width)


def _numbered_if_alike(short: dict[str, str], width: int) -> dict[str, str]:
    counts = Counter(short.values())
    for number, name in enumerate([name for name, text in short.items() if counts[text] > 1], 1):
        mark = f" #{number}"
        short[name] = _without_middle(short[name], width - len(mark)) + mark
    return short


def could_stand_for(short: str, name: str) -> bool:
    """Whether `shorten` could have made `short` of this name."""
    first, *others = re.split(r"\.{3,}", short)
    text = printable(name)
    if not others:
        return text == short
    position = len(first)
    for piece in others[:-1]:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text.startswith(first) and text[position:].endswith(others[-1])
