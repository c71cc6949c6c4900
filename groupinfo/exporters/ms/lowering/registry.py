"""The rule for each kind that can be exported, with the attributes that it takes into account."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from groupinfo.exporters.ms.rewriting import Rule

_R = TypeVar("_R", bound=Rule)


class Lowering(NamedTuple):
    rule: Rule
    heeds: frozenset[str]
    """An operator that sets any other attribute is refused: it might mean something that the rule does not do."""


LOWERINGS: dict[str, Lowering] = {}


def lowers(kinds: str, heeds: str = "") -> Callable[[_R], _R]:
    def register(rule: _R) -> _R:
        LOWERINGS.update(dict.fromkeys(kinds.split(), Lowering(rule, frozenset(heeds.split()))))
        return rule

    return register
