"""What `export` says about the file that it wrote."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from groupinfo.report import memory
from groupinfo.report.screen import Screen
from groupinfo.report.wording import brief, precise_size
from groupinfo.study import Study
from groupinfo.units import format_size

if TYPE_CHECKING:
    from groupinfo.exporters.ms import MsReport


def written(path: Path) -> Screen:
    screen = Screen()
    screen.title(f"Wrote {path}, {format_size(path.stat().st_size)}")
    return screen


def exported(study: Study, path: Path, report: MsReport | None) -> Screen:
    screen = written(path)
    memory.show_assumptions(screen, study)
    if report:
        _show_pipeline(screen, report)
        if study.budget is not None:
            screen.say(
                "Budget", f"fits, with {precise_size(study.budget - report.after.arena_bytes)} to spare", "green"
            )
    else:
        memory.show_total(screen, study)
        memory.show_unknown(screen, study)
        screen.say("Left out", study.plan.leaves_out)
        memory.show_budget(screen, study)
    memory.show_tiling(screen, study)
    return screen


def _show_pipeline(screen: Screen, report: MsReport) -> None:
    sides = report.before, report.after
    rows = [[figure, *(f"{getattr(side, figure):,}" for side in sides)] for figure in ("nodes", "subgraphs", "groups")]
    rows.append(["arena", *(("" if side.complete else "at least ") + format_size(side.arena_bytes) for side in sides)])
    screen.table("<>>", rows, header=("", "before", "after"))
    if report.custom:
        types = ", ".join(
            f"{number:,} {brief(name)}" for name, number in Counter(n.type for n in report.custom).items()
        )
        screen.say("Custom", f"{types}: the runtime needs the vendor's kernel for these nodes", "yellow")
    for index, note in enumerate(report.notes):
        screen.say("" if index else "Note", note)
