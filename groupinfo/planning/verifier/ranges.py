"""Ranges of the arena's bytes, and who needs them."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator, Sequence

type Range = tuple[int, int]

NEVER = -2
"""Earlier than any step. The inputs are written at step -1."""


class Claims:
    """For every byte, the last step that needs what it holds now, and for which tensor."""

    def __init__(self) -> None:
        self._starts, self._claims = [0], [(NEVER, "")]

    def latest(self, low: int, high: int) -> tuple[int, str]:
        return max(self._claims[bisect_right(self._starts, low) - 1 : bisect_left(self._starts, high)])

    def claim(self, low: int, high: int, until: int, name: str) -> None:
        starts, claims = self._starts, self._claims
        first, stop = bisect_right(starts, low) - 1, bisect_right(starts, high)
        runs = [(starts[first], claims[first])] if starts[first] < low else []
        for start, claim in zip(starts[first:stop], claims[first:stop]):
            claim = claim if claim[0] > until else (until, name)
            if start < high and (not runs or runs[-1][1] != claim):
                runs.append((max(start, low), claim))
        runs.append((high, claims[stop - 1]))
        starts[first:stop], claims[first:stop] = zip(*runs)


class Spans:
    """Ranges that may overlap each other, found by address."""

    def __init__(self) -> None:
        self._spans: list[tuple[int, int, int, str]] = []
        self._longest = 0

    def add(self, low: int, high: int, until: int, name: str) -> None:
        insort(self._spans, (low, high, until, name))
        self._longest = max(self._longest, high - low)

    def meeting(self, low: int, high: int, step: int) -> list[str]:
        """Those that reach into a range and are needed at this step or later. No earlier step may be asked for next."""
        near = slice(bisect_left(self._spans, (low - self._longest,)), bisect_left(self._spans, (high,)))
        self._spans[near] = needed = [span for span in self._spans[near] if span[2] >= step]
        return [name for _, end, _, name in needed if end > low]


def without(whole: Range, holes: Sequence[Range]) -> Iterator[Range]:
    reach, end = whole
    for low, high in sorted(holes):
        if reach < min(low, end):
            yield reach, min(low, end)
        reach = max(reach, high)
    if reach < end:
        yield reach, end
