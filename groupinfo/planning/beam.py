"""A beam search for the order of a window of tasks, over sets of finished tasks. Each set is a bit mask."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

type Freed = Sequence[tuple[int, int]]
"""Pairs of a set of tasks, and the bytes that are gained once all of them have run."""


class WindowTask(Struct, frozen=True):
    needs: int
    made: int
    savings: Freed
    """The task may write over one of these."""
    releases: Freed


class _State(Struct):
    """Part of an order."""

    peak: int
    live: int
    done: int
    ready: int
    trail: tuple[int, ...]


class Beam:
    def __init__(self, tasks: Sequence[WindowTask], limit: int, moves: int) -> None:
        self._tasks = tasks
        self._limit = limit
        self.moves = moves
        """How many more tasks it may try. When none are left, it only finishes its best state."""
        self._followers: list[list[tuple[int, int]]] = [[] for _ in tasks]
        for position, task in enumerate(tasks):
            for earlier in _members(task.needs):
                self._followers[earlier].append((1 << position, task.needs))

    def search(self, live: int, floor: int, width: int) -> tuple[int, ...] | None:
        """The tasks' positions in an order that stays below the limit. Peaks up to `floor` count as equal."""
        ready = sum(1 << position for position, task in enumerate(self._tasks) if not task.needs)
        states = [_State(floor, live, 0, ready, ())]
        for _ in self._tasks:
            states = self._successors(states, width)
        return states[0].trail if states else None

    def _successors(self, states: Sequence[_State], width: int) -> list[_State]:
        """The lowest states one task further. Of equal ways to a set of tasks, the one nearest the given order wins."""
        ways: dict[int, tuple[int, int, int, tuple[int, ...], int, int]] = {}
        for state in states:
            for position, peak, live in self._choices(state):
                done = state.done | 1 << position
                way = peak, live, done, state.trail, position, state.ready
                if done not in ways or way < ways[done]:
                    ways[done] = way
        successors = []
        for peak, live, done, trail, position, ready in sorted(ways.values())[: width if self.moves > 0 else 1]:
            for follower, needs in self._followers[position]:
                if needs & done == needs:
                    ready |= follower
            successors.append(_State(peak, live, done, ready ^ 1 << position, (*trail, position)))
        return successors

    def _choices(self, state: _State) -> list[tuple[int, int, int]]:
        """The tasks worth running next, each with the peak and the live bytes after it."""
        peak, live, done = state.peak, state.live, state.done
        choices = []
        for position in _members(state.ready):
            self.moves -= 1
            task = self._tasks[position]
            waiting = ~(done | 1 << position)
            during = after = live + task.made
            for users, size in task.savings:
                if not users & waiting:
                    during = min(during, after - size)
            if during >= self._limit:
                continue
            for users, size in task.releases:
                if not users & waiting:
                    after -= size
            if during > peak:
                choices.append((position, during, after))
            elif after > live:
                choices.append((position, peak, after))
            else:
                return [(position, peak, after)]  # It costs nothing, so no order gains by putting it off.
        return choices


def _members(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
