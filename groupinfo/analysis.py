"""The library's front door: `analyze`, and the `Analysis` that it returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from groupinfo.inference import Bindings
from groupinfo.loading import ModelLike, blaming, listed, sized
from groupinfo.planning import PlanOptions
from groupinfo.report.document import document
from groupinfo.study import Study
from groupinfo.units import parse_size


def analyze(
    model: ModelLike,
    shapes: Mapping[str, Sequence[int]] | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    dtypes: Mapping[str, str] | None = None,
    outputs: str | Sequence[str] = (),
    signature: str | None = None,
    group_ops: str | Sequence[str] = (),
    target: str | None = None,
    overlap: bool = False,
    keep_order: bool = False,
    keep_inputs: bool = False,
    align: int = 16,
    budget: int | str | None = None,
) -> Analysis:
    options = PlanOptions(target, overlap, keep_order, keep_inputs, align)
    limit = parse_size(budget) if isinstance(budget, str) else budget
    inferred = sized(model, Bindings(shapes or {}, dims or {}, dtypes or {}, listed(outputs)), signature)
    with blaming(inferred.path):
        return Analysis(Study.of(inferred, options, listed(group_ops), limit))


class Analysis:
    def __init__(self, study: Study) -> None:
        self.study = study

    def to_dict(self) -> dict[str, Any]:
        return document(self.study)
