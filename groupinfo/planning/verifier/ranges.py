"""Ranges of the arena's bytes, and who needs them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

Range = tuple[int, int]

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


def without(whole: Range, holes: Sequence[Range]) -> Iterator[Range]:
    reach, end = whole
    for low, high in sorted(holes):
        if reach < min(low, end):
            yield reach, min(low, end)
        reach = max(reach, high)
    if reach < end:
        yield reach, end
