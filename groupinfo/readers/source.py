"""What every reader is given."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from groupinfo.schemas import FileBytes


@dataclass(frozen=True, slots=True)
class Source:
    data: FileBytes
    path: Path | None = None
    """The file, beside which any external weights lie. None for a message in memory."""
    signature: str | None = None
    """Which of the model's entry points to read."""


def unique_names(names: Iterable[str | None], fallback: str) -> list[str]:
    """The names, with `fallback_3` for an empty one at index 3 and `name_3` for a repeat there."""
    listed = list(names)
    taken, seen, result = set(listed), set(), []
    for index, name in enumerate(listed):
        if not name or name in seen:
            name = f"{name or fallback}_{index}"
            while name in taken:
                name += "_"
            taken.add(name)
        seen.add(name)
        result.append(name)
    return result
