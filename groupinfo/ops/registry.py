"""The operator vocabulary: one `Operator` for each kind, holding every fact about it."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any

from msgspec import Struct

from groupinfo.graph import Shape, Tensor, Unknown
from groupinfo.ops.node import Node
from groupinfo.ops.window import Window


class Trait(Enum):
    VIEW = "Its results are the bytes of its first operand, in the same order."
    ELEMENTWISE = "Each element of its first result comes from the same position of its operands, after broadcasting."
    ROW_WISE = "It takes the statistics of a row of its first operand before it writes that row."
    UPDATES = "Its first result is its first operand with some parts replaced."
    BY_ROWS = "Each row of its result comes from the same row of its first operand."
    MOVES = "It only moves elements, so its value rule holds for quantised data and for bounds."
    DECODES = "Its value rule knows how its operand is quantised."
    MONOTONE = "Its value rule turns upper bounds into upper bounds."
    SHAPE_ONLY = "It reads the shapes of its operands and not their elements."
    STATEFUL = (
        "Its result is not a function of its operands: it is never constant, and such operators keep their order."
    )
    LOOPS = "It runs its functions many times, each with inputs of its own."
    JOINS_BRANCHES = "It runs when any one of its operands exists."


class Never(Enum):
    NEVER = "A result that is never computed, such as the side of a Switch that a constant condition rules out."


NEVER = Never.NEVER

type Result = Shape | Tensor | Unknown | Never
"""A shape; a tensor to take after (with its type, role and data); the cause of not knowing; or `NEVER`."""

type Rule = Callable[[Any], Result | Sequence[Result]]
"""From a `Node` to one result, or to a list of them. Results past the list's end keep the shapes stored for them."""

type Box = tuple[range, ...]
"""A part of a tensor: the indices taken along each axis."""


class Operator(Struct, frozen=True):
    kind: str
    rule: Rule
    traits: tuple[Trait, ...] = ()
    dtype: tuple[int | str, ...] = (0,)
    """For each result, the last entry repeating: a type, or the operand whose type it has. A declared type wins."""
    value: Callable[..., Any] | None = None
    """From the node and its operands' arrays (None for one left out) to an array, or a list of them."""
    varies: str | None = None
    """Why its result's size depends on the data, if it can."""
    window: Callable[[Node], Window] | None = None
    """How it slides over the spatial axes of its first operand."""
    views: Callable[[Node], Mapping[int, int]] | None = None
    """For each result that is an operand's bytes in the same order, that operand; both by position."""
    cuts: Callable[[Node], list[Box]] | None = None
    """The part of its first operand that each result is."""
    joins: Callable[[Node], int] | None = None
    """The axis of its result along which its operands lie end to end."""
    macs: Callable[[Node], int] | None = None
    """Its multiply-accumulates."""


OPERATORS: dict[str, Operator] = {}


def operator[R: Rule](kind: str, *traits: Trait, **facts: Any) -> Callable[[R], R]:
    """Register a shape rule. Its docstring lists the operands, then after a semicolon the attributes."""
    if Trait.VIEW in traits:
        facts.setdefault("views", lambda _: {0: 0})

    def register(rule: R) -> R:
        if kind in OPERATORS:
            raise ValueError(f"{kind} has a rule already")
        OPERATORS[kind] = Operator(kind, rule, traits, **facts)
        return rule

    return register
