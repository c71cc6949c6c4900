"""Saying, for each member of a group, whether it is copied and why."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from groupinfo.groups import Group
from groupinfo.planning.draft import Draft
from groupinfo.planning.links import Link, find_links
from groupinfo.planning.plan import Verdict
from groupinfo.planning.sharing import Sharing
from groupinfo.planning.workload import Workload

_ZERO_COPY = Verdict(True)


def judge(
    draft: Draft, links: Sequence[Link], groups: Iterable[Group]
) -> tuple[dict[str, Mapping[int, Verdict]], dict[str, int]]:
    """The verdicts and the copied bytes, as in `Plan`."""
    link_of = {link.label: link for link in links if link.kind not in ("view", "cut")}
    parts = {(label, part.position): part for label, link in link_of.items() for part in link.parts}
    held = {part for _, part in draft.sharing.held}
    tensors = draft.workload.network.tensors
    lacks_strides = not draft.workload.target.strided and any(link.rows > 1 for link in links)
    obstacles = _obstacles_with_strides(draft.workload) if lacks_strides else {}

    def verdict(group: Group, position: int) -> Verdict:
        link, part = link_of.get(group.name), parts.get((group.name, position))
        if part in held or (link is None and group.op is None):
            return _ZERO_COPY
        if link is None:
            hint = "its size is unknown" if draft.workload.target.side_by_side else "side by side with --target npu"
            return Verdict(False, f"copied: the operator gathers it; {hint}")
        reason = draft.sharing.refused.get(part) if part else link.refusals.get(position)
        if reason and lacks_strides and link.rows > 1:
            reason = _with_outlook(reason, obstacles.get((group.name, position)))
        return Verdict(False, f"copied: {reason or 'writing it in place would make the arena larger'}")

    verdicts, copied = dict[str, Mapping[int, Verdict]](), {}
    for group in groups:
        verdicts[group.name] = {member.position: verdict(group, member.position) for member in group.members}
        operands = group.op.inputs if group.op and group.kind == "concat" else ()
        sizes = {position: tensors[name].nbytes for position, name in enumerate(operands) if name}
        sizes |= {member.position: member.tensor.nbytes for member in group.members}
        copied[group.name] = sum(size or 0 for at, size in sizes.items() if not verdict(group, at).zero_copy)
    return verdicts, copied


def _obstacles_with_strides(workload: Workload) -> dict[tuple[str, int], str]:
    """By concat and position, why a member would be copied even by kernels that write with strides."""
    strided = replace(workload, target=replace(workload.target, strided=True))
    links = find_links(strided, {}, None)
    refused, obstacles = Sharing(strided, links).refused, dict[tuple[str, int], str]()
    for link in links:
        reasons = {**link.refusals, **{part.position: refused[part] for part in link.parts if part in refused}}
        obstacles |= {(link.label, position): reason for position, reason in reasons.items()}
    return obstacles


def _with_outlook(reason: str, obstacle: str | None) -> str:
    if obstacle is None:
        return f"{reason}; zero-copy with --target npu"
    return obstacle if obstacle.startswith(reason) else f"{reason}, and {obstacle}"
