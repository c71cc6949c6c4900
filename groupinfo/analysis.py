"""The library's front door: `analyze`, and the `Analysis` that it returns."""

from __future__ import annotations  # So that `inspect.signature` works, though pandas is imported late.

import base64
import io
import operator
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from groupinfo.advice import Advice, advise, is_cheap
from groupinfo.errors import UsageError
from groupinfo.exporters import export, format_of
from groupinfo.exporters.output import atomic_output
from groupinfo.exporters.receipt import exported
from groupinfo.graph import Model
from groupinfo.groups import find_groups
from groupinfo.loading import ModelLike, Shapes, Types, bindings_of, blaming, listed, sized
from groupinfo.planning import PlanOptions
from groupinfo.report import tables
from groupinfo.report.comparison import Comparison
from groupinfo.report.document import document
from groupinfo.report.explanation import explain
from groupinfo.report.memory import caveats
from groupinfo.report.screen import Screen
from groupinfo.report.summary import summary
from groupinfo.study import Progress, Study, Tiled
from groupinfo.units import parse_size

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from groupinfo.report.plots.view import StepRange

_SLOW_OPERATORS = 5_000
_NOTEBOOK_DPI = 100


def analyze(
    model: ModelLike,
    shapes: Shapes | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    dtypes: Types | None = None,
    outputs: str | Sequence[str] = (),
    signature: str | None = None,
    group_ops: str | Sequence[str] = (),
    target: str | None = None,
    overlap: bool = False,
    keep_order: bool = False,
    keep_inputs: bool = False,
    align: int = 16,
    budget: int | str | None = None,
    tile: bool = False,
    advice: bool | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Size every tensor of a model, find its groups and plan its arena.

    Args:
        model: a path, a `GraphDef` or ONNX `ModelProto`, or a graph from `groupinfo.load`.
        shapes: the shapes of inputs or other tensors, as in `{"x": (1, 224, 224, 3)}` or `{"x": "1x224x224x3"}`.
        dims: the values of named dimensions, as in `{"batch": 8}`.
        dtypes: numpy's types, or their names, where the file gives none.
        outputs: keep only what these tensors need.
        signature: the entry point of a SavedModel or a `.tflite`.
        group_ops: further operator types that form groups.
        target: `"generic"`, `"npu"` or `"tflm"`. The default is `"tflm"` for a `.tflite`, else `"generic"`.
        overlap: let an output overwrite the consumed part of its input. Right only for single-threaded kernels
            that run front to back.
        keep_order: run the operators in the file's order.
        keep_inputs: never overwrite the caller's inputs.
        align: the alignment of offsets, a power of two.
        budget: the memory that is available, in bytes or as in `"256KiB"`. See `Analysis.fits`.
        tile: first cut the operators around the peak of a `.tflite` into strips.
        advice: whether reports say what would shrink the arena. By default, where that is quick or the budget fails.
        progress: called with a stage, the work done and the work in all, during long jobs.

    Raises:
        GroupInfoError: the model cannot be read, or an argument does not fit it.
    """
    options = PlanOptions(target, bool(overlap), bool(keep_order), bool(keep_inputs), operator.index(align))
    budget = None if budget is None else parse_size(str(budget))
    inferred = sized(model, bindings_of(shapes, dims, dtypes, outputs), signature)
    if progress and len(inferred.main.ops) > _SLOW_OPERATORS:
        progress("planning", 0, 0)
    with blaming(inferred.path):
        if tile:
            study = _tiled(inferred, options, listed(group_ops), budget, progress)
        else:
            study = Study.of(inferred, options, listed(group_ops), budget)
    return Analysis(study, options, advice, progress)


def _tiled(
    model: Model, options: PlanOptions, group_ops: Sequence[str], budget: int | None, progress: Progress | None
) -> Study:
    from groupinfo.exporters.tflite import write_tflite
    from groupinfo.tiling import tile

    tiling = tile(model, options, budget, progress)
    growth = 0
    if tiling.stretches and model.path:
        write_tflite(tiling.model, tiling.plan, file := io.BytesIO())
        growth = file.tell() - model.path.stat().st_size
    tiled = Tiled(model, tiling.before, len(tiling.stretches), tiling.macs, tiling.extra_macs, growth, tiling.obstacle)
    groups = tuple(find_groups(tiling.model, group_ops))
    return Study(tiling.model, groups, tiling.plan, budget, tiled)


class Analysis:
    """A sized model with its groups and its plan. It prints as its summary; Jupyter adds the picture of its layout.

    In the DataFrames, sizes and offsets are nullable integers (`Int64`), and a missing one is unknown.
    """

    def __init__(
        self, study: Study, options: PlanOptions, advice: bool | None = None, progress: Progress | None = None
    ) -> None:
        self.study = study
        """The records behind the tables: `model`, `groups` and `plan`."""
        self._options, self._wants_advice, self._progress = options, advice, progress

    @property
    def arena_bytes(self) -> int:
        return self.study.plan.arena_bytes

    @property
    def total_bytes(self) -> int:
        """The arena and what persists between runs: the memory to provide."""
        return self.study.plan.total_bytes

    @property
    def complete(self) -> bool:
        """False if a size that the arena depends on is unknown. The totals are then lower limits."""
        return self.study.plan.complete

    @property
    def fits(self) -> bool:
        """Whether the budget is shown to hold. True without a budget."""
        return self.study.fits

    @cached_property
    def groups(self) -> pd.DataFrame:
        """One row for each group."""
        return tables.groups(self.study).frame()

    @cached_property
    def members(self) -> pd.DataFrame:
        """One row for each member of each group, with its member input and its verdict."""
        return tables.members(self.study).frame()

    @cached_property
    def tensors(self) -> pd.DataFrame:
        """One row for each tensor that is not constant, with its size, offset and lifetime."""
        return tables.tensors(self.study).frame()

    @cached_property
    def steps(self) -> pd.DataFrame:
        """One row for each step, in the planned order, with the bytes that are alive."""
        return tables.steps(self.study).frame()

    @cached_property
    def advice(self) -> list[Advice]:
        """Up to three changes that would shrink the arena, each planned in full. `advice=True` tries tiling too."""
        if self._progress and not is_cheap(self.study):
            self._progress("looking for savings", 0, 0)
        return advise(self.study, try_tiling=bool(self._wants_advice), progress=self._progress)

    def summary(self) -> Screen:
        """What the `analyze` command prints."""
        return summary(self.study, self._advice_if(is_cheap(self.study)))

    def caveats(self) -> Screen:
        """The summary's assumptions, unknown sizes, tiling and budget, for showing beside something else."""
        return caveats(self.study, None if self.fits else self._advice_if())

    def to_dict(self) -> dict[str, Any]:
        """What `analyze --json` prints."""
        return document(self.study, self._advice_if())

    def explain(self, name: str) -> Screen:
        """One tensor, group or operator: its size, lifetime, place and readers, and why it is or is not zero-copy."""
        with blaming(self.study.model.path):
            return explain(self.study, name)

    def diff(self, new: Analysis) -> Comparison:
        """Before, after and change from this analysis to `new`, for the totals and the groups."""
        if not isinstance(new, Analysis):
            raise UsageError("an analysis is compared with another: old.diff(groupinfo.analyze(new))")
        return Comparison(self.study, new.study)

    def plot(
        self, ax: Axes | None = None, *, kind: str = "layout", steps: StepRange | None = None, group: str | None = None
    ) -> Axes:
        """Draw a `"layout"`, `"groups"`, `"timeline"` or `"graph"` picture on `ax`, or on a new figure.

        `steps` (the first and the last) or the name of a `group` narrows the view.
        """
        from groupinfo.report import plots

        with blaming(self.study.model.path):
            return plots.draw(self.study, kind, ax, steps, group)

    def save_plot(
        self,
        path: str | PathLike[str],
        *,
        kind: str = "layout",
        steps: StepRange | None = None,
        group: str | None = None,
    ) -> None:
        """Write a picture as `.png`, `.svg` or `.pdf`, or the whole report as one offline `.html` page."""
        from groupinfo.report import html, plots

        format = format_of(Path(path), (*plots.FORMATS, "html"))
        if format == "html" and (kind, steps, group) != ("layout", None, None):
            raise UsageError("an .html report shows the whole model; a kind, steps or a group is for a picture")
        with blaming(self.study.model.path), atomic_output(Path(path), protected=self.study.model.path) as stream:
            if format == "html":
                stream.write(html.render(self.study).encode())
            else:
                plots.save(self.study, stream, format, kind, steps, group)

    def export(self, path: str | PathLike[str]) -> Screen:
        """Write a `.ms`, a `.tflite` with its plan inside, a C header `.h` or `.graphml`, and return a short report.

        The file appears whole or not at all. It is not written over the model, nor if the budget fails.
        """
        with blaming(self.study.model.path):
            report = export(self.study, Path(path), self._options, self._progress)
        return exported(self.study, Path(path), report)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_progress": None}  # A callback belongs to the process that gave it.

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        from groupinfo.report import plots

        plots.save(self.study, picture := io.BytesIO(), "png", dpi=_NOTEBOOK_DPI)
        source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
        return f'{self.summary()._repr_html_()}<img src="{source}" alt="The memory layout" style="max-width: 100%">'

    def _advice_if(self, cheap: bool = False) -> list[Advice] | None:
        """The advice, or None if it is not worth its time and nobody has asked."""
        wanted = (cheap or not self.fits) if self._wants_advice is None else self._wants_advice
        return self.advice if wanted else None
