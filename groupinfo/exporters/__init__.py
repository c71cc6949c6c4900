"""Writing a study as a file, in the format that its name asks for."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from groupinfo.errors import ExportError, UsageError
from groupinfo.exporters.output import atomic_output

if TYPE_CHECKING:
    from groupinfo.exporters.ms import MsReport
    from groupinfo.planning import PlanOptions
    from groupinfo.study import Progress, Study

FORMATS = ("ms", "tflite", "h", "graphml")


class OverBudgetError(ExportError):
    """The plan that would be written is not shown to fit the budget."""


def format_of(path: Path, formats: Sequence[str]) -> str:
    if (suffix := path.suffix.lower().removeprefix(".")) not in formats:
        *others, last = (f".{name}" for name in formats)
        raise UsageError(f"cannot tell the format of {path}: its name must end in {', '.join(others)} or {last}")
    return suffix


def export(study: Study, path: Path, options: PlanOptions, progress: Progress | None = None) -> MsReport | None:
    """Write the file whole or not at all. A `.ms` holds another graph, which is planned again with `options`."""
    format, report = format_of(path, FORMATS), None
    if format != "ms":
        _hold_to_budget(study.plan.total_bytes, study.plan.complete, study.budget, path)
    with atomic_output(path, protected=study.model.path) as stream:
        match format:
            case "ms":
                from groupinfo.exporters.ms import write_ms

                report = write_ms(study.model, options, stream, progress)
                _hold_to_budget(report.after.arena_bytes, report.after.complete, study.budget, path)
            case "tflite":
                from groupinfo.exporters.tflite import write_tflite

                write_tflite(study.model, study.plan, stream)
            case "h":
                from groupinfo.exporters.header import write_header

                write_header(study, stream, prefix=path.stem)
            case "graphml":
                from groupinfo.exporters.graphml import write_graphml

                write_graphml(study, stream)
    return report


def _hold_to_budget(needed: int, complete: bool, budget: int | None, path: Path) -> None:
    if budget is not None and (needed > budget or not complete):
        need = f"{needed:,} bytes" if complete else f"at least {needed:,} bytes, with some sizes unknown"
        raise OverBudgetError(f"{path} was not written: its plan needs {need}, and the budget is {budget:,}")
