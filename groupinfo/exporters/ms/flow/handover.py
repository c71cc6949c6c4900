"""Handing tensors from one subgraph to another in the one way that the runtime never gets wrong.

The runtime cuts a subgraph after each call, works out anew what enters and leaves each piece, and runs a piece once all
its inputs have come. It hangs or fails if a tensor crosses twice or goes unread, or if the order differs from that of
the nodes. So whatever crosses goes through a Reshape of its own, which has no place of its own in the plan.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from groupinfo.errors import ExportError
from groupinfo.exporters.ms.builder import source_name
from groupinfo.exporters.ms.placing import Subgraph
from groupinfo.graph import Call, Data, Network, Op, Role, Tensor


def copying(x: Tensor, result: str) -> Op:
    """A Reshape that keeps every dimension; or for the bytes that the runtime has no Reshape for, a Transpose."""
    count = len(x.shape or ())
    if x.dtype == "uint8" or (x.dtype == "int8" and not x.quantization):
        if not count:
            raise ExportError(f"MindSpore Lite cannot hand on {source_name(x.name)}, which is one {x.dtype}")
        return Op(result, "transpose", "Transpose", (x.name,), (result,), {"perm": tuple(range(count))})
    return Op(result, "reshape", "Reshape", (x.name,), (result,), {"shape": (0,) * count, "copy_zeros": True})


def _is_tail(op: Op) -> bool:
    return bool(op.attrs.get("tail"))


def _is_cut(network: Network) -> bool:
    return any(op.calls and not _is_tail(op) for op in network.ops)


def with_handovers(subgraphs: Sequence[Subgraph]) -> list[Subgraph]:
    main, *functions = subgraphs
    ops = [op for subgraph in subgraphs for op in subgraph.network.ops]
    returning = {call.function for op in ops if not _is_tail(op) for call in op.calls}
    doors = {f.network.name: _door(f.network) for f in functions if _is_cut(f.network) and f.network.name in returning}
    functions += map(Subgraph, doors.values())
    return [_Handovers(main, doors).for_main(), *(_Handovers(function, doors).for_function() for function in functions)]


def _door(function: Network) -> Network:
    """A subgraph that only hands over to another. A call cannot come back straight from one that gets cut."""
    name = f"{function.name}/door"
    inputs, outputs = (
        {f"{name}/{side}_{index}": function.tensors[inner] for index, inner in enumerate(names)}
        for side, names in (("input", function.inputs), ("output", function.outputs))
    )
    tensors = {
        outer: Tensor(outer, x.dtype, x.shape, quantization=x.quantization) for outer, x in (inputs | outputs).items()
    }
    call = Op(name, "call", "Call", (), tuple(outputs), {"tail": True}, calls=(Call(function.name, tuple(inputs)),))
    return Network(name, (call,), tensors, tuple(inputs), tuple(outputs))


class _Handovers:
    def __init__(self, subgraph: Subgraph, doors: Mapping[str, Network]) -> None:
        self._subgraph, self._network, self._doors = subgraph, subgraph.network, doors
        self._tensors, self._offsets = dict(subgraph.network.tensors), dict(subgraph.offsets)
        self._ops: list[Op] = []

    def for_main(self) -> Subgraph:
        """The first piece starts only if it reads one of the model's inputs."""
        network = self._network
        first_call = next((index for index, op in enumerate(network.ops) if op.calls), len(network.ops))
        first_piece = network.ops[: first_call + 1]
        if not any(name in network.inputs for op in first_piece for name in op.reads):
            self._sent(network.inputs[0])
        self._add_operators()
        return self._finished(network.inputs, network.outputs)

    def for_function(self) -> Subgraph:
        network = self._network
        inputs = network.inputs or (self._trigger(Role.ACTIVATION),)
        if _is_cut(network):
            inputs = tuple(map(self._received, inputs))
        self._add_operators()
        outputs = network.outputs if any(map(_is_tail, network.ops)) else tuple(map(self._sent, network.outputs))
        return self._finished(inputs, outputs)

    def _add_operators(self) -> None:
        ops = self._network.ops
        # The runtime takes the first node whose result goes unread for a subgraph's tail call.
        copied = self._network.readers() if any(map(_is_tail, ops)) else self._network.producers()
        for op in ops:
            if op.calls:
                selector = tuple(map(self._sent, op.inputs))
                calls = tuple(self._sending(call, op) for call in op.calls)
                position = len(self._ops)
                results = tuple(self._received(name) if name in copied else name for name in op.outputs)
                self._ops.insert(position, replace(op, inputs=selector, calls=calls, outputs=results))
            else:
                self._ops.append(op)

    def _sending(self, call: Call, op: Op) -> Call:
        door = None if _is_tail(op) else self._doors.get(call.function)
        function = door.name if door else call.function
        return Call(function, tuple(map(self._sent, call.arguments or [self._trigger(Role.CONSTANT)])))

    def _trigger(self, role: Role) -> str:
        """Only its arguments set a subgraph running, so one that needs none is given one."""
        name, data = f"{self._network.name}/trigger_{len(self._tensors)}", Data.of(np.zeros(1, np.float32))
        self._tensors[name] = Tensor(name, "float32", (1,), role, data if role is Role.CONSTANT else None)
        return name

    def _twin(self, name: str, role: str) -> str:
        twin = f"{name}/{role}_{len(self._tensors)}"
        self._tensors[twin] = replace(self._tensors[name], name=twin, role=Role.ACTIVATION, data=None)
        if name in self._offsets:
            self._offsets[twin] = self._offsets[name]
        return twin

    def _sent(self, name: str) -> str:
        twin = self._twin(name, "sent")
        self._ops.append(copying(self._tensors[name], twin))
        return twin

    def _received(self, name: str) -> str:
        twin = self._twin(name, "received")
        self._ops.append(replace(copying(self._tensors[twin], name), name=twin))
        return twin

    def _finished(self, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Subgraph:
        network = replace(self._network, ops=tuple(self._ops), tensors=self._tensors, inputs=inputs, outputs=outputs)
        return replace(self._subgraph, network=network, offsets=self._offsets)
