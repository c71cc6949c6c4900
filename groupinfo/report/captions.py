"""What a picture and the HTML report both say about a plan: a headline, small print, and levels across the arena."""

from collections.abc import Sequence
from typing import NamedTuple

from groupinfo.report import palette
from groupinfo.report.arena_map import Block
from groupinfo.report.terms import planned_size, study_flags, terms
from groupinfo.report.wording import count, percent
from groupinfo.study import Study
from groupinfo.units import format_size

# A level that is further above what is drawn than these ratios would flatten the picture, and is left out.
_NEAR_CONTENTS, _NEAR_ARENA = 1.25, 2.5


class Level(NamedTuple):
    bytes: int
    words: str
    colour: str
    dashes: tuple[int, ...] = ()


def headline(study: Study) -> str:
    return f"needs {planned_size(study.plan, study.plan.total_bytes)}"


def small_print(study: Study) -> list[str]:
    plan, budget, tiled = study.plan, study.budget, study.tiled
    facts = [study_flags(study), count(len(plan.steps), "step")]
    if tiled and tiled.stretches:
        extra = percent(tiled.extra_macs, tiled.macs)
        facts.append(f"{format_size(tiled.before.total_bytes)} before tiling, which costs {extra} more arithmetic")
    elif plan.greedy_bytes > plan.arena_bytes and plan.complete:
        facts.append(f"{format_size(plan.greedy_bytes + plan.persistent_bytes)} with a greedy planner")
    if budget is not None and plan.total_bytes > budget:
        excess = planned_size(plan, plan.total_bytes - budget)
        facts.append(f"{excess} over the budget of {format_size(budget)}")
    elif budget is not None:
        facts.append(f"{'fits' if study.fits else 'may not fit'} the budget of {format_size(budget)}")
    notes = [" · ".join(facts)]
    if plan.unknown:
        notes.append(f"Tensors of unknown size are left out: {plan.unknown}")
    if study.model.assumptions:
        notes.append(f"Assuming that {'; '.join(study.model.assumptions)}")
    return notes


def how_to_read(blocks: Sequence[Block]) -> list[str]:
    """Notes on the rarer shapes, where they occur."""
    notes = []
    if any(block.grows for block in blocks):
        notes.append("Slanted sides: a result overwrites its operand as that is read.")
    if any(block.role == "band" for block in blocks):
        notes.append("Members that are interleaved row by row are drawn as bands.")
    return notes


def levels(study: Study) -> list[Level]:
    """The most important first."""
    plan, (arena, persistent, *_) = study.plan, terms(study.plan)
    tight = plan.lower_bound_bytes == plan.arena_bytes
    words = f"{arena} {planned_size(plan, plan.arena_bytes)}"
    found = [Level(plan.arena_bytes, f"{words} = lower bound" if tight and plan.complete else words, palette.INK)]
    if plan.persistent_bytes:
        words = f"+ {persistent} {format_size(plan.persistent_bytes)} = {format_size(plan.total_bytes)}"
        found.append(Level(plan.total_bytes, words, palette.MUTED))
    if study.budget is not None:
        colour = palette.WITHIN if study.fits else palette.OVER
        found.insert(0, Level(study.budget, f"budget {format_size(study.budget)}", colour, (7, 2, 1, 2)))
    if not tight:
        words = f"lower bound {planned_size(plan, plan.lower_bound_bytes)}"
        found.append(Level(plan.lower_bound_bytes, words, palette.MUTED, (4, 2)))
    return found


def ceiling(study: Study, drawn: int) -> int:
    """The height of a picture whose contents reach `drawn`: up to the highest level that is not far above them."""
    arena = study.plan.arena_bytes
    reach = arena * _NEAR_ARENA if arena <= drawn * _NEAR_CONTENTS else drawn
    return max(1, drawn, *(level.bytes for level in levels(study) if level.bytes <= reach))
