"""Making names unique, where a file or an output needs them to be."""

from collections.abc import Container, Iterable


def free_name(name: str, taken: Container[str], mark: str = "_") -> str:
    """The name, with as many marks after it as it takes to be new."""
    while name in taken:
        name += mark
    return name


def unique_names(names: Iterable[str | None], fallback: str) -> list[str]:
    """The names, with `fallback_3` for an empty one at index 3 and `name_3` for a repeat there."""
    listed = list(names)
    taken, seen, result = set(filter(None, listed)), set(), []
    for index, name in enumerate(listed):
        if not name or name in seen:
            name = free_name(f"{name or fallback}_{index}", taken)
            taken.add(name)
        seen.add(name)
        result.append(name)
    return result
