"""The contents of a tensor, decoded or computed only when somebody asks."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]

ON_DISK = math.inf
"""The cost of data in another file, which analysis never opens."""

_CACHED_ELEMENTS = 4096


class Unknown(Exception):
    """A size or value cannot be known before the model runs. The argument is the cause, for the user."""


class Data:
    """A recipe for an array: `compute` applied to the arrays of `sources`."""

    __slots__ = ("_array", "_compute", "_sources", "cost", "exact")

    def __init__(
        self, compute: Callable[..., Array], cost: float, sources: Sequence[Data] = (), exact: bool = True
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
    def of(cls, value: ArrayLike) -> Data:
        array = np.asarray(value)
        return cls(lambda: array, array.size)

    @classmethod
    def absent(cls, cause: str) -> Data:
        """Data that the file does not hold, such as a variable's."""
        return cls(partial(_refuse, cause), ON_DISK)

    def array(self) -> Array:
        """Decode or compute the array, without recursion. It may be a read-only view of the file."""
        if self._array is not None:
            return self._array
        recipes = self._recipes()
        readers = Counter(source for data in recipes for source in data._sources)
        arrays: dict[Data, Array] = {}
        try:
            for data in recipes:
                operands = [arrays[source] if source._array is None else source._array for source in data._sources]
                arrays[data] = array = data._compute(*operands)
                if array.size <= _CACHED_ELEMENTS:
                    data._array = array
                for source in data._sources:
                    readers[source] -= 1
                    if not readers[source]:
                        arrays.pop(source, None)
        except Unknown as unknown:
            # Remember it, or every link of a long chain would walk the whole chain again.
            self._compute, self._sources = partial(_refuse, str(unknown)), ()
            raise
        return arrays[self]

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        """A recipe refers to the open file. So a pickle holds the small values, which sizes may need, and no more."""
        compute: Callable[[], Array] = partial(_refuse, "a pickle holds no weights; load the model's file again")
        if self.cost <= _CACHED_ELEMENTS:
            try:
                compute = partial(np.asarray, self.array())
            except Unknown as unknown:
                compute = partial(_refuse, str(unknown))
        return Data, (compute, self.cost, (), self.exact)

    def _recipes(self) -> list[Data]:
        """What has yet to be computed for this array, sources first."""
        ordered, seen, path = [], {self}, [(self, iter(self._sources))]
        while path:
            data, sources = path[-1]
            source = next((other for other in sources if other._array is None and other not in seen), None)
            if source is None:
                ordered.append(data)
                path.pop()
            else:
                seen.add(source)
                path.append((source, iter(source._sources)))
        return ordered


def _refuse(cause: str) -> NoReturn:
    raise Unknown(cause)
