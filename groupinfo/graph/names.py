"""Making names unique, where a file or an output needs them to be."""

from collections.abc import Iterable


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
