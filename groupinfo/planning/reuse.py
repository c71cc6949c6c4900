"""Where a result may be written over an operand that is no longer needed: in place, or just ahead of the reading."""

import math
from collections.abc import Iterator

from msgspec import Struct

from groupinfo.graph import Tensor, Unknown
from groupinfo.graph.dims import AtMost
from groupinfo.graph.dtypes import BITS
from groupinfo.ops import OPERATORS, Node, Trait
from groupinfo.ops.rearranging import pad_pairs
from groupinfo.planning.workload import Workload, round_up

_OPERANDS = 64
"""Overlapping one of more operands than this saves little, and weighing them all is quadratic."""
_ROWS = 1 << 20
"""The verifier checks an overlap row by row, so taller images go without."""


class Reuse(Struct, frozen=True):
    operand: str
    result: str
    lead: int | None
    """None: the result lies exactly on the operand. Otherwise it may start this many bytes below it, or more."""
    saving: int


def find_reuse(workload: Workload) -> dict[int, list[Reuse]]:
    """By task. Whether the operand's bytes really are free by then depends on the order."""
    target, padded, found = workload.target, workload.padded, {}
    for index, task in enumerate(workload.tasks):
        node = task.node
        if not task.reads or not node.op.outputs or not padded.get(name := node.op.outputs[0]):
            continue
        result = node.tensors[name]
        asked = workload.options.overlap and target.front_to_back(node)
        overlaps = (asked or node.op.kind in target.always_front_to_back) and len(task.reads) <= _OPERANDS
        if not overlaps and not _may_work_in_place(node):
            continue
        options = []
        for position, operand in _sole_operands(node):
            if not padded.get(operand.name):
                continue
            if _fits_in_place(node, position, operand, result) and target.in_place(node):
                options.append(Reuse(operand.name, name, None, padded[name]))
            elif overlaps and operand.exact and result.exact and (lead := _lead(node, position, operand, result)):
                lead = round_up(lead, workload.options.align)
                if lead < padded[name]:
                    options.append(Reuse(operand.name, name, lead, min(padded[name] - lead, padded[operand.name])))
        if options:
            found[index] = options
    return found


def _may_work_in_place(node: Node) -> bool:
    traits = OPERATORS[node.op.kind].traits
    return Trait.ELEMENTWISE in traits or Trait.ROW_WISE in traits or Trait.UPDATES in traits


def _sole_operands(node: Node) -> Iterator[tuple[int, Tensor]]:
    """The operands that are read in one way only. An elementwise operator reads x * x in one way."""
    op = node.op
    elementwise = Trait.ELEMENTWISE in OPERATORS[op.kind].traits
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(op.inputs):
        positions.setdefault(name, []).append(position)
    for name, (position, *repeats) in positions.items():
        if name and name not in op.params.values() and (elementwise or not repeats):
            yield position, node.tensors[name]


def _fits_in_place(node: Node, position: int, operand: Tensor, result: Tensor) -> bool:
    if not _may_work_in_place(node) or operand.footprint != result.footprint:
        return False
    if Trait.ELEMENTWISE not in OPERATORS[node.op.kind].traits:
        return position == 0
    if operand.shape is None or result.shape is None or operand.items:
        return False
    if operand.exact and result.exact:
        return math.prod(operand.shape) == math.prod(result.shape)
    # Equal bounds prove nothing: at run time the operand could be the one that broadcasts.
    same = (a is b or (a == b and not isinstance(a, AtMost)) for a, b in zip(operand.shape, result.shape))
    return len(operand.shape) == len(result.shape) and all(same)


def _lead(node: Node, position: int, operand: Tensor, result: Tensor) -> int | None:
    """How far below its operand a kernel that runs front to back, a row at a time, must start its result."""
    try:
        return _row_lead(node, position, operand, result)
    except Unknown:  # The result's shape is stored or given, and how the kernel gets there is not known.
        return None


def _row_lead(node: Node, position: int, operand: Tensor, result: Tensor) -> int | None:
    operator = OPERATORS[node.op.kind]
    before, after = operand.shape or (), result.shape or ()
    if operand.items or result.items or min(BITS[operand.dtype or ""], BITS[result.dtype or ""]) < 8:
        return None
    sizes = operand.nbytes or 0, result.nbytes or 0
    if operator.joins:
        return _sweep(sizes, math.prod(after[: operator.joins(node)]))
    if Trait.ELEMENTWISE in operator.traits:
        return _sweep(sizes, math.prod(after[:-1])) if before == after else None
    if position > 0:
        return None
    if Trait.BY_ROWS in operator.traits:
        rows = math.prod(after[:-1])
        plain = not node.attr("transpose_a", False) and len(node.shape(1)) > 1 and rows == math.prod(before[:-1])
        return _sweep(sizes, rows) if plain else None
    if max(after[1:2], default=0) > _ROWS:
        return None
    if operator.window:
        window = operator.window(node)
        if window.channels_last:
            return _sweep(sizes, before[0], before[1], after[1], window.slides[0].stride, window.slides[0].before)
        return _sweep(sizes, before[0] * before[1]) if window.per_channel else None
    if node.op.kind == "pad" and node.attr("mode", "constant") == "constant" and node.known(*node.op.params):
        pairs = pad_pairs(node)
        if len(pairs) > 2 and pairs[0] == (0, 0) and min(map(min, pairs)) >= 0:
            return _sweep(sizes, before[0], before[1], after[1], 1, pairs[1][0])
    return None


def _sweep(
    sizes: tuple[int, int], images: int, rows_in: int = 1, rows_out: int = 1, stride: int = 1, top: int = 0
) -> int:
    """The lead when, in each image, output row r needs the input rows from r * stride - top on."""
    image_in, image_out = sizes[0] // images, sizes[1] // images
    row_in, row_out = image_in // rows_in, image_out // rows_out
    # The gap is linear in r between the rows where the window leaves the padding, so its maximum is at one of these.
    corners = {0, top // stride, top // stride + 1, rows_out - 1}
    within = max((r + 1) * row_out - min(max(0, r * stride - top), rows_in) * row_in for r in corners if r < rows_out)
    return within + (images - 1) * max(0, image_out - image_in)
