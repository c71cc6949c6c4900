"""Ranges of rows. Their ends may be arrays, so that the search works out every possible strip at once."""

import math
from typing import Any, NamedTuple

import numpy as np

from groupinfo.graph import Tensor

_FAR = 2**40


class Rows(NamedTuple):
    """From `lo` up to `hi`. An empty range is always `NO_ROWS`, which leaves any hull as it is."""

    lo: Any
    hi: Any

    @property
    def height(self) -> Any:
        return np.maximum(self.hi - self.lo, 0)

    @property
    def some(self) -> Any:
        return self.lo < self.hi

    def only_if(self, condition: Any) -> Rows:
        keep = condition & self.some
        return Rows(np.where(keep, self.lo, _FAR)[()], np.where(keep, self.hi, -_FAR)[()])

    def tidied(self) -> Rows:
        """With `NO_ROWS` for whatever has become empty."""
        return self.only_if(True)

    def differs(self, other: Rows) -> Any:
        return (self.lo != other.lo) | (self.hi != other.hi)

    def hull(self, other: Rows) -> Rows:
        return Rows(np.minimum(self.lo, other.lo), np.maximum(self.hi, other.hi))

    def within(self, lo: Any, hi: Any) -> Rows:
        return Rows(np.maximum(self.lo, lo), np.minimum(self.hi, hi)).tidied()

    def shifted(self, distance: int) -> Rows:
        return Rows(self.lo + distance, self.hi + distance).tidied()

    def from_multiple(self, period: int, origin: int = 0) -> Rows:
        """Extended to begin a whole number of periods after `origin`."""
        return Rows(self.lo - (self.lo - origin) % period, self.hi).tidied()

    def without(self, other: Rows) -> Rows:
        """What is left if `other` covers one end. A hole in the middle is not taken out."""
        lo = np.where((other.lo <= self.lo) & (self.lo < other.hi), other.hi, self.lo)
        hi = np.where((other.lo < self.hi) & (self.hi <= other.hi), other.lo, self.hi)
        return Rows(lo, hi).tidied()


NO_ROWS = Rows(_FAR, -_FAR)


class RowLayout(NamedTuple):
    """A tensor as rows: the slices along its outermost axis of more than one, which follow each other in memory."""

    axis: int
    height: int
    row_bytes: int

    @classmethod
    def of(cls, tensor: Tensor) -> RowLayout:
        shape = tensor.shape or (1,)
        axis = next((axis for axis, dim in enumerate(shape) if dim > 1), len(shape) - 1)
        return cls(axis, shape[axis], (tensor.nbytes or 0) // (shape[axis] or 1))

    def period(self, alignment: int) -> int:
        """Every how many rows one starts at an aligned offset."""
        return alignment // math.gcd(alignment, self.row_bytes)
