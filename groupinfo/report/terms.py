"""How every report speaks of a plan: in its target's words, with its options, and as a lower limit if it is one."""

from typing import NamedTuple

from groupinfo.planning import Plan, PlanOptions
from groupinfo.study import Study
from groupinfo.units import format_size


class Terms(NamedTuple):
    """What a target's users call things."""

    arena: str = "arena"
    persistent: str = "state"
    greedy: str = "usual greedy planner"
    follower: str = ""
    """How to have the runtime follow a plan. `{flags}` are the options that the plan needs."""


_TERMS = {
    "tflm": Terms(
        "head",
        "estimated tail",
        "its own greedy planner",
        "TFLite Micro follows it after export{flags} -o FILE.tflite",
    )
}


def terms(plan: Plan) -> Terms:
    return _TERMS.get(plan.target, Terms())


def at_least(plan: Plan) -> str:
    return "" if plan.complete else "at least "


def planned_size(plan: Plan, nbytes: int) -> str:
    """A figure of this plan: `48.0 KiB` or `at least 48.0 KiB`."""
    return at_least(plan) + format_size(nbytes)


def plan_flags(plan: Plan) -> str:
    """The options that give this plan."""
    return f"--target {plan.target}{_further_flags(plan.options)}"


def study_flags(study: Study) -> str:
    return plan_flags(study.plan) + _tile_flag(study)


def how_to_follow(study: Study) -> str:
    """Empty for a target with no runtime of its own."""
    return terms(study.plan).follower.format(flags=_tile_flag(study) + _further_flags(study.plan.options))


def _tile_flag(study: Study) -> str:
    return " --tile" if study.tiled else ""


def _further_flags(options: PlanOptions) -> str:
    flags = {
        "--overlap": options.overlap,
        "--keep-order": options.keep_order,
        "--keep-inputs": options.keep_inputs,
        f"--align {options.align}": options.align != PlanOptions().align,
    }
    return "".join(f" {flag}" for flag, given in flags.items() if given)
