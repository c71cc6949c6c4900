"""Groups on a screen: their members, sizes and verdicts."""

from collections.abc import Sequence

from rich.text import Text

from groupinfo.groups import Group
from groupinfo.planning import Plan
from groupinfo.report.screen import Cell, Name, Screen
from groupinfo.report.wording import count, size, tensor_size

_KINDS = {"trans_layout_after_slice": "slice layout", "input": "graph inputs"}


def show_groups(screen: Screen, groups: Sequence[Group], plan: Plan, most_members: int) -> None:
    """One table, with each reason for a copy given once below it."""
    reasons: dict[str, int] = {}
    rows: list[Sequence[Cell]] = []
    for group in groups:
        rows.append([Name(group.name, style="bold"), size(group.nbytes, group.exact), "", kind_name(group.kind)])
        shown = group.members if len(group.members) <= most_members else group.members[: most_members - 1]
        for member in shown:
            verdict = plan.verdicts[group.name][member.position]
            if verdict.zero_copy:
                said = Text("zero-copy", "green")
            else:
                said = Text(f"copied ({reasons.setdefault(verdict.reason or '', len(reasons) + 1)})", "yellow")
            fed = tensor_size(member.input) if member.input else "-"
            rows.append([Name(member.tensor.name, indent=2), tensor_size(member.tensor), fed, said])
        if others := group.members[len(shown) :]:
            copied = sum(not plan.verdicts[group.name][member.position].zero_copy for member in others)
            rows.append(
                [f"  and {count(len(others), 'more member')}", "", "", f"{copied:,} copied" if copied else "zero-copy"]
            )
        if number := outsiders(group):
            sizes = [member.tensor.nbytes or 0 for member in group.members]
            rest = size((group.nbytes or 0) - sum(sizes)) if group.exact and group.kind == "concat" else ""
            rows.append(
                [f"  and {number:,} {'input or constant' if number == 1 else 'inputs or constants'}", rest, "", ""]
            )
    screen.table("<>><", rows, header=("group and members", "size", "member input", ""))
    for reason, number in reasons.items():
        screen.note(reason, f"({number})")


def copying(groups: Sequence[Group], plan: Plan) -> str:
    """How much the groups' operators copy. A copy of unknown size is not nothing."""
    copied = sum(plan.copied_bytes[group.name] for group in groups)
    if any(group.op and group.nbytes is None for group in groups):
        return f"at least {size(copied)} is copied" if copied else "how much is copied is unknown"
    return f"{size(copied)} is copied" if copied else "nothing is copied"


def outsiders(group: Group) -> int:
    """How many operands of the group's operator are no members: constants, and for a concat the graph's inputs."""
    return sum(map(bool, group.op.inputs)) - len(group.members) if group.op else 0


def kind_name(kind: str) -> str:
    return _KINDS.get(kind, kind)
