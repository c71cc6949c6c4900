"""Saying, for each member of a group, whether it is copied and why."""

from collections.abc import Iterable, Mapping, Sequence

from groupinfo.groups import Group
from groupinfo.planning.draft import Draft
from groupinfo.planning.links import Link
from groupinfo.planning.plan import Verdict

_ZERO_COPY = Verdict(True)


def judge(
    draft: Draft, links: Sequence[Link], groups: Iterable[Group]
) -> tuple[dict[str, Mapping[int, Verdict]], dict[str, int]]:
    """The verdicts and the copied bytes, as in `Plan`."""
    link_of = {link.label: link for link in links if link.kind not in ("view", "cut")}
    parts = {(label, part.position): part for label, link in link_of.items() for part in link.parts}
    held = {part for _, part in draft.sharing.held}
    tensors = draft.workload.network.tensors

    def verdict(group: Group, position: int) -> Verdict:
        link, part = link_of.get(group.name), parts.get((group.name, position))
        if part in held or (link is None and group.op is None):
            return _ZERO_COPY
        if link is None:
            hint = "its size is unknown" if draft.workload.target.side_by_side else "side by side with --target npu"
            return Verdict(False, f"copied: the operator gathers it; {hint}")
        reason = draft.sharing.refused.get(part) if part else link.refusals.get(position)
        return Verdict(False, f"copied: {reason or 'writing it in place would make the arena larger'}")

    verdicts, copied = dict[str, Mapping[int, Verdict]](), {}
    for group in groups:
        verdicts[group.name] = {member.position: verdict(group, member.position) for member in group.members}
        operands = group.op.inputs if group.op and group.kind == "concat" else ()
        sizes = {position: tensors[name].nbytes for position, name in enumerate(operands) if name}
        sizes |= {member.position: member.tensor.nbytes for member in group.members}
        copied[group.name] = sum(size or 0 for at, size in sizes.items() if not verdict(group, at).zero_copy)
    return verdicts, copied
