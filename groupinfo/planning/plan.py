"""What the planner is asked, and what it answers."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Literal, NamedTuple

from msgspec import Struct

from groupinfo.errors import UsageError
from groupinfo.graph import Op
from groupinfo.graph.brief import Brief


class PlanOptions(Struct, frozen=True):
    target: str | None = None
    """None: the model's default."""
    overlap: bool = False
    keep_order: bool = False
    keep_inputs: bool = False
    align: int = 16
    effort: int = 400_000
    """How many pairs of buffers the placer may look at while it improves on first fit."""

    def __post_init__(self) -> None:
        if self.align < 1 or self.align & (self.align - 1):
            raise UsageError(f"the alignment must be a power of two, not {self.align}")


class Step(Struct, frozen=True):
    op: Op
    live_bytes: int


class Buffer(Struct, frozen=True):
    """A run of bytes from the step that writes it to the last that needs it, both included."""

    name: str
    """The tensor that is written there, or the operator that works there."""
    kind: Literal["tensor", "scratch", "body"]
    """`body`: the room in which a branch or a loop runs."""
    offset: int
    size: int
    first: int
    last: int


class Kinship(StrEnum):
    VIEW = "a view of"
    SLICE = "a slice of"
    MEMBER = "a member of"
    IN_PLACE = "written in place over"
    OVERLAP = "written just behind the reading of"
    ARGUMENT = "passed in as"


class Share(NamedTuple):
    """How a tensor comes to have bytes of another."""

    how: Kinship
    host: str


class Place(Struct, frozen=True):
    """Where and when a tensor lives. One inside a branch or a loop has the steps of that operator."""

    offset: int
    first: int
    last: int
    stride: tuple[int, int] | None = None
    """For a tensor that is interleaved with others: the bytes of one row, and from one row's start to the next."""
    shares: Share | None = None


class Verdict(Struct, frozen=True):
    """Whether a group's member is written straight to its place in the group, and if not, why."""

    zero_copy: bool
    reason: str | None = None


class Plan(Brief, frozen=True):
    options: PlanOptions
    target: str
    arena_bytes: int
    lower_bound_bytes: int
    """The most bytes alive at one step, for this order and these aliases."""
    persistent_bytes: int
    greedy_bytes: int
    no_reuse_bytes: int
    steps: tuple[Step, ...]
    buffers: tuple[Buffer, ...]
    places: Mapping[str, Place]
    """By tensor name, those inside branches and loops too."""
    verdicts: Mapping[str, Mapping[int, Verdict]]
    """By group name and `Member.position`."""
    copied_bytes: Mapping[str, int]
    """By group name: what its operator has to copy, graph inputs and constants included."""
    bodies: Mapping[tuple[str, int], Plan]
    """By operator name and call index. Their offsets count from the start of the operator's `body` buffer."""
    unknown: str | None = None
    """The first cause of a size that the arena depends on being unknown. The figures are then lower limits."""
    leaves_out: str = ""
    """What the target needs beyond these figures, for the user."""

    _unshown = ("steps", "buffers", "places", "verdicts", "copied_bytes", "bodies")

    @property
    def complete(self) -> bool:
        return self.unknown is None

    @property
    def total_bytes(self) -> int:
        """What the user must provide, and what a budget is held against."""
        return self.arena_bytes + self.persistent_bytes

    @property
    def peak_step(self) -> int | None:
        return max(range(len(self.steps)), key=lambda index: self.steps[index].live_bytes, default=None)
