"""Cutting the tensors of a cluster, which overlap, into rectangles of bytes and steps that do not."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from groupinfo.planning.packing import Rectangle
from groupinfo.planning.workload import Key, Room


class Piece(NamedTuple):
    low: int
    high: int
    first: int
    last: int
    key: Key


_low, _high = attrgetter("low"), attrgetter("high")


def disjoint(tensors: Sequence[Piece]) -> list[Piece]:
    """From tensors in order of birth. Each takes over the bytes that no older one needs for longer.

    A room only fills the gaps between the tensors in it.
    """
    if len(tensors) == 1:
        return list(tensors)
    done: list[Piece] = []
    front: list[Piece] = []  # The newest piece at each address, by address.
    for new in tensors:
        start, stop = bisect_right(front, new.low, key=_high), bisect_left(front, new.high, key=_low)
        replacement, reach, tail = [], new.low, []
        for old in front[start:stop]:
            if old.last > new.last or (old.last == new.last and isinstance(new.key, Room)):
                if reach < old.low:
                    replacement.append(Piece(reach, old.low, *new[2:]))
                replacement.append(old)
                reach = old.high
                continue
            if old.first < new.first:
                done.append(Piece(old.low, old.high, old.first, min(old.last, new.first - 1), old.key))
            if old.last >= new.first:
                if old.low < new.low:
                    replacement.append(Piece(old.low, new.low, new.first, old.last, old.key))
                if old.high > new.high:
                    tail.append(Piece(new.high, old.high, new.first, old.last, old.key))
        if reach < new.high:
            replacement.append(Piece(reach, *new[1:]))
        front[start:stop] = replacement + tail
    return done + front


def outline(pieces: Iterable[Piece | Rectangle]) -> list[Rectangle]:
    """The same area, with the pieces that follow each other at one address joined."""
    joined: list[Rectangle] = []
    for low, high, first, last in sorted(piece[:4] for piece in pieces):
        if joined and joined[-1][:2] == (low, high) and joined[-1][3] + 1 >= first:
            joined[-1] = (low, high, joined[-1][2], max(last, joined[-1][3]))
        else:
            joined.append((low, high, first, last))
    return joined
