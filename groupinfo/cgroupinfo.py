"""A model's buffer groups as four plain tables."""

from collections.abc import Sequence

from groupinfo.groups import find_groups
from groupinfo.inference import Bindings
from groupinfo.loading import ModelLike, blaming, listed, sized
from groupinfo.report.tables import NUMBER, TEXT, WORD, Table


class CGroupInfo:
    """The groups of a graph from `groupinfo.load`, or of a model that needs no shapes. An unknown size is None.

    `group_ops` names further operator types that form groups.
    """

    group_size: dict[str, int | None]
    """The bytes of each group."""
    group_members: dict[str, list[str]]
    """The names of each group's members, in order."""
    group_members_size: dict[str, list[int | None]]
    """The bytes of each group's members, in the same order."""
    group_members_input_size: dict[str, int | None]
    """The bytes of each member input: the first operand of a member's producer that is not constant."""

    def __init__(self, graph: ModelLike, group_ops: str | Sequence[str] = ()) -> None:
        model = sized(graph, Bindings())
        with blaming(model.path):
            groups = self._groups = find_groups(model, listed(group_ops))
        self.group_size = {group.name: group.nbytes for group in groups}
        self.group_members = {group.name: [member.tensor.name for member in group.members] for group in groups}
        self.group_members_size = {group.name: [member.tensor.nbytes for member in group.members] for group in groups}
        inputs = (member.input for group in groups for member in group.members if member.input)
        self.group_members_input_size = {tensor.name: tensor.nbytes for tensor in inputs}

    def __repr__(self) -> str:
        return self._table().text().rstrip("\n")

    def _repr_html_(self) -> str:
        return self._table().html()

    def _table(self) -> Table:
        records = [
            {
                "group": group.name,
                "kind": group.kind,
                "group_bytes": group.nbytes,
                "member": member and member.tensor.name,
                "member_bytes": member and member.tensor.nbytes,
                "input": member and member.input and member.input.name,
                "input_bytes": member and member.input and member.input.nbytes,
            }
            for group in self._groups
            for member in group.members or (None,)
        ]
        columns = {"group": TEXT, "kind": WORD, "group_bytes": NUMBER, "member": TEXT, "member_bytes": NUMBER}
        return Table(columns | {"input": TEXT, "input_bytes": NUMBER}, records)
