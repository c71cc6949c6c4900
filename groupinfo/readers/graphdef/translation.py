"""How one of TensorFlow's operator types is described: its kind, operands, results and attributes."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from groupinfo import limits
from groupinfo.errors import ModelError
from groupinfo.graph import Shape
from groupinfo.graph.dtypes import BITS
from groupinfo.readers.graphdef.attributes import Attributes
from groupinfo.readers.tables import Attrs

_RESULT = re.compile(r"(\??)(\w+)(?::(\w+)(?:=(\w+))?)?(?:\*(\w*))?(?:\[(\d*)\])?")


class Port(NamedTuple):
    """One result of a node."""

    argument: str
    """The name of the output that it is part of, by which function bodies refer to it."""
    dtype: str | None = None
    shape: Shape | None = None
    auxiliary: bool = False


class Translation(NamedTuple):
    """A file does not carry TensorFlow's operator registry, so this also says what results a node has."""

    kind: str
    operands: str = "*"
    """A word for each input: a digit is that data operand and a name a parameter.

    `*` is any number of data operands, and `name*` of parameters. Several such lists have the same length.
    """
    results: str = "output"
    """A word for each output, `?name:type=default*count[]`, of which only the name is required.

    `?` marks a by-product that exists only if it is read. The type is a dtype or the attribute that holds one; left
    out, the kind decides. The count is an attribute; a bare `*` gives a result for each type in a list of types.
    `[]` or `[2]` is the fixed shape of a result that the kind has no rule for.
    """
    attrs: Attrs | Callable[[Attributes], Attrs] | None = None
    functions: tuple[str, ...] = ()
    """The attributes that name the functions it calls."""

    def attrs_of(self, attributes: Attributes) -> Attrs:
        return self.attrs(attributes) if callable(self.attrs) else dict(self.attrs or {})

    def ports(self, attributes: Attributes) -> Sequence[Port]:
        ports = []
        for auxiliary, name, source, default, count, length in _words(self.results):
            if not source or source in BITS or source in ("string", "variant"):
                dtypes = [source]
            elif count == "":
                dtypes = attributes.dtypes(source)
            else:
                dtypes = [attributes.dtype(source) or default]
            times = attributes.integer(count) if count else 1
            limits.check_limit(times, limits.RESULTS, f"the results of a {attributes.op_type}")
            shape = None if length is None else (int(length),) if length else ()
            ports += [Port(name, dtype, shape, bool(auxiliary)) for dtype in dtypes] * times
        return ports


def arranged(words: str, operands: tuple[str, ...], name: str, op_type: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """A node's inputs as data operands and parameters. `words` are a translation's `operands`."""
    if words == "*":
        return operands, {}
    if (positions := _positions(words, len(operands))) is None:
        least = sum("*" not in word for word in words.split())
        takes = f"{least} or more" if "*" in words else least
        raise ModelError(f"{name} ({op_type}) has {len(operands)} inputs, and takes {takes}")
    data, params = positions
    return tuple([operands[index] for index in data]), {key: operands[index] for key, index in params}


@lru_cache(256)
def _positions(words: str, count: int) -> tuple[list[int], list[tuple[str, int]]] | None:
    lists = words.count("*")
    single = len(words.split()) - lists
    length = (count - single) // lists if lists else 0
    if length < 0 or single + lists * length != count:
        return None
    given = iter(range(count))
    placed, rest, params = {}, [], []
    for word in words.split():
        if word == "*":
            rest = [next(given) for _ in range(length)]
        elif word.endswith("*"):
            params += [(f"{word[:-1]}_{index}", next(given)) for index in range(length)]
        elif word.isdigit():
            placed[word] = next(given)
        else:
            params.append((word, next(given)))
    return [*(placed[word] for word in sorted(placed)), *rest], params


@cache
def _words(results: str) -> list[tuple[Any, ...]]:
    return [match.groups() for match in _RESULT.finditer(results)]
