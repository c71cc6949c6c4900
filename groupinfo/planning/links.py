"""Where one tensor could lie inside another with no copy: views, slices, concats and side-by-side groups."""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from groupinfo.graph import Shape, Tensor, Unknown
from groupinfo.graph.dtypes import BITS
from groupinfo.groups import Group
from groupinfo.ops import OPERATORS, Node, Trait
from groupinfo.ops.registry import Box
from groupinfo.planning.workload import Key, Purpose, Room, Workload, round_up

_STRIDED_MEMBERS = 1024


class Part(Struct, frozen=True, eq=False):
    position: int
    """Among the operator's operands, or its results."""
    name: str
    offset: int


class Link(Struct, frozen=True, eq=False):
    kind: Literal["view", "cut", "join", "strided", "beside"]
    label: str
    """The name of the result, or of the group."""
    whole: Key | None
    """None for the graph's inputs, which are only neighbours."""
    parts: tuple[Part, ...]
    refusals: Mapping[int, str]
    """Why each operand that is not among the parts has to be copied."""
    rows: int = 1
    """For a strided link: the number of rows, of which `Part.offset` is within the first."""

    def only(self, parts: Container[Part]) -> Link:
        kept = tuple(part for part in self.parts if part in parts)
        return self if len(kept) == len(self.parts) else replace(self, parts=kept)


def find_links(workload: Workload, groups: Mapping[str, Group], inputs: Group | None) -> list[Link]:
    """In the order in which they should be tried. `groups` (by operator name) and `inputs` must lie side by side."""
    beside, others = list[Link](), list[Link]()
    if inputs and workload.inputs:
        beside.append(_neighbours(workload, inputs, None))
    for index, task in enumerate(workload.tasks):
        node = task.node
        operator = OPERATORS[node.op.kind]
        if node.op.name in groups and (room := Room(index, Purpose.SIDE_BY_SIDE)) in task.writes:
            beside.append(_neighbours(workload, groups[node.op.name], room))
        elif operator.joins:
            others += _join(workload, node)
        elif not task.reads or not task.writes:
            continue
        elif operator.views and (Trait.VIEW in operator.traits or not workload.target.interprets):
            others += _views(workload, node, operator.views(node))
        elif operator.cuts and node.op.inputs[0] in workload.sizes:
            others += _cut(workload, node)
    others = [link for link in others if link.whole not in workload.on_top]
    return beside + sorted(others, key=lambda link: _precedence(workload, link))


def _precedence(workload: Workload, link: Link) -> float:
    """A tensor can lie in only one place, so the largest whole chooses first. Strided links keep their order."""
    if link.kind == "view":
        return -math.inf
    return 0 if link.kind == "strided" or link.whole is None else -workload.sizes.get(link.whole, 0)


def side_by_side_bytes(group: Group, alignment: int) -> int:
    return sum(round_up(member.tensor.footprint or 0, alignment) for member in group.members)


def _neighbours(workload: Workload, group: Group, room: Room | None) -> Link:
    parts, refusals, offset = dict[str, Part](), {}, 0
    for member in group.members:
        if (name := member.tensor.name) not in workload.sizes:
            refusals[member.position] = _outside_arena(member.tensor)
        elif name in parts:
            refusals[member.position] = "it is in this group twice, and can lie in only one place"
        else:
            parts[name] = Part(member.position, name, offset)
        offset += round_up(member.tensor.footprint or 0, workload.options.align)
    return Link("beside", group.name, room, tuple(parts.values()), refusals)


def _outside_arena(tensor: Tensor) -> str:
    if tensor.footprint is None:
        return "its size is unknown"
    if tensor.constant:
        return "it is a constant"
    return "it follows from shapes alone" if tensor.data else "it lies outside this arena"


def _views(workload: Workload, node: Node, views: Mapping[int, int]) -> Iterator[Link]:
    op, sizes = node.op, workload.sizes
    for position, operand in views.items():
        result, source = op.outputs[position], op.inputs[operand]
        if result in sizes and sizes[result] == sizes.get(source):
            yield Link("view", result, source, (Part(position, result, 0),), {})


