"""Which rows each operator of a stretch makes and reads for one strip: a walk from the last operator to the first."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from groupinfo.graph import Tensor
from groupinfo.tiling.rows import NO_ROWS, RowLayout, Rows
from groupinfo.tiling.rules import Padding, Rule
from groupinfo.tiling.survey import Survey


class Method(Struct, frozen=True):
    kept: frozenset[int] = frozenset()
    """The steps whose results hand the rows that two strips share on to the second, which would else compute them."""
    cropped: frozenset[int] = frozenset()
    """The steps whose convolutions pad for themselves, and waste some rows, so as to do without a PAD."""
    upwards: bool = False
    aligned: bool = True
    """Whether results are cut only at aligned offsets. Otherwise the concat that joins them has to copy."""


class Turn(NamedTuple):
    """One rule's part in one strip."""

    step: int
    rule: Rule
    owned: Mapping[str, Rows]
    """For each result that outlives the stretch, the rows that this strip adds to it."""
    wanted: Rows
    """The rows of its results that are owned or read."""
    fresh: Rows
    """Those that are not kept from the strip before."""
    made: Rows
    needs: Sequence[Rows]


class Strips:
    """The strips of the stretches that end before step `end`. Each lies between two rows of the last result."""

    def __init__(self, survey: Survey, end: int, method: Method) -> None:
        self.survey, self.end, self.method = survey, end, method
        self._last = survey.layout_after(end - 1)
        self._alignment = survey.align if method.aligned else 1

    def edges(self, most: int) -> list[int]:
        """Where strips may begin and end, in the order in which they run."""
        height, period = self._last.height, self._last.period(self._alignment)
        edges = sorted({part * height // most // period * period for part in range(most)} | {height})
        return edges[::-1] if self.method.upwards else edges

    def outlives(self, name: str) -> bool:
        return self.survey.last_step.get(name, 0) >= self.end

    def turns(self, start: int, strip: Rows, earlier: Callable[[Rule, Rows], Rows]) -> Iterator[Turn]:
        """Backwards to step `start`. Given the rows now wanted of a rule, `earlier` tells those of the strip before."""
        needed: dict[str, Rows] = {}
        for step in reversed(range(start, self.end)):
            for rule in reversed(self.survey.ways[step][-1 if step in self.method.cropped else 0]):
                owned = {x.name: self._share(x, strip) for x in rule.results if self.outlives(x.name)}
                read = [needed.pop(x.name) for x in rule.results if x.name in needed]
                fresh = wanted = reduce(Rows.hull, [*owned.values(), *read] or [NO_ROWS])
                if step in self.method.kept and not isinstance(rule, Padding):
                    fresh = wanted.without(earlier(rule, wanted))
                made, needs = rule.reach(fresh)
                for operand, rows in zip(rule.operands, needs):
                    needed[operand.name] = needed[operand.name].hull(rows) if operand.name in needed else rows
                yield Turn(step, rule, owned, wanted, fresh, made, needs)

    def _share(self, tensor: Tensor, strip: Rows) -> Rows:
        """The same part of a tensor as of the last result."""
        layout = RowLayout.of(tensor)
        period = layout.period(self._alignment)

        def edge(row: Any) -> Any:
            inner = row * layout.height // self._last.height // period * period
            return np.where(row == self._last.height, layout.height, inner)

        return Rows(edge(strip.lo), edge(strip.hi)).only_if(strip.some)
