"""The contents of a tensor, decoded or computed only when somebody asks."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

ON_DISK = math.inf
"""The cost of data in another file, which analysis never opens."""

_CACHED_ELEMENTS = 4096


class Unknown(Exception):
    """A size or value cannot be known before the model runs. The argument is the cause, for the user."""


class Data:
    """A recipe for an array: `compute` applied to the arrays of `sources`."""

    __slots__ = ("_array", "_compute", "_sources", "cost", "exact")

    def __init__(
        self, compute: Callable[..., Array], cost: float, sources: Sequence["Data"] = (), exact: bool = True
    ) -> None:
        self._compute = compute
        self._sources = sources
        self._array: Array | None = None
        for source in sources:
            cost, exact = max(cost, source.cost), exact and source.exact
        self.cost: float = cost
        """The elements of the largest array that `array()` has to make."""
        self.exact: bool = exact
        """False if elements may be bounds, as in the shape of a data-dependent tensor. Those come as Python objects."""

    @classmethod
    def of(cls, value: ArrayLike) -> "Data":
        array = np.asarray(value)
        return cls(lambda: array, array.size)

    @classmethod
    def absent(cls, cause: str) -> "Data":
        """Data that the file does not hold, such as a variable's."""

        def refuse() -> NoReturn:
            raise Unknown(cause)

        return cls(refuse, ON_DISK)

    def array(self) -> Array:
        """Decode or compute the array, without recursion. It may be a read-only view of the file."""
        arrays: dict[Data, Array] = {}
        pending = [self]
        while pending:
            data = pending[-1]
            if data in arrays:
                pending.pop()
            elif data._array is not None:
                arrays[data] = data._array
            elif missing := [source for source in data._sources if source not in arrays]:
                pending += missing
            else:
                arrays[data] = array = data._compute(*(arrays[source] for source in data._sources))
                if array.size <= _CACHED_ELEMENTS:
                    data._array = array
        return arrays[self]
