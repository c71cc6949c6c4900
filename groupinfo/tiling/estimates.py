"""What every possible strip of a stretch would cost, without planning it.

All arrays are square: entry [a, b] is for the strip from edge `a` to edge `b`. So [0, a] stands for all that has run
before it, and [b, -1] for all that is still to run.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from groupinfo.graph import Array, Tensor
from groupinfo.ops import Node
from groupinfo.planning.tflite_micro import TENSOR_BYTES, operator_bytes
from groupinfo.tiling.builder import stock
from groupinfo.tiling.rows import NO_ROWS, RowLayout, Rows
from groupinfo.tiling.strips import Strips, Turn

_SLICE_BYTES = operator_bytes(Node(stock("slice", "", (), ""), {})) + 5 * TENSOR_BYTES // 2
"""The operator, its result, and its two constants, of which others share some."""
_CONCAT_BYTES = operator_bytes(Node(stock("concat", "", (), ""), {})) + TENSOR_BYTES


class Estimate(NamedTuple):
    start: int
    peak: Array
    """The most bytes alive while a strip runs."""
    tail: Array
    macs: Array
    tail_once: int
    """What the stretch adds to the tail whatever its strips are, less the operators that they replace."""
    macs_once: float


class _Reader(NamedTuple):
    turn: int
    rows: Rows
    later: Rows
    """The hull of these rows and those of later readers."""


def estimates(strips: Strips, edges: Sequence[int], starts: Sequence[int]) -> Iterator[Estimate]:
    """For each of these first steps, from the last to the first."""
    begin, end = np.meshgrid(edges, edges, indexing="ij")
    strip = Rows(np.minimum(begin, end), np.maximum(begin, end)).only_if(~np.tri(len(edges), dtype=bool))
    tally = _Tally(strips, strip, 2 * (strips.end - min(starts)))
    for turn in strips.turns(min(starts), strip, lambda _, wanted: _before(wanted)):
        tally.add(turn)
        if turn.step in starts and any(turn.rule is rules[0] for rules in strips.survey.ways[turn.step]):
            yield tally.estimate(turn.step)


def _before(rows: Rows) -> Rows:
    return Rows(rows.lo[0, :, None], rows.hi[0, :, None]) if np.ndim(rows.lo) else rows


def _after(rows: Rows) -> Rows:
    return Rows(rows.lo[None, :, -1], rows.hi[None, :, -1]) if np.ndim(rows.lo) else rows


class _Tally:
    """The costs of the turns so far. They are numbered as they come, so turn 0 is the last to run."""

    def __init__(self, strips: Strips, strip: Rows, most_turns: int) -> None:
        self._strips, self._survey, self._impossible = strips, strips.survey, np.where(strip.some, 0, np.inf)
        self._turns: list[Turn] = []
        self._loads = np.zeros((most_turns, *strip.lo.shape), np.float32)
        self._throughout = np.zeros(strip.lo.shape)
        self._tail, self._macs = np.zeros(strip.lo.shape), np.zeros(strip.lo.shape)
        self._tail_once, self._macs_once = 0, 0.0
        self._copied = 0
        """The bytes of the results that are there twice while they are joined."""
        self._readers: dict[str, tuple[Tensor, list[_Reader]]] = {}
        """For each tensor that is read and not yet made."""
        self._whole: set[str] = set()
        """What is read other than by rows."""

    def add(self, turn: Turn) -> None:
        rule, now, costs = turn.rule, len(self._turns), self._survey.costs[turn.rule]
        self._turns.append(turn)
        self._macs += turn.made.height * costs.macs_per_row
        self._tail += turn.fresh.some * costs.tail
        if rule.op.outputs == self._survey.ops[turn.step].outputs:
            self._tail_once -= costs.tail
            self._macs_once -= costs.macs_per_row * RowLayout.of(rule.results[0]).height
        if costs.scratch_per_row:
            self._loads[now] += turn.made.height * costs.scratch_per_row
        for result in rule.results:
            self._add_result(turn, now, result)
        for operand, rows in zip(rule.operands, turn.needs):
            _, readers = self._readers.setdefault(operand.name, (operand, []))
            readers.append(_Reader(now, rows, readers[-1].later.hull(rows) if readers else rows))
        self._whole |= rule.whole

    def _add_result(self, turn: Turn, now: int, result: Tensor) -> None:
        """Its bytes from this turn on, and the slices and concats that `rewriting` will put around it."""
        made, wanted, fresh = turn.made.height, turn.wanted.height, turn.fresh.height
        row_bytes, written = RowLayout.of(result).row_bytes, np.maximum(made, wanted)
        self._loads[now] += written * row_bytes
        self._tail += (made > fresh) * _SLICE_BYTES
        if (halo := wanted - fresh).any():
            self._throughout += np.maximum(halo, halo[None, :, -1]) * row_bytes
            self._tail += (halo > 0) * (_SLICE_BYTES + _CONCAT_BYTES)
            self._loads[now] += ((made > fresh) & (halo > 0)) * made * row_bytes

        in_place = NO_ROWS
        if owned := turn.owned.get(result.name):
            lifted = (written > owned.height) * owned.height
            in_place = owned.only_if(lifted == 0)
            self._throughout += _before(owned).height * row_bytes
            self._loads[: now + 1] += lifted * row_bytes
            self._tail += (wanted > owned.height) * _SLICE_BYTES
            self._tail_once += _CONCAT_BYTES
            self._copied += 0 if self._strips.method.aligned else result.nbytes or 0

        _, readers = self._readers.pop(result.name, (result, []))
        self._hold(self._loads[:now], result, readers, in_place)
        for reader in readers:
            if reader.rows is not turn.wanted:
                self._tail += (reader.rows.some & reader.rows.differs(turn.wanted)) * _SLICE_BYTES

    def _hold(self, loads: Array, tensor: Tensor, readers: Sequence[_Reader], staying: Rows) -> None:
        """Count a tensor's rows until their last reader, and those that are `staying` throughout."""
        row_bytes, turns = RowLayout.of(tensor).row_bytes, [*(reader.turn for reader in readers), len(loads)]
        if staying is not NO_ROWS:
            loads[: turns[0]] += staying.height * row_bytes
        for reader, until in zip(readers, turns[1:]):
            loads[reader.turn : until] += reader.later.hull(staying).height * row_bytes
        last = self._turns[turns[0]] if readers else None
        if last and (costs := self._survey.costs[last.rule]).overwrites == tensor.name:
            rows, written = readers[0].rows, last.made.height * RowLayout.of(last.rule.results[0]).row_bytes
            saving = np.maximum(np.minimum(rows.height * row_bytes, written) - costs.lead, 0)
            loads[turns[0]] -= np.where(rows.within(*staying).some, 0, saving)

    def estimate(self, start: int) -> Estimate:
        """With the tensors that are read and not yet made as the inputs of the stretch."""
        loads, tail, bystanders = self._loads[: len(self._turns)].copy(), self._tail, self._survey.carried[start]
        for name, (tensor, readers) in self._readers.items():
            tail = tail + sum(reader.rows.some for reader in readers) * _SLICE_BYTES
            if (period := RowLayout.of(tensor).period(self._survey.align)) > 1:
                # The view starts at an aligned row, and the rows that are needed are copied out of it.
                for turn, rows, _ in readers:
                    loads[turn] += (rows.lo % period > 0) * rows.height * RowLayout.of(tensor).row_bytes
                readers = [reader._replace(later=reader.later.from_multiple(period)) for reader in readers]
            if not self._strips.outlives(name) and name not in self._whole:
                bystanders -= tensor.nbytes or 0
                self._hold(loads, tensor, readers, _after(readers[-1].later))
        joining = self._survey.carried[self._strips.end] + self._copied
        peak = np.maximum(loads.max(axis=0) + self._throughout + bystanders, joining) + self._impossible
        return Estimate(start, peak, tail.copy(), self._macs.copy(), self._tail_once, self._macs_once)
