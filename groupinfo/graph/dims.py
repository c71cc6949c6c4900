"""Dimensions that are exact (`int`), bounded (`AtMost`) or unknown (`Open`).

All three are integers, and arithmetic keeps track of which it is. So a shape rule is written once, for plain
integers, and what it computes from a bound is a bound. One object is one run-time value: `a is b` proves them equal.
"""

from collections.abc import Iterable

type Shape = tuple[int, ...]


class AtMost(int):
    """A dimension that depends on the data, and is no larger than this number."""

    __array_priority__ = 1  # Or a numpy integer on the left would turn the bound into a plain number.

    natural = True
    """Whether it is known not to be negative. A size is, but what is computed from one may not be."""
    _completes: tuple[int, int] | None = None
    """`(n, total)` if it is `total - n`. That keeps the size exact where a detector pads its survivors."""

    def __repr__(self) -> str:
        return f"<={int(self)}"

    def _bound(self, other: int, result: int) -> int:
        if isinstance(self, Open) or isinstance(other, Open):
            return Open()
        return _new_bound(result, self.natural and is_natural(other))

    def __add__(self, other: int) -> int:
        for a, b in ((self, other), (other, self)):
            if isinstance(a, AtMost) and a._completes and a._completes[0] is b:
                return a._completes[1]
        return self if is_exactly(other, 0) else self._bound(other, int(self) + int(other))

    def __sub__(self, other: int) -> int:
        return other.__rsub__(self) if isinstance(other, AtMost) else self + -other

    def __rsub__(self, total: int) -> int:
        if total is self:
            return 0
        total = total if isinstance(total, AtMost) else int(total)
        if not self.natural or isinstance(total, Open):
            return Open()
        rest = _new_bound(total, not isinstance(total, AtMost) and self <= total)
        rest._completes = self, total
        return rest

    def __mul__(self, other: int) -> int:
        if is_exactly(other, 1):
            return self
        if is_exactly(other, 0):
            return 0
        # Two bounds multiply as sizes do: neither stands for a negative number.
        reverses = other < 0 or (self < 0 and isinstance(other, AtMost))
        return Open() if reverses else self._bound(other, int(self) * int(other))

    def __floordiv__(self, other: int) -> int:
        if isinstance(other, AtMost) or other <= 0:
            return Open()
        return self if other == 1 else self._bound(other, int(self) // int(other))

    def _unbounded(self, other: int = 0) -> int:
        return Open()

    __radd__ = __add__
    __rmul__ = __mul__
    # An upper bound on the operand says nothing about these results.
    __rfloordiv__ = __mod__ = __rmod__ = __neg__ = __abs__ = _unbounded


class Open(AtMost):
    """A dimension with no known bound. In a model file it may have a name, such as `batch`."""

    natural = False
    name: str | None

    def __new__(cls, name: str | None = None) -> Open:
        dim = super().__new__(cls, 2**100)
        dim.name = name
        return dim

    def __getnewargs__(self) -> tuple[str | None]:  # type: ignore[override]
        return (self.name,)

    def __repr__(self) -> str:
        return self.name or "?"


def stored_shape(dims: Iterable[int]) -> Shape:
    """A shape as files store it, where a negative dimension is open."""
    return tuple(Open() if dim < 0 else int(dim) for dim in dims)


def is_exactly(dim: int, number: int) -> bool:
    return dim == number and not isinstance(dim, AtMost)


def is_natural(dim: int) -> bool:
    return dim.natural if isinstance(dim, AtMost) else dim >= 0


def is_exact(shape: Iterable[int]) -> bool:
    for dim in shape:  # noqa: SIM110 - three times as fast as all(), and every tensor passes through here
        if isinstance(dim, AtMost):
            return False
    return True


def is_bounded(shape: Iterable[int]) -> bool:
    return Open not in map(type, shape)


def at_most(dim: int) -> int:
    """A new run-time value between 0 and `dim`."""
    return Open() if isinstance(dim, Open) else AtMost(dim)


def _new_bound(limit: int, natural: bool) -> AtMost:
    if isinstance(limit, Open):
        return Open()
    bound = AtMost(limit)
    bound.natural = natural
    return bound


def smaller(a: int, b: int) -> int:
    low, high = sorted((a, b), key=lambda dim: (dim, not isinstance(dim, AtMost)))
    if a is b or not isinstance(high, AtMost):
        return low
    return _new_bound(low, is_natural(a) and is_natural(b))


def larger(a: int, b: int) -> int:
    if a is b or is_exact((a, b)):
        return max(a, b)
    for dim, other in ((a, b), (b, a)):
        if is_exactly(other, 0) and is_natural(dim):
            return dim
    return _new_bound(max(a, b), is_natural(a) or is_natural(b))


def either(a: int, b: int) -> int:
    """The dimension of a tensor that has one of these two, as after a branch."""
    if a is b or (a == b and is_exact((a, b))):
        return a
    return _new_bound(max(a, b), is_natural(a) and is_natural(b))


def ceil_div(dim: int, divisor: int) -> int:
    return (dim + (divisor - 1)) // divisor


def format_shape(shape: Shape | None) -> str:
    return "?" if shape is None else f"[{','.join(map(repr, shape))}]"
