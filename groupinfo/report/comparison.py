"""Two studies side by side: before, after and change."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from groupinfo.groups import Group
from groupinfo.report import memory, wording
from groupinfo.report.document import VERSION, Record, budget_record
from groupinfo.report.screen import Cell, Name, Screen
from groupinfo.report.tables import NUMBER, TEXT, WORD, Table
from groupinfo.report.terms import Terms, study_flags, terms
from groupinfo.study import Study

if TYPE_CHECKING:
    import pandas as pd

_ROWS = 16

_TOTALS: dict[str, Callable[[Study], int]] = {
    "total_bytes": lambda study: study.plan.total_bytes,
    "arena_bytes": lambda study: study.plan.arena_bytes,
    "persistent_bytes": lambda study: study.plan.persistent_bytes,
    "lower_bound_bytes": lambda study: study.plan.lower_bound_bytes,
    "greedy_bytes": lambda study: study.plan.greedy_bytes,
    "no_reuse_bytes": lambda study: study.plan.no_reuse_bytes,
    "copied_bytes": lambda study: study.copied_bytes,
    "weight_bytes": lambda study: study.weight_bytes,
    "steps": lambda study: len(study.plan.steps),
}
_KNOWN_WITHOUT_SIZES = ("weight_bytes", "steps")

# Ways to tell that two groups are the same, the surest first.
_LIKENESSES: dict[str, Callable[[Group], Hashable]] = {
    "name": lambda group: group.name,
    "similar name": lambda group: re.sub(r"(:0|_output_0)$|[\W_]", "", group.name.lower()),
    "sizes": lambda group: (group.kind, group.nbytes, *(member.tensor.nbytes for member in group.members)),
    "position": lambda group: (group.kind, group.shape_arithmetic, len(group.members)),
}

type _Pair = tuple[Group | None, Group | None, str | None]


class Comparison:
    """What `Analysis.diff` returns. It prints, and displays in Jupyter, as the `diff` command's screen."""

    def __init__(self, old: Study, new: Study) -> None:
        self._old, self._new = old, new
        self._totals = {key: self._total(key) for key in _TOTALS}
        self._groups = sorted(map(self._group, _pairs(old.groups, new.groups)), key=_weight, reverse=True)

    @property
    def totals(self) -> pd.DataFrame:
        """`before`, `after` and `change`, indexed by figure. A change is missing where a size is unknown."""
        records = [{"figure": key, **record} for key, record in self._totals.items()]
        columns = {"figure": WORD, "before": NUMBER, "after": NUMBER, "change": NUMBER}
        return Table(columns, records).frame().set_index("figure")

    @property
    def groups(self) -> pd.DataFrame:
        """Every group of either model, the largest change first."""
        columns = {"old_name": TEXT, "new_name": TEXT, "kind": WORD, "matched_by": WORD}
        numbers = ("before", "after", "change", "copied_before", "copied_after")
        return Table(columns | dict.fromkeys(numbers, NUMBER), self._groups).frame()

    def to_dict(self) -> Record:
        """What `diff --json` prints."""
        return {
            "version": VERSION,
            "old": _side(self._old),
            "new": _side(self._new),
            "totals": {key: dict(record) for key, record in self._totals.items()},
            "groups": [dict(record) for record in self._groups],
            "budget": budget_record(self._new),
        }

    def screen(self) -> Screen:
        screen = Screen()
        for label, study in (("Before", self._old), ("After", self._new)):
            flags = study_flags(study)
            screen.say(label, f"{wording.model_name(study.model)} ({study.model.format}, {flags})")
            for assumption in study.model.assumptions[:1]:
                screen.say("", f"assuming that {assumption}", "yellow")
            if study.plan.unknown:
                screen.say("", f"some sizes are unknown: {study.plan.unknown}", "yellow")
            memory.show_tiling(screen, study)
        screen.gap()
        screen.table("<>>>>", list(self._total_rows()), header=("", "before", "after", "change", ""))
        screen.gap()
        self._show_groups(screen)
        screen.gap()
        memory.show_budget(screen, self._new)
        return screen

    def __repr__(self) -> str:
        return self.screen().text()

    def _repr_html_(self) -> str:
        return self.screen()._repr_html_()

    def _total(self, key: str) -> Record:
        before, after = _TOTALS[key](self._old), _TOTALS[key](self._new)
        known = key in _KNOWN_WITHOUT_SIZES or (self._old.plan.complete and self._new.plan.complete)
        return {"before": before, "after": after, "change": after - before if known else None}

    def _group(self, pair: _Pair) -> Record:
        old, new, matched_by = pair
        before, after = old.nbytes if old else 0, new.nbytes if new else 0
        return {
            "old_name": old and old.name,
            "new_name": new and new.name,
            "kind": next(group.kind for group in (new, old) if group),
            "matched_by": matched_by,
            "before": before,
            "after": after,
            "change": None if before is None or after is None else after - before,
            "copied_before": self._old.plan.copied_bytes[old.name] if old else 0,
            "copied_after": self._new.plan.copied_bytes[new.name] if new else 0,
        }

    def _total_rows(self) -> Iterator[Sequence[Cell]]:
        alike = terms(self._old.plan) == terms(self._new.plan)
        arena, persistent, *_ = terms(self._new.plan) if alike else Terms(persistent="persistent")
        parts = {"total_bytes": "memory", "arena_bytes": f"  {arena}", "persistent_bytes": f"  {persistent}"}
        labels = parts if self._old.plan.persistent_bytes or self._new.plan.persistent_bytes else {"arena_bytes": arena}
        labels |= {
            "lower_bound_bytes": "lower bound",
            "greedy_bytes": "usual greedy planner",
            "no_reuse_bytes": "no reuse",
            "copied_bytes": "copied by groups",
            "weight_bytes": "weights",
        }
        for key, label in labels.items():
            record = self._totals[key]
            sizes = [
                ("" if study.plan.complete or key in _KNOWN_WITHOUT_SIZES else ">=") + wording.size(record[side])
                for side, study in (("before", self._old), ("after", self._new))
            ]
            share = (
                wording.percent(abs(record["change"]), record["before"])
                if record["change"] and record["before"]
                else ""
            )
            yield [label, *sizes, _change(record["change"]), share]
        steps = self._totals["steps"]
        yield [
            "steps",
            f"{steps['before']:,}",
            f"{steps['after']:,}",
            f"{steps['change']:+,}" if steps["change"] else "same",
            "",
        ]

    def _show_groups(self, screen: Screen) -> None:
        changed = [record for record in self._groups if _differs(record)]
        counts = {
            "changed": sum(bool(record["matched_by"]) for record in changed),
            "added": sum(record["old_name"] is None for record in changed),
            "removed": sum(record["new_name"] is None for record in changed),
            "the same": len(self._groups) - len(changed),
        }
        screen.say("Groups", ", ".join(f"{number:,} {how}" for how, number in counts.items() if number))
        if renamed := sum(record["matched_by"] in ("sizes", "position") for record in self._groups):
            screen.say("", f"{renamed:,} with new names were matched by their sizes or their position")
        rows: list[Sequence[Cell]] = [
            [
                Name(record["new_name"] or record["old_name"]),
                wording.size(record["before"]) if record["old_name"] else "-",
                wording.size(record["after"]) if record["new_name"] else "-",
                _change(record["change"]),
                _change(record["copied_after"] - record["copied_before"] if record["change"] is not None else None),
            ]
            for record in changed[:_ROWS]
        ]
        screen.table("<>>>>", rows, header=("", "before", "after", "change", "copying"))
        if len(changed) > _ROWS:
            screen.note(f"and {len(changed) - _ROWS:,} more: see --json")


