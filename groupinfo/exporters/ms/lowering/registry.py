"""The rule for each kind that can be exported, with the attributes that it takes into account."""

from collections.abc import Callable
from typing import NamedTuple

from groupinfo.exporters.ms.rewriting import Rule


class Lowering(NamedTuple):
    rule: Rule
    heeds: frozenset[str]
    """An operator that sets any other attribute is refused: it might mean something that the rule does not do."""


LOWERINGS: dict[str, Lowering] = {}


def lowers[R: Rule](kinds: str, heeds: str = "") -> Callable[[R], R]:
    def register(rule: R) -> R:
        LOWERINGS.update(dict.fromkeys(kinds.split(), Lowering(rule, frozenset(heeds.split()))))
        return rule

    return register
