"""The offset that TFLite Micro is given for each tensor."""

from collections.abc import Iterator

from groupinfo.graph import Network, Role, Tensor
from groupinfo.ops import Node
from groupinfo.planning import tflite_micro
from groupinfo.planning.plan import Buffer, Plan

UNPLANNED = -1
"""Leaves a tensor to the runtime."""


def planned_offsets(main: Network, plan: Plan) -> dict[str, int]:
    """By tensor name, those inside branches and loops too."""
    return {name: place.offset for name, place in plan.places.items()} | dict(_passed_state(main, plan, 0))


def idle_offset(tensor: Tensor) -> int:
    """For a tensor that no step touches. Left to itself, the runtime would lay all of those end to end."""
    return 0 if tensor.role is Role.ACTIVATION else UNPLANNED


def _passed_state(network: Network, plan: Plan, base: int) -> Iterator[tuple[str, int]]:
    """The copies of state that lie in the scratch of a branch or a loop: all but the results that outlive it."""
    rooms: dict[tuple[str, str], list[Buffer]] = {}
    for buffer in plan.buffers:
        if buffer.kind != "tensor":
            rooms.setdefault((buffer.name, buffer.kind), []).append(buffer)
    read = network.needed()
    for op in (op for op in network.ops if op.calls):
        node = Node(op, network.tensors)
        groups = sorted(zip(tflite_micro.scratch(node), tflite_micro.passed_state(node)), key=lambda pair: -pair[0])
        for (_, group), room in zip(groups, sorted(rooms.get((op.name, "scratch"), ()), key=lambda room: -room.size)):
            yield from ((tensor.name, base + room.offset) for tensor in group if tensor.name not in read)
        start = base + sum(room.offset for room in rooms.get((op.name, "body"), ()))
        for position, call in enumerate(op.calls):
            if call.body:
                yield from _passed_state(call.body, plan.bodies[op.name, position], start)
