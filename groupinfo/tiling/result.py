"""What tiling answers."""

from msgspec import Struct

from groupinfo.graph import Model
from groupinfo.graph.brief import Brief
from groupinfo.planning import Plan


class Stretch(Struct, frozen=True):
    """Consecutive operators that now run strip by strip."""

    ops: tuple[str, ...]
    """Their names in the untiled model."""
    strips: int


class Tiling(Brief, frozen=True):
    model: Model
    """The model as it was given, if there are no stretches."""
    plan: Plan
    before: Plan
    """The plan of the untiled model."""
    macs: int
    """The multiply-accumulates of the untiled model."""
    extra_macs: int = 0
    stretches: tuple[Stretch, ...] = ()
    obstacle: str | None = None
    """What keeps the arena from being smaller. None if a budget was given and is met."""

    _unshown = ("model",)
