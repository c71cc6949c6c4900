"""Buffer groups: the tensors that a backend wants side by side."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from groupinfo.collector import collector_paused
from groupinfo.errors import not_found
from groupinfo.graph import Model, Network, Op, Tensor
from groupinfo.graph.names import free_name
from groupinfo.graph.records import total_bytes

INPUT_GROUP = "group_input"

_GROUP_KINDS = ("concat", "trans_layout_after_slice")


class Member(Struct, frozen=True):
    tensor: Tensor
    input: Tensor | None
    """The first operand of the member's producer that is not constant."""
    position: int
    """Its index among the operands of the group's operator, or among the graph's inputs."""


class Group(Struct, frozen=True):
    name: str
    kind: str
    """`concat`, `trans_layout_after_slice`, `custom` or `input`."""
    members: tuple[Member, ...]
    op: Op | None = None
    result: Tensor | None = None

    @property
    def nbytes(self) -> int | None:
        return self.result.nbytes if self.result else total_bytes(member.tensor for member in self.members)

    @property
    def exact(self) -> bool:
        return self.result.exact if self.result else all(member.tensor.exact for member in self.members)

    @property
    def shape_arithmetic(self) -> bool:
        """Whether the group only puts a shape together."""
        result = self.result
        return bool(result and result.data and result.dtype in ("int32", "int64") and len(result.shape or ()) <= 1)


@collector_paused()
def find_groups(model: Model, group_ops: Collection[str] = ()) -> list[Group]:
    """The groups of an inferred model, in the order of its operators, and then `group_input`."""
    networks = list(model.main.walk())
    if group_ops:
        types = {op.type for network in networks for op in network.ops}
        if missing := set(group_ops) - types:
            raise not_found("operator type in this model", min(missing), types)
    inputs = model.main.read_inputs()
    groups = [group for network in networks for group in _groups_in(network, set(inputs), group_ops)]
    members = tuple(Member(model.main.tensors[name], None, position) for position, name in enumerate(inputs))
    return [*groups, Group(free_name(INPUT_GROUP, {group.name for group in groups}), "input", members)]


def _groups_in(network: Network, graph_inputs: Collection[str], group_ops: Collection[str]) -> Iterator[Group]:
    tensors, producers = network.tensors, network.producers()

    def member_input(name: str) -> Tensor | None:
        for operand in producers[name].inputs if name in producers else ():
            if operand and not tensors[operand].constant:
                return tensors[operand]
        return None

    for op in network.ops:
        kind = op.kind if op.kind in _GROUP_KINDS else "custom" if op.type in group_ops else None
        if kind is None or not op.writes or (result := tensors[op.writes[0]]).constant:
            continue
        members = tuple(
            Member(tensors[name], member_input(name), position)
            for position, name in enumerate(op.inputs)
            if name and not tensors[name].constant and not (kind == "concat" and name in graph_inputs)
        )
        yield Group(result.name, kind, members, op, result)