def _cut(workload: Workload, node: Node) -> Iterator[Link]:
    source, cuts = node.input(), OPERATORS[node.op.kind].cuts
    if not source.exact or source.items or not cuts or node.attr("copies", ()):
        return
    try:
        boxes = cuts(node)
    except Unknown:
        return
    parts = []
    for position, (name, box) in enumerate(zip(node.op.outputs, boxes)):
        start = _contiguous_start(source.shape or (), box)
        if start is None or not workload.sizes.get(name) or node.tensors[name].quantization != source.quantization:
            continue
        offset, odd_bits = divmod(start * BITS[source.dtype or ""], 8)
        if not odd_bits and offset % workload.options.align == 0:
            parts.append(Part(position, name, offset))
    if parts:
        yield Link("cut", parts[0].name, source.name, tuple(parts), {})


def _contiguous_start(shape: Shape, box: Box) -> int | None:
    """The index of a box's first element, if its elements follow each other in memory."""
    start, stride, partial = 0, 1, False
    for dim, taken in zip(reversed(shape), reversed(box)):
        if not taken or (len(taken) > 1 and (partial or taken.step != 1)):
            return None
        start += taken[0] * stride
        stride *= dim
        partial = partial or len(taken) < dim
    return start


def _join(workload: Workload, node: Node) -> Iterator[Link]:
    op, joins = node.op, OPERATORS[node.op.kind].joins
    if not op.writes or not joins:
        return
    result = node.output()
    members = [node.tensors[name] for name in op.inputs if name]
    refusal = _whole_refusal(workload, node, members)
    try:
        axis = 0 if refusal else joins(node)
    except Unknown:
        axis, refusal = 0, "the axis is only known at run time"
    rows = math.prod((result.shape or ())[:axis]) or 1
    if rows > 1 and not workload.target.strided:
        refusal = f"axis {axis} is not outermost"
    elif rows > 1 and len(members) > _STRIDED_MEMBERS:
        refusal = f"axis {axis} is not outermost, and more than {_STRIDED_MEMBERS} members would interleave"

    parts, refusals, offset, seen = [], {}, 0, set()
    for position, member in enumerate(members):
        if position in node.attr("copies", ()):
            refusals[position] = "it is a few rows kept from the strip before; in place they would split the free room"
        elif member.name in seen:
            refusals[position] = "it is in this concat twice, and can lie in only one place"
        elif (
            reason := _member_refusal(workload, member, result)
            or refusal
            or _misaligned(offset, workload.options.align)
        ):
            refusals[position] = reason
        else:
            parts.append(Part(position, member.name, offset))
        seen.add(member.name)
        offset += (member.nbytes or 0) // rows
    yield Link("strided" if rows > 1 else "join", result.name, result.name, tuple(parts), refusals, rows)


def _whole_refusal(workload: Workload, node: Node, members: Sequence[Tensor]) -> str | None:
    result = node.output()
    if result.name not in workload.sizes:
        return f"the result has no place: {_outside_arena(result)}"
    if not result.exact or not all(member.exact for member in members):
        return "the sizes, and so the offsets, are only known at run time"
    if node.op.attrs.get("activation"):
        return "the concat has a fused activation, which rewrites its members"
    if node.op.attrs.get("requantizes"):
        return "the concat rescales its members; give them the result's quantisation"
    if BITS[result.dtype or ""] < 8:
        return "its elements are smaller than a byte"
    return None


def _member_refusal(workload: Workload, member: Tensor, result: Tensor) -> str | None:
    if member.name not in workload.sizes:
        return _outside_arena(member)
    if member.name in workload.on_top:
        return "--keep-inputs has to keep it above the runtime's scratch buffers"
    if member.dtype != result.dtype or member.quantization != result.quantization:
        return "it is quantised differently from the result; give both one scale and zero point"
    return None


def _misaligned(offset: int, alignment: int) -> str | None:
    if offset % alignment == 0:
        return None
    return f"its offset of {offset:,} bytes is no multiple of the alignment, {alignment}; pad the members before it"