def _pairs(old: Sequence[Group], new: Sequence[Group]) -> Iterator[_Pair]:
    """Each group with its counterpart, if it has one, and how the two were matched."""
    olds, news = ({group.name: group for group in groups} for groups in (old, new))
    for way, likeness in _LIKENESSES.items():
        alike: defaultdict[Hashable, tuple[list[Group], list[Group]]] = defaultdict(lambda: ([], []))
        for side, groups in enumerate((olds, news)):
            for group in groups.values():
                alike[likeness(group)][side].append(group)
        for befores, afters in alike.values():
            # Groups of equal sizes can stand in for each other. Of any others, one too many shifts all the rest.
            if len(befores) == len(afters) or way == "sizes":
                yield from ((olds.pop(a.name), news.pop(b.name), way) for a, b in zip(befores, afters))
    yield from ((group, None, None) for group in olds.values())
    yield from ((None, group, None) for group in news.values())


def _weight(record: Record) -> tuple[int, int]:
    return abs(record["change"] or 0), abs(record["copied_after"] - record["copied_before"])


def _differs(record: Record) -> bool:
    return not record["matched_by"] or record["change"] != 0 or record["copied_before"] != record["copied_after"]


def _side(study: Study) -> Record:
    return {
        "format": study.model.format,
        "target": study.plan.target,
        "complete": study.plan.complete,
        "note": study.plan.unknown,
        "assumptions": list(study.model.assumptions),
    }


def _change(difference: int | None) -> Cell:
    if not difference:
        return "unknown" if difference is None else "same"
    return Text(wording.change(difference), "red" if difference > 0 else "green")
