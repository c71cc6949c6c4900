"""What an operator's kernel does to memory: the bytes that it leaves alone, and those that it may overwrite."""

import math
import sys
from collections.abc import Iterator, Mapping

from groupinfo.graph import Shape, Unknown
from groupinfo.graph.dtypes import BITS
from groupinfo.ops import OPERATORS, Node, Trait
from groupinfo.ops.rearranging import pad_pairs
from groupinfo.ops.registry import Box
from groupinfo.planning.plan import Place, Plan
from groupinfo.planning.targets import TARGETS
from groupinfo.planning.verifier.ranges import Range


def already_there(node: Node, places: Mapping[str, Place]) -> set[str]:
    """The results that are views or slices, and lie just where their operand has those elements."""
    op, found = node.op, set()
    for position, (operand, distance) in _origins(node).items():
        result, source = places.get(op.outputs[position]), places.get(op.inputs[operand])
        if result and source and (result.offset, result.stride) == (source.offset + distance, source.stride):
            found.add(op.outputs[position])
    return found


def _origins(node: Node) -> dict[int, tuple[int, float]]:
    """For each result whose elements follow each other within an operand: that operand, and the bytes before them."""
    operator = OPERATORS[node.op.kind]
    if operator.views and node.op.reads and node.op.writes:
        return {result: (operand, 0) for result, operand in operator.views(node).items()}
    if not operator.cuts or not (source := node.input()).exact or source.items:
        return {}
    try:
        starts = [_dense_start(node.shape(), box) for box in operator.cuts(node)]
    except Unknown:
        return {}
    width = BITS[source.dtype or ""] / 8
    return {result: (0, start * width) for result, start in enumerate(starts) if start is not None}


def _dense_start(shape: Shape, box: Box) -> int | None:
    if not all(len(taken) == 1 or (taken and taken.step > 0) for taken in box):
        return None
    first = last = 0
    for dim, taken in zip(shape, box):
        first, last = first * dim + taken[0], last * dim + taken[-1]
    return first if last - first + 1 == math.prod(map(len, box)) else None


def members_in_place(node: Node, places: Mapping[str, Place]) -> tuple[int, list[Range]]:
    """For a concat: into how many rows its members interleave, and the bytes of the first that are there already."""
    op, joins, result = node.op, OPERATORS[node.op.kind].joins, node.output()
    if not joins or not result.exact or op.attrs.get("activation") or op.attrs.get("requantizes"):
        return 1, []
    try:
        rows, whole = math.prod((result.shape or ())[: joins(node)]), places[result.name]
    except Unknown:
        return 1, []
    start, found = whole.offset, []
    for member in (node.tensors[name] for name in op.inputs if name):
        width, place = (member.nbytes or 0) // rows, places.get(member.name)
        stride = (width, row_pitch(whole, result.nbytes or 0, rows)) if rows > 1 else None
        if place and member.quantization == result.quantization:
            if (place.offset, place.stride, member.nbytes) == (whole.offset, whole.stride, result.nbytes):
                return 1, [(0, sys.maxsize)]  # The only member with any bytes is the result, whatever its strides.
            if (place.offset, place.stride) == (start, stride) and (rows > 1 or not whole.stride):
                found.append((start, start + width))
        start += width
    return (rows if found else 1), found


def row_pitch(place: Place, size: int, rows: int) -> int:
    return place.stride[1] if place.stride else size // rows


def may_overwrite(node: Node, name: str, operand: str, plan: Plan) -> bool:
    """Whether the kernel is done with each byte of an operand before this result's bytes land on it."""
    op, operator, target = node.op, OPERATORS[node.op.kind], TARGETS[plan.target]
    new, old = node.tensors[name], node.tensors[operand]
    written, read = plan.places[name], plan.places[operand]
    if name != op.outputs[0] or operand in op.params.values() or written.stride != read.stride:
        return False
    elementwise = Trait.ELEMENTWISE in operator.traits and math.prod(old.shape or ()) == math.prod(new.shape or ())
    once = op.inputs.count(operand) == 1
    first = once and op.inputs[0] == operand
    if (written.offset, new.footprint) == (read.offset, old.footprint):
        whole_rows = first and (Trait.ROW_WISE in operator.traits or Trait.UPDATES in operator.traits)
        return (elementwise or whole_rows) and target.in_place(node)
    if written.stride:
        return False
    in_order = op.kind in target.always_front_to_back or (plan.options.overlap and target.front_to_back(node))
    rows = list(_row_needs(node, operand)) if in_order and (elementwise or first or (once and operator.joins)) else []
    return bool(rows) and all(written.offset + end <= read.offset + start for end, start in rows)


def _row_needs(node: Node, operand: str) -> Iterator[Range]:
    """For rows of the result: the byte at which each ends, and the operand's first byte that is still to be read.

    Rows that repeat in equal steps are only listed for the first and the last repeat.
    """
    operator, old, new = OPERATORS[node.op.kind], node.tensors[operand], node.output()
    before, after = old.shape or (), new.shape or ()
    firsts, height = [0], 1
    if operator.joins:
        repeats = math.prod(after[: operator.joins(node)])
    elif Trait.ELEMENTWISE in operator.traits or (
        Trait.BY_ROWS in operator.traits and not node.attr("transpose_a", False)
    ):
        repeats = math.prod(after[:-1])
    elif operator.window and (window := operator.window(node)).channels_last:
        slide, repeats, height = window.slides[0], after[0], before[1]
        firsts = [row * slide.stride - slide.before for row in range(after[1])]
    elif operator.window and window.per_channel:
        repeats = after[0] * after[1]
    elif node.op.kind == "pad" and node.attr("mode", "constant") == "constant" and before[0] == after[0]:
        repeats, height, top = after[0], before[1], pad_pairs(node)[1][0]
        firsts = [row - top for row in range(after[1])]
    else:
        return
    row_in, row_out = (old.nbytes or 0) // (repeats * height), (new.nbytes or 0) // (repeats * len(firsts))
    for repeat in {0, repeats - 1}:
        for row, first in enumerate(firsts):
            yield (repeat * len(firsts) + row + 1) * row_out, (repeat * height + min(max(first, 0), height)) * row_in
