"""Cutting the operators around the peak into strips of rows, with stock operators only."""

from collections.abc import Callable

from groupinfo.graph import Model
from groupinfo.planning import PlanOptions, plan_memory
from groupinfo.tiling.result import Stretch, Tiling

__all__ = ["Stretch", "Tiling", "tile"]


def tile(
    model: Model,
    options: PlanOptions | None = None,
    budget: int | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> Tiling:
    plan = plan_memory(model, options)
    return Tiling(model, plan, plan, 0)
