"""Every failure that groupinfo reports on purpose. The command line turns each into one message and exit code 2."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from os import PathLike

_CANDIDATES = 200
"""Names that are compared closely with a mistyped one. Doing so for all takes seconds in a large graph."""


class GroupInfoError(Exception):
    """The root of groupinfo's exceptions."""

    file: str | PathLike[str] | None = None

    def __str__(self) -> str:
        message = super().__str__()
        return f"{self.file}: {message}" if self.file else message


class ModelError(GroupInfoError):
    """The file is no model that we read, is damaged, or contradicts itself."""


class LimitError(ModelError):
    """The model is past one of the limits in `groupinfo.limits`."""


class UsageError(GroupInfoError):
    """An option does not fit the model."""


class OpenInputsError(UsageError):
    """Some inputs have dimensions that only the user can give."""

    def __init__(self, message: str, options: Mapping[str, Sequence[str]]) -> None:
        super().__init__(message)
        self.options = options
        """The values still to be given, by command-line option."""

    def __reduce__(self) -> tuple[object, ...]:
        """Or it would break the process pool that it is raised in."""
        return type(self), (*self.args, self.options), vars(self)


class ExportError(GroupInfoError):
    """The model or its plan cannot be written as asked."""


class UnsafePlanError(GroupInfoError):
    """The verifier refused a plan. This is a fault in groupinfo, not in the model."""


def not_found(what: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a mistyped name, with the nearest matches."""
    pieces = {name[start : start + 3].lower() for start in range(len(name))}
    names = heapq.nlargest(_CANDIDATES, known, key=lambda other: sum(map(other.lower().__contains__, pieces)))
    nearest = get_close_matches(name, names) or [other for other in names if name.lower() in other.lower()][:3]
    return UsageError(f"there is no {what} named {name}{did_you_mean(nearest)}")


def did_you_mean(names: Sequence[str]) -> str:
    """The end of a message; nothing if there are no names."""
    return f"; did you mean {', '.join(names)}?" if names else ""
