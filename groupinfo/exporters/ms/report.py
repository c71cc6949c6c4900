"""What an export did, for the user."""

from msgspec import Struct

from groupinfo.study import Study


class Census(Struct, frozen=True):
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


class CustomNode(Struct, frozen=True):
    """A node that runs only where a kernel is registered under its type."""

    name: str
    type: str


class MsReport(Struct, frozen=True):
    before: Census
    after: Census
    custom: tuple[CustomNode, ...] = ()
    notes: tuple[str, ...] = ()
    """What else the user should know about the file, a sentence each."""
