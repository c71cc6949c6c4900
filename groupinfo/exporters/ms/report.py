"""What an export did, for the user."""

from dataclasses import dataclass

from groupinfo.study import Study


@dataclass(frozen=True, slots=True)
class Census:
    """The size of a model on one side of the export."""

    nodes: int
    subgraphs: int
    """The main graph among them."""
    groups: int
    """Less `group_input`, and the concatenations that only put a shape together."""
    arena_bytes: int
    complete: bool
    """False if the arena depends on a size that is unknown, and so is at least `arena_bytes`."""

    @classmethod
    def of(cls, study: Study, nodes: int, subgraphs: int) -> Census:
        groups = sum(1 for group in study.groups if group.op and not group.shape_arithmetic)
        return cls(nodes, subgraphs, groups, study.plan.arena_bytes, study.plan.complete)


@dataclass(frozen=True, slots=True)
class CustomNode:
    """A node that runs only where a kernel is registered under its type."""

    name: str
    type: str


@dataclass(frozen=True, slots=True)
class MsReport:
    before: Census
    after: Census
    custom: tuple[CustomNode, ...] = ()
    notes: tuple[str, ...] = ()
    """What else the user should know about the file, a sentence each."""
