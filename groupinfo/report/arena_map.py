"""A plan as shapes, with steps across and offsets up: what the layout plot and the HTML report both draw.

Step `s` covers x from `s` to `s + 1`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from groupinfo.groups import Group
from groupinfo.planning import TARGETS, Buffer, Kinship, Plan
from groupinfo.study import Study

type Point = tuple[int, int]
type Segment = tuple[Point, Point]
type BlockRole = Literal["tensor", "boundary", "band", "reserved", "scratch", "body", "members"]


class Block(NamedTuple):
    name: str
    role: BlockRole
    """For a tensor: `tensor`, `boundary` (the model's input or output), or, if its rows are interleaved with others',
    `band` over the room that is `reserved` for them all. For an operator: its `scratch`, `body` or `members`."""
    low: int
    high: int
    first: int
    last: int
    family: int | None = None
    """Shared by the zero-copy groups that lie inside one another."""
    copied: bool = False
    """A group copies it, or makes it by copying."""
    grows: bool = False
    """In its first step it is written over an operand, just behind the reading."""
    shrinks: bool = False
    """In its last step it is that operand."""

    @property
    def corners(self) -> tuple[Point, Point, Point, Point]:
        """Anticlockwise from the bottom left. A side leans where a kernel sweeps from low offsets to high."""
        left, right = self.first, self.last + 1
        return (left, self.low), (right - self.shrinks, self.low), (right, self.high), (left + self.grows, self.high)


class ArenaMap(Struct, frozen=True):
    blocks: list[Block]
    """One for each buffer, then the interleaved tensors, which are drawn over the room that they share."""
    outlines: list[list[Segment]]
    """By family."""


def map_arena(study: Study) -> ArenaMap:
    plan, network = study.plan, study.model.main
    groups = [group for group in study.groups if _moves_data(group, plan)]
    families, copied = _families(groups, plan), _copied(groups, plan)
    boundary = {*network.inputs, *network.outputs}
    rooms = {group.op.name: group.name for group in groups if group.op and group.kind != "concat"}

    def block(buffer: Buffer) -> Block:
        name, family = buffer.name, None
        role: BlockRole = buffer.kind
        if buffer.kind == "tensor":
            family = families.get(name)
            if plan.places[name].stride:
                role = "reserved"
            elif name in boundary:
                role = "boundary"
        elif buffer.kind == "scratch" and rooms.get(name) in families:
            role, family = "members", families[rooms[name]]
        hatched = name in copied and role in ("tensor", "boundary")
        return Block(name, role, buffer.offset, buffer.offset + buffer.size, buffer.first, buffer.last, family, hatched)

    blocks = _with_sweeps([block(buffer) for buffer in plan.buffers], plan)
    by_family: dict[int, list[Block]] = defaultdict(list)
    for each in blocks:
        if each.family is not None:
            by_family[each.family].append(each)
    for band in interleaved_bands(study):
        blocks.append(band._replace(family=families.get(band.name), copied=band.name in copied))
    outlines = [_outline(by_family[family]) for family in range(len(set(families.values())))]
    return ArenaMap(blocks, outlines)


def _moves_data(group: Group, plan: Plan) -> bool:
    if group.result is None:
        return TARGETS[plan.target].side_by_side and len(group.members) > 1
    return group.name in plan.places and not group.shape_arithmetic


def _holders(name: str, plan: Plan) -> Iterator[str]:
    """A tensor, and those that it is only a view of: any of them may give its name to the buffer."""
    yield name
    while (place := plan.places.get(name)) and place.shares and place.shares.how is Kinship.VIEW:
        name = place.shares.host
        yield name


def _in_the_same_rows(name: str, plan: Plan) -> list[str]:
    """The operands whose interleaved rows a tensor takes over, as a view or in place."""
    place = plan.places[name]
    operands = filter(plan.places.__contains__, plan.steps[place.first].op.reads) if place.stride else ()
    return [x for x in operands if (plan.places[x].offset, plan.places[x].stride) == (place.offset, place.stride)]


def _families(groups: Iterable[Group], plan: Plan) -> dict[str, int]:
    """The family of each tensor in a zero-copy group, numbered in order of first appearance."""
    parent: dict[str, str] = {}

    def root(name: str) -> str:
        while parent.setdefault(name, name) != name:
            parent[name] = parent[parent[name]]
            name = parent[name]
        return name

    for group in groups:
        for member in group.members:
            if plan.verdicts[group.name][member.position].zero_copy:
                for name in _holders(member.tensor.name, plan):
                    known = name in parent
                    parent[root(name)] = root(group.name)
                    if known:  # So is the rest of its chain of views.
                        break
    for name, place in plan.places.items():
        if place.stride and place.shares:
            parent[root(name)] = root(place.shares.host)
        for operand in _in_the_same_rows(name, plan):
            parent[root(operand)] = root(name)
    numbers: dict[str, int] = {}
    names = [buffer.name for buffer in plan.buffers if buffer.name in parent] + list(parent)
    return {name: numbers.setdefault(root(name), len(numbers)) for name in names}


def _copied(groups: Iterable[Group], plan: Plan) -> set[str]:
    names = set()
    for group in groups:
        if plan.copied_bytes[group.name]:
            verdicts = plan.verdicts[group.name]
            names |= {group.name, *(m.tensor.name for m in group.members if not verdicts[m.position].zero_copy)}
    return names


def _with_sweeps(blocks: list[Block], plan: Plan) -> list[Block]:
    """Marks the results and operands that use the same bytes in one step."""
    ending: dict[int, list[int]] = defaultdict(list)
    for index, block in enumerate(blocks):
        ending[block.last].append(index)
    for index, result in enumerate(blocks):
        if result.name in plan.places and plan.places[result.name].shares:
            for other in ending[result.first]:
                operand = blocks[other]
                if result.low < operand.low < result.high:
                    blocks[index], blocks[other] = blocks[index]._replace(grows=True), operand._replace(shrinks=True)
    return blocks


def interleaved_bands(study: Study) -> list[Block]:
    """Each interleaved tensor, as far up in the whole as its columns are along a row."""
    plan, tensors = study.plan, study.model.main.tensors
    bands = []
    starts: dict[str, int] = {}  # Of the tensor in whose rows each finally lies, which a later step writes.
    taken_over: dict[str, int] = {}  # The step from which its rows are drawn as another tensor's.
    for step in reversed(plan.steps):
        for name in step.op.writes:
            if not (place := plan.places.get(name)) or not place.stride:
                continue
            if place.shares and place.shares.how is Kinship.MEMBER:
                host = plan.places[place.shares.host]
                starts[name] = starts.get(place.shares.host, host.offset)
                taken_over[name] = host.first
            if name in starts:
                for operand in _in_the_same_rows(name, plan):
                    starts[operand], taken_over[operand] = starts[name], place.first
                last = place.last - (taken_over.get(name) == place.last)
                size = tensors[name].nbytes or 0
                low = starts[name] + (place.offset - starts[name]) * (size // place.stride[0])
                bands.append(Block(name, "band", low, low + size, place.first, last))
    return bands[::-1]


def _outline(blocks: Iterable[Block]) -> list[Segment]:
    """The edge of the area that disjoint blocks cover. Along one line, the sides that two blocks share cancel out."""
    across: dict[int, list[int]] = defaultdict(list)
    up: dict[int, list[int]] = defaultdict(list)
    segments = []
    for block in blocks:
        a, b, c, d = block.corners
        for start, end in ((a, b), (b, c), (c, d), (d, a)):
            if start[1] == end[1]:
                across[start[1]] += start[0], end[0]
            elif start[0] == end[0]:
                up[start[0]] += start[1], end[1]
            else:
                segments.append((start, end))
    segments += [((left, y), (right, y)) for y, ends in across.items() for left, right in _paired(ends)]
    return segments + [((x, low), (x, high)) for x, ends in up.items() for low, high in _paired(ends)]


def _paired(ends: list[int]) -> Iterator[tuple[int, int]]:
    ends = sorted(ends)
    return ((start, end) for start, end in zip(ends[::2], ends[1::2]) if start < end)
