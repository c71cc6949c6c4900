"""First fit for packings in which so many rectangles are alive together that their pairs cannot be listed."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence

type Rectangle = tuple[int, int, int, int]
"""The bytes from `low` up to `high`, from the step `first` to the step `last` inclusive."""

_PASSES = 20_000
_PASSES_PER_BLOCK = 12
"""Free room can be so splintered that finding the lowest gap is quadratic. Past this allowance, blocks go on top."""


class Occupancy:
    """A segment tree over the steps. Each node keeps its taken bytes as one sorted list of starts and ends."""

    def __init__(self, steps: int) -> None:
        self._leaves = 1 << steps.bit_length()
        self._passes = _PASSES
        self._throughout: defaultdict[int, list[int]] = defaultdict(list)
        self._sometimes: defaultdict[int, list[int]] = defaultdict(list)

    def place(self, block: Sequence[Rectangle]) -> int:
        """Put a block at the lowest offset where it fits, and return that."""
        nodes = [self._nodes(first, last) for _, _, first, last in block]
        obstacles = [
            (low, high, edges)
            for (low, high, _, _), (inside, above) in zip(block, nodes)
            for edges in (*map(self._sometimes.get, inside), *map(self._throughout.get, above))
            if edges
        ]
        offset, settled = 0, False
        self._passes += _PASSES_PER_BLOCK
        while not settled:
            settled = True
            self._passes -= 1
            if self._passes < 0:
                offset = max([offset, *(edges[-1] - low for low, _, edges in obstacles)])
            for low, high, edges in obstacles:
                index = bisect_right(edges, offset + low)
                if index % 2 or (index < len(edges) and edges[index] < offset + high):
                    offset, settled = edges[index | 1] - low, False
        for (low, high, _, _), (inside, above) in zip(block, nodes):
            _take(map(self._throughout.__getitem__, inside), offset + low, offset + high)
            _take(map(self._sometimes.__getitem__, above.union(inside)), offset + low, offset + high)
        return offset

    def _nodes(self, first: int, last: int) -> tuple[list[int], set[int]]:
        """The fewest nodes that make up these steps, and the nodes over the first and the last."""
        left, right = first + self._leaves, last + self._leaves
        above = {leaf >> level for leaf in (left, right) for level in range(1, self._leaves.bit_length())}
        inside = []
        while left <= right:
            if left % 2:
                inside.append(left)
            if not right % 2:
                inside.append(right)
            left, right = (left + 1) // 2, (right - 1) // 2
        return inside, above


def _take(lists: Iterable[list[int]], low: int, high: int) -> None:
    for edges in lists:
        start, stop = bisect_left(edges, low), bisect_right(edges, high)
        # An odd index is inside a taken run, whose own start or end then stays in place of the new one.
        edges[start:stop] = (low, high)[start % 2 : 2 - stop % 2]
