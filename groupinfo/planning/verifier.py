"""Replaying a plan to prove that no step damages bytes that are still needed.

On purpose this shares nothing with the planner. It reads the finished `Plan`, the graph and the facts about operators,
and works every overlap out again from first principles.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NoReturn

from groupinfo.errors import UnsafePlanError
from groupinfo.graph import Network, Role, Unknown
from groupinfo.graph.dtypes import BITS
from groupinfo.ops import OPERATORS, Node, Trait
from groupinfo.ops.rearranging import pad_pairs
from groupinfo.planning.plan import Buffer, Plan
from groupinfo.planning.targets import TARGETS

Range = tuple[int, int]


def verify(network: Network, plan: Plan) -> None:
    """Raise `UnsafePlanError` unless the plan is safe for its target and options."""
    _Replay(network, plan, is_body=False).run()


def _refuse(fault: str) -> NoReturn:
    raise UnsafePlanError(f"the plan failed its check, so it is withheld: {fault}. Please report this as a bug")


class _Claims:
    """For every byte, the last step that needs what it holds now, and for which tensor."""

    def __init__(self) -> None:
        self._starts, self._claims = [0], [(-1, "")]

    def latest(self, low: int, high: int) -> tuple[int, str]:
        return max(self._claims[bisect_right(self._starts, low) - 1 : bisect_left(self._starts, high)])

    def claim(self, low: int, high: int, until: int, name: str) -> None:
        starts, claims = self._starts, self._claims
        first, stop = bisect_right(starts, low) - 1, bisect_right(starts, high)
        runs = [(starts[first], claims[first])] if starts[first] < low else []
        for start, claim in zip(starts[first:stop], claims[first:stop]):
            claim = claim if claim[0] > until else (until, name)
            if start < high and (not runs or runs[-1][1] != claim):
                runs.append((max(start, low), claim))
        runs.append((high, claims[stop - 1]))
        starts[first:stop], claims[first:stop] = zip(*runs)


class _Replay:
    def __init__(self, network: Network, plan: Plan, is_body: bool) -> None:
        self._network, self._plan, self._is_body = network, plan, is_body
        self._target = TARGETS[plan.target]
        self._last = {name: index for index, step in enumerate(plan.steps) for name in step.op.reads}
        kept = (*network.outputs, *(network.inputs if plan.options.keep_inputs else ()))
        self._last |= dict.fromkeys(kept, len(plan.steps))
        self._claims = _Claims()
        self._strided: list[str] = []
        self._spans: dict[str, Range] = {}
        """From each tensor's first byte to its last; for an interleaved one that includes the gaps."""
        for name, tensor in network.tensors.items():
            if (place := plan.places.get(name)) and (size := tensor.footprint):
                reach = (size // place.stride[0] - 1) * place.stride[1] + place.stride[0] if place.stride else size
                if place.offset < 0 or place.offset % plan.options.align or place.offset + reach > plan.arena_bytes:
                    _refuse(f"{name} is misaligned or outside the arena")
                self._spans[name] = place.offset, place.offset + reach

    def run(self) -> None:
        self._check_order()
        self._check_places()
        rooms: dict[int, list[Buffer]] = {}
        for buffer in self._plan.buffers:
            if buffer.kind != "tensor":
                rooms.setdefault(buffer.first, []).append(buffer)
        for name in dict.fromkeys(self._network.inputs):
            if name in self._spans:
                self._check_free(f"the input {name}", name, self._spans[name], needed_at=0)
                self._claim(name, 0)
        for index, step in enumerate(self._plan.steps):
            node = Node(step.op, self._network.tensors)
            for name in step.op.writes:
                if name in self._spans:
                    self._write(index, node, name)
            self._check_rooms(index, node, rooms.get(index, ()))

    def _check_order(self) -> None:
        network, steps = self._network, self._plan.steps
        position = {step.op.name: index for index, step in enumerate(steps)}
        if len(position) != len(steps):
            _refuse("an operator runs twice")
        # When an operator is over: for one that is no step, when all that it waits for are.
        over: dict[str, int] = {}
        made: dict[str, int] = {}
        last_effect = -1
        for op in network.ops:
            waits = max([-1, *(made.get(name, -1) for name in op.reads), *(over.get(name, -1) for name in op.after)])
            at = position.get(op.name)
            if at is None and not all(network.tensors[name].constant for name in op.writes):
                _refuse(f"{op.name} never runs")
            if at is not None:
                if Trait.STATEFUL in OPERATORS[op.kind].traits or self._touches_state(op.reads):
                    waits, last_effect = max(waits, last_effect), at
                if at <= waits:
                    _refuse(f"{op.name} runs too early")
            over[op.name] = waits if at is None else at
            for name in op.writes:
                made[name] = over[op.name]

    def _touches_state(self, names: Sequence[str]) -> bool:
        return any(self._network.tensors[name].role is Role.STATE for name in names)

    def _check_places(self) -> None:
        borrowed = set(self._network.inputs if self._is_body else ())
        for op in self._network.ops if borrowed else ():
            if Trait.VIEW in OPERATORS[op.kind].traits and op.inputs[0] in borrowed:
                borrowed.update(op.writes)
        for name in self._last.keys() - self._plan.places.keys() - borrowed:
            tensor = self._network.tensors.get(name)
            if tensor is None or tensor.role is not Role.ACTIVATION:
                continue
            if tensor.footprint is None and self._plan.complete:
                _refuse(f"{name} has no size, yet the plan is called complete")
            if tensor.footprint and (tensor.data is None or tensor.footprint > 4096) and self._is_used(name):
                _refuse(f"{name} has no place")

    def _is_used(self, name: str) -> bool:
        return name not in self._network.inputs or name in self._network.read_inputs()

    def _claim(self, name: str, born: int) -> None:
        if self._plan.places[name].stride:
            self._strided = [other for other in self._strided if self._last.get(other, born) >= born] + [name]
        else:
            self._claims.claim(*self._spans[name], self._last.get(name, born), name)

    def _check_free(self, writer: str, name: str | None, written: Range, needed_at: int) -> None:
        until, owner = self._claims.latest(*written)
        if until >= needed_at:
            _refuse(f"{writer} overwrites {owner}")
        for other in self._strided:
            if self._last.get(other, -1) >= needed_at and self._meets(name, written, other):
                _refuse(f"{writer} overwrites {other}")

    def _meets(self, name: str | None, written: Range, other: str) -> bool:
        """Whether bytes that are written for `name` are also some of `other`."""
        low, high = self._spans[other]
        if written[0] >= high or low >= written[1]:
            return False
        own, theirs = name and self._plan.places[name].stride, self._plan.places[other].stride
        if own and theirs and own[1] == theirs[1]:
            column = (written[0] - low) % own[1]
            return column < theirs[0] or column + own[0] > own[1]
        return True

    def _write(self, index: int, node: Node, name: str) -> None:
        op = node.op
        rows, untouched = self._untouched(node, name)
        if rows > 1:
            self._write_rows(index, node, name, rows, untouched)
        else:
            changed = list(_without(self._spans[name], untouched))
            for written in changed:
                self._check_free(op.name, name, written, needed_at=index + 1)
            if any(self._claims.latest(*written)[0] == index for written in changed) or self._strided:
                self._check_own_step(node, name, changed)
        self._claim(name, index)

    def _check_own_step(self, node: Node, name: str, changed: Sequence[Range]) -> None:
        """Bytes that are needed until this very step: those of its operands, and of its other results."""
        op, ends = node.op, [high for _, high in changed]
        for other in dict.fromkeys((*op.reads, *op.writes)):
            if other == name or other not in self._spans:
                continue
            nearest = bisect_right(ends, self._spans[other][0])
            touched = nearest < len(changed) and self._meets(name, changed[nearest], other)
            if touched and (other in op.writes or not self._may_overwrite(node, name, other)):
                _refuse(f"{op.name} writes {name} over {other}, which it still needs")

    def _write_rows(self, index: int, node: Node, name: str, rows: int, untouched: Sequence[Range]) -> None:
        """A concat around members that are interleaved already: the copied columns must miss all that lives."""
        start, pitch = self._spans[name][0], self._pitch(name, rows)
        first_row = start, start + (node.tensors[name].nbytes or 0) // rows
        for low, high in _without(first_row, untouched):
            if self._claims.latest(low, high + (rows - 1) * pitch)[0] >= index:
                _refuse(f"{node.op.name} overwrites a tensor that is still needed")
            for other in self._strided:
                (begin, end), (width, step) = self._spans[other], self._plan.places[other].stride or (0, 0)
                if self._last.get(other, -1) < index or begin >= high + (rows - 1) * pitch or low >= end:
                    continue
                column = (low - begin) % pitch
                if step != pitch or column < width or column + high - low > pitch:
                    _refuse(f"{node.op.name} overwrites {other}")

    def _pitch(self, name: str, rows: int) -> int:
        stride = self._plan.places[name].stride
        return stride[1] if stride else (self._network.tensors[name].nbytes or 0) // rows

    def _untouched(self, node: Node, name: str) -> tuple[int, list[Range]]:
        """The bytes of a result that hold its value already. With interleaved members: the rows, and the first's bytes."""
        op, operator, places, result = node.op, OPERATORS[node.op.kind], self._plan.places, node.tensors[name]
        start = self._spans[name][0]
        if operator.joins and result.exact and not op.attrs.get("activation") and not op.attrs.get("requantizes"):
            rows = math.prod((result.shape or ())[: operator.joins(node)])
            found = []
            for member in (node.tensors[member] for member in op.inputs if member):
                width, place = (member.nbytes or 0) // rows, places.get(member.name)
                layout = (width, self._pitch(name, rows)) if rows > 1 else None
                same = member.quantization == result.quantization and (rows > 1 or not places[name].stride)
                if place and same and (place.offset, place.stride) == (start, layout):
                    found.append((start, start + width))
                start += width
            return (rows if found else 1), found
        source = op.inputs[0] if op.inputs else ""
        if source not in self._spans or places[source].stride != places[name].stride:
            return 1, []
        if Trait.VIEW in operator.traits and (name == op.outputs[0] or op.kind == "switch"):
            return 1, [self._spans[source]] if self._spans[source][0] == start else []
        if operator.cuts and self._spans[source][0] <= start < self._spans[source][1]:
            return 1, [self._spans[name]] if self._spans[source][0] + self._cut_offset(node, name) == start else []
        return 1, []

    def _cut_offset(self, node: Node, name: str) -> float:
        """Where a slice starts within its source; NaN unless its elements lie there in order and without gaps."""
        cuts, source = OPERATORS[node.op.kind].cuts, node.input()
        try:
            if self._boxes[0] is not node:
                self._boxes = node, cuts(node) if cuts else []
        except Unknown:
            return math.nan
        box, first, last = self._boxes[1][node.op.outputs.index(name)], 0, 0
        for dim, taken in zip(source.shape or (), box):
            first, last = first * dim + taken[0], last * dim + taken[-1]
        forward = all(len(taken) == 1 or taken.step > 0 for taken in box)
        dense = forward and last - first + 1 == math.prod(map(len, box))
        return first * BITS[source.dtype or ""] / 8 if dense else math.nan

    _boxes: tuple[Node | None, Sequence[Sequence[range]]] = None, ()

    def _may_overwrite(self, node: Node, name: str, operand: str) -> bool:
        op, operator, target = node.op, OPERATORS[node.op.kind], self._target
        result, old = node.tensors[name], node.tensors[operand]
        places = self._plan.places
        if name != op.outputs[0] or operand in op.params.values() or places[name].stride or places[operand].stride:
            return False
        elementwise = Trait.ELEMENTWISE in operator.traits and math.prod(old.shape or ()) == math.prod(
            result.shape or ()
        )
        once = op.inputs.count(operand) == 1
        first = once and op.inputs[0] == operand
        if self._spans[name] == self._spans[operand]:
            whole_rows = first and (Trait.ROW_WISE in operator.traits or Trait.UPDATES in operator.traits)
            return (elementwise or whole_rows) and target.in_place(node)
        if op.kind not in target.always_front_to_back and not (
            self._plan.options.overlap and target.front_to_back(node)
        ):
            return False
        (written, _), (read, _) = self._spans[name], self._spans[operand]
        rows = list(_row_needs(node, operand)) if elementwise or first or (once and operator.joins) else []
        return bool(rows) and all(written + end <= read + start for end, start in rows)

    def _check_rooms(self, index: int, node: Node, rooms: Sequence[Buffer]) -> None:
        op, plan = node.op, self._plan
        for room in rooms:
            span = room.offset, room.offset + room.size
            if span[1] > plan.arena_bytes:
                _refuse(f"the working room of {op.name} is outside the arena")
            if room.kind == "body" or not self._target.side_by_side:
                self._check_free(f"the working room of {op.name}", None, span, needed_at=index)
                self._claims.claim(*span, index, op.name)
        if sum(self._target.scratch(node)) > sum(room.size for room in rooms if room.kind == "scratch"):
            _refuse(f"{op.name} has too little scratch")
        for position, call in enumerate(op.calls):
            if call.body:
                body = plan.bodies[op.name, position]
                if body.arena_bytes > sum(room.size for room in rooms if room.kind == "body"):
                    _refuse(f"{op.name} has too little room for its body")
                _Replay(call.body, body, is_body=True).run()


def _without(whole: Range, holes: Sequence[Range]) -> Iterator[Range]:
    reach, end = whole
    for low, high in sorted(holes):
        if reach < min(low, end):
            yield reach, min(low, end)
        reach = max(reach, high)
    if reach < end:
        yield reach, end


def _row_needs(node: Node, operand: str) -> Iterator[Range]:
    """For rows of the result: the byte at which the row ends, and the first byte of the operand that is still to be read.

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
