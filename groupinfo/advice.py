"""What would make an arena smaller. Each figure comes from planning the change, never from an estimate."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from groupinfo.graph import Model, Role
from groupinfo.planning import PlanOptions, plan_memory
from groupinfo.study import Progress, Study

CHEAP_STEPS = 300
"""Up to this many steps, planning a few times more goes unnoticed."""

_MOST = 3
_WORTH_TELLING = 0.01
_DEFAULT_ALIGN = PlanOptions().align


class Advice(Struct, frozen=True):
    action: str
    """The options to give or drop, or what to do with `tensor`."""
    condition: str
    """What has to be true for it, or why it helps."""
    total_bytes: int
    """What the model would need then."""
    saved_bytes: int
    tensor: str | None = None


def is_cheap(study: Study) -> bool:
    """Decided by size and never by the clock, so that the output does not depend on the machine."""
    return len(study.plan.steps) <= CHEAP_STEPS and study.tiled is None


def advise(study: Study, try_tiling: bool = False, progress: Progress | None = None) -> list[Advice]:
    """Up to three changes, the best first. None for a plan with unknown sizes, whose figures prove nothing."""
    plan = study.plan
    if not plan.complete:
        return []

    def advice(action: str, condition: str, total: int, tensor: str | None = None) -> Advice:
        return Advice(action, condition, total, plan.total_bytes - total, tensor)

    def total_with(changes: dict[str, Any]) -> int:
        options = replace(plan.options, **changes)
        if study.tiled:  # Other options call for other strips.
            return _tiled_total(study.tiled.untiled, options, study.budget, progress)
        return plan_memory(study.model, options, study.groups).total_bytes

    def meets_budget(advice: Advice) -> bool:
        return not study.fits and advice.total_bytes <= (study.budget or 0)

    levers = list(_levers(plan.options))
    found = [advice(action, condition, total_with(changes)) for action, condition, changes in levers]
    if not study.fits and len(levers) > 1 and not any(map(meets_budget, found)):
        total = total_with({key: value for _, _, changes in levers for key, value in changes.items()})
        if total < min(single.total_bytes for single in found):
            actions, conditions, _ = zip(*levers)
            found.append(advice(" ".join(actions), ", and ".join(conditions), total))
    if waiting := _largest_waiting(study):
        total = _arena_without(study, waiting) + plan.persistent_bytes
        found.append(advice("keep outside the arena", "as it waits across the peak", total, waiting))
    if try_tiling and study.can_tile:
        total = _tiled_total(study.model, plan.options, None, progress)
        found.append(advice("--tile", "by cutting operators into strips", total))
    worth = [one for one in found if one.saved_bytes > _WORTH_TELLING * plan.total_bytes or meets_budget(one)]
    return sorted(worth, key=lambda one: one.total_bytes)[:_MOST]


def _tiled_total(model: Model, options: PlanOptions, budget: int | None, progress: Progress | None) -> int:
    from groupinfo.tiling import tile

    return tile(model, options, budget, progress).plan.total_bytes


def _levers(options: PlanOptions) -> Iterator[tuple[str, str, dict[str, Any]]]:
    if options.target == "generic":
        yield "--target npu", "if kernels can write with strides", {"target": "npu"}
    if not options.overlap:
        yield "--overlap", "if kernels run front to back on one thread", {"overlap": True}
    if options.align > _DEFAULT_ALIGN:
        yield f"--align {_DEFAULT_ALIGN}", "if the hardware allows it", {"align": _DEFAULT_ALIGN}
    if options.keep_order:
        yield "without --keep-order", "if operators may run in another order", {"keep_order": False}
    if options.keep_inputs:
        yield "without --keep-inputs", "if the inputs may be overwritten", {"keep_inputs": False}


def _largest_waiting(study: Study) -> str | None:
    """The largest tensor that is needed before and after the peak, and not at it."""
    plan, tensors = study.plan, study.model.main.tensors
    if (peak := plan.peak_step) is None:
        return None
    op = plan.steps[peak].op
    later = {name for step in plan.steps[peak + 1 :] for name in step.op.reads}.union(study.model.main.outputs)
    waiting = later.difference(op.reads, op.writes)
    born = [name for name, place in plan.places.items() if name in waiting and place.first <= peak]
    return max(born, key=lambda name: tensors[name].footprint or 0, default=None)


def _arena_without(study: Study, name: str) -> int:
    main = study.model.main
    tensors = {**main.tensors, name: replace(main.tensors[name], role=Role.STATE)}
    model = replace(study.model, main=replace(main, tensors=tensors))
    return plan_memory(model, study.plan.options, study.groups).arena_bytes
