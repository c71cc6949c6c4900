"""Walking through a plan's steps, with a claim on every byte that a later step needs."""

from bisect import bisect_right
from collections.abc import Sequence

from groupinfo.graph import Network
from groupinfo.ops import Node
from groupinfo.planning.plan import Buffer, Plan
from groupinfo.planning.targets import TARGETS
from groupinfo.planning.verifier.kernels import already_there, may_overwrite, members_in_place, row_pitch
from groupinfo.planning.verifier.ranges import Claims, Range, Spans, without
from groupinfo.planning.verifier.schedule import unsafe


class Replay:
    def __init__(self, network: Network, plan: Plan) -> None:
        self._network, self._plan = network, plan
        self._target = TARGETS[plan.target]
        self._last = {name: index for index, step in enumerate(plan.steps) for name in step.op.reads}
        kept = (*network.outputs, *(network.inputs if plan.options.keep_inputs else ()))
        self._last |= dict.fromkeys(kept, len(plan.steps))
        self._claims = Claims()
        self._strided = Spans()
        self._step = -1
        self._spans: dict[str, Range] = {}
        """From each tensor's first byte to its last; for an interleaved one that includes the gaps."""
        for name, tensor in network.tensors.items():
            if (place := plan.places.get(name)) and (size := tensor.footprint):
                reach = (size // place.stride[0] - 1) * place.stride[1] + place.stride[0] if place.stride else size
                if place.offset < 0 or place.offset % plan.options.align or place.offset + reach > plan.arena_bytes:
                    raise unsafe(f"{name} is misaligned or outside the arena")
                self._spans[name] = place.offset, place.offset + reach

    def run(self) -> None:
        rooms: dict[int, list[Buffer]] = {}
        for buffer in self._plan.buffers:
            if buffer.kind != "tensor":
                rooms.setdefault(buffer.first, []).append(buffer)
        for name in dict.fromkeys(self._network.inputs):
            if name in self._spans:
                self._check_free(f"the input {name}", name, self._spans[name], needed_at=-1)
                self._claim(name, -1)
        for index, step in enumerate(self._plan.steps):
            node = Node(step.op, self._network.tensors)
            self._step = index
            settled = already_there(node, self._plan.places)
            for name in filter(self._spans.__contains__, step.op.writes):
                if name not in settled:
                    self._check_write(index, node, name)
                self._claim(name, index)
            self._check_rooms(index, node, rooms.get(index, ()))

    def _claim(self, name: str, born: int) -> None:
        record = self._strided.add if self._plan.places[name].stride else self._claims.claim
        record(*self._spans[name], self._last.get(name, born), name)

    def _check_free(self, writer: str, name: str | None, written: Range, needed_at: int) -> None:
        until, owner = self._claims.latest(*written)
        if until >= needed_at:
            raise unsafe(f"{writer} overwrites {owner}")
        for other in self._strided.meeting(*written, self._step):
            if self._last.get(other, self._step) >= needed_at and self._meets(name, written, other):
                raise unsafe(f"{writer} overwrites {other}")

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

    def _check_write(self, index: int, node: Node, name: str) -> None:
        rows, untouched = members_in_place(node, self._plan.places) if name == node.op.outputs[0] else (1, [])
        if rows > 1:
            self._check_columns(index, node, name, rows, untouched)
            return
        changed = list(without(self._spans[name], untouched))
        for written in changed:
            self._check_free(node.op.name, name, written, needed_at=index + 1)
        if any(self._claims.latest(*span)[0] == index or self._strided.meeting(*span, index) for span in changed):
            self._check_own_step(node, name, changed)

    def _check_own_step(self, node: Node, name: str, changed: Sequence[Range]) -> None:
        """Bytes that are needed until this very step: those of its operands, and of its other results."""
        op, ends = node.op, [high for _, high in changed]
        for other in dict.fromkeys((*op.reads, *op.writes)):
            if other == name or other not in self._spans:
                continue
            nearest = bisect_right(ends, self._spans[other][0])
            touched = nearest < len(changed) and self._meets(name, changed[nearest], other)
            if touched and (other in op.writes or not may_overwrite(node, name, other, self._plan)):
                raise unsafe(f"{op.name} writes {name} over {other}, which it still needs")

    def _check_columns(self, index: int, node: Node, name: str, rows: int, untouched: Sequence[Range]) -> None:
        """A concat around members that are interleaved already: the copied columns must miss all that lives."""
        start, size = self._spans[name][0], node.tensors[name].nbytes or 0
        pitch = row_pitch(self._plan.places[name], size, rows)
        for low, high in without((start, start + size // rows), untouched):
            if self._claims.latest(low, high + (rows - 1) * pitch)[0] >= index:
                raise unsafe(f"{node.op.name} overwrites a tensor that is still needed")
            for other in self._strided.meeting(low, high + (rows - 1) * pitch, index):
                width, step = self._plan.places[other].stride or (0, 0)
                column = (low - self._spans[other][0]) % pitch
                if step != pitch or column < width or column + high - low > pitch:
                    raise unsafe(f"{node.op.name} overwrites {other}")

    def _check_rooms(self, index: int, node: Node, rooms: Sequence[Buffer]) -> None:
        op, plan = node.op, self._plan
        for room in rooms:
            span = room.offset, room.offset + room.size
            if span[1] > plan.arena_bytes:
                raise unsafe(f"the working room of {op.name} is outside the arena")
            self._check_free(f"the working room of {op.name}", None, span, needed_at=index)
            self._claims.claim(*span, index, op.name)
        if sum(self._target.scratch(node)) > sum(room.size for room in rooms if room.kind == "scratch"):
            raise unsafe(f"{op.name} has too little scratch")
        for body in (plan.bodies[op.name, position] for position, call in enumerate(op.calls) if call.body):
            if body.arena_bytes > sum(room.size for room in rooms if room.kind == "body"):
                raise unsafe(f"{op.name} has too little room for its body")
