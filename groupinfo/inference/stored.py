"""The shapes that a file stores for its results, and how far they hold once the user has changed something."""

import math
from collections.abc import Mapping
from enum import IntEnum

from groupinfo.graph import AtMost, Open, Shape
from groupinfo.graph.dims import is_bounded, is_exact


class Staleness(IntEnum):
    """How a tensor differs from what the file was written for. Whatever follows from it is as stale."""

    FRESH = 0
    FILLED_IN = 1
    """Open dimensions have got sizes. A stored shape still holds if it is written with open dimensions too."""
    CHANGED = 2
    """A dimension that the file fixes has changed. No stored shape holds."""


def staleness(stored: Shape | None, actual: Shape | None) -> Staleness:
    if stored is None or actual is None:
        return Staleness.FRESH
    if len(stored) != len(actual) or any(a != b and not isinstance(a, Open) for a, b in zip(stored, actual)):
        return Staleness.CHANGED
    # Exporters that leave the batch open, and yet store whole shapes, store them for a batch of 1.
    usual = is_bounded(stored[1:]) and (not stored or actual[0] in (1, stored[0]))
    return Staleness.FRESH if usual else Staleness.FILLED_IN


def disproves(actual: Shape | None, stored: Shape | None) -> bool:
    """Whether a rule's result shows that the file's shapes are left over, as after its inputs were edited."""
    if actual is None or stored is None or actual == stored or not is_exact(actual):
        return False
    return staleness(stored, actual) is Staleness.CHANGED and math.prod(stored) != math.prod(actual)


def with_dims(shape: Shape | None, named: Mapping[str, int]) -> Shape | None:
    return shape and tuple(named.get(dim.name or "", dim) if isinstance(dim, Open) else dim for dim in shape)


def completed(ruled: Shape | None, stored: Shape | None, stale: Staleness, named: Mapping[str, int]) -> Shape | None:
    """What a rule found, with the gaps filled from the stored shape if that still holds."""
    if stored is None or stale is Staleness.CHANGED or (stale and is_exact(stored)):
        return ruled
    stored = with_dims(stored, named) or ()
    if ruled is None:
        return stored if is_bounded(stored) or not stale else None
    if len(stored) != len(ruled):
        return ruled
    return tuple(other if isinstance(dim, Open) else dim for dim, other in zip(ruled, stored))


def allows(ruled: Shape, given: Shape) -> bool:
    fitting = (size <= dim if isinstance(dim, AtMost) else size == dim for dim, size in zip(ruled, given))
    return len(ruled) == len(given) and all(fitting)
