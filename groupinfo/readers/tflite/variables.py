"""Hidden state: what each resource handle stands for, and the order in which the users of state must run."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from groupinfo.graph import Network, Op, Role, Tensor
from groupinfo.graph.dims import either, is_exact
from groupinfo.schemas.tflite import DECODE


def with_variables(networks: Sequence[Network]) -> list[Network]:
    """The subgraphs, with each handle shaped as its variable and with control edges between the users of state."""
    held: dict[str, Tensor] = {}
    for network in networks:
        for variable, value in _stored_values(network):
            known = held.setdefault(variable, value)
            if value.shape and known.shape and len(value.shape) == len(known.shape):
                held[variable] = replace(known, shape=tuple(map(either, known.shape, value.shape, strict=True)))
    return [_decoding_in_turn(_ordered(_with_handles(network, held))) for network in networks]


def _handles(network: Network) -> dict[str, str]:
    return {name: op.attrs["variable"] for op in network.ops if op.kind == "variable_handle" for name in op.writes}


def _stored_values(network: Network) -> Iterator[tuple[str, Tensor]]:
    handles = _handles(network)
    for op in network.ops:
        if op.kind in ("read_variable", "assign_variable") and op.inputs and op.inputs[0] in handles:
            for value in (network.tensors[name] for name in (*op.inputs[1:], *op.outputs) if name):
                if value.shape is not None and (op.kind == "read_variable" or is_exact(value.shape)):
                    yield handles[op.inputs[0]], value


def _with_handles(network: Network, held: dict[str, Tensor]) -> Network:
    tensors = dict(network.tensors)
    for name, variable in _handles(network).items():
        value = held.get(variable, Tensor(name))
        tensors[name] = replace(tensors[name], dtype=value.dtype, shape=value.shape, role=Role.STATE, pinned=True)
    return replace(network, tensors=tensors)


def _ordered(network: Network) -> Network:
    """Keep the users of each variable in the file's order. Whatever may reach any variable comes between all."""
    handles = _handles(network)
    state = {name for name, tensor in network.tensors.items() if tensor.role is Role.STATE}
    if not state:
        return network
    foreign = {name for name in state - handles.keys() if network.tensors[name].dtype == "resource"}
    last_users: dict[str, str] = {}
    fence: tuple[str, ...] = ()
    ops: list[Op] = []
    for op in network.ops:
        touched = () if op.kind == "variable_handle" else (*op.reads, *op.writes)
        variables = [handles.get(name, name) for name in touched if name in state]
        if op.calls or not foreign.isdisjoint(touched):
            op = replace(op, after=tuple(dict.fromkeys((*fence, *last_users.values()))))
            fence, last_users = (op.name,), {}
        elif variables:
            op = replace(op, after=(*fence, *(last_users[name] for name in variables if name in last_users)))
            last_users |= dict.fromkeys(variables, op.name)
        ops.append(op)
    return replace(network, ops=tuple(ops))


def _decoding_in_turn(network: Network) -> Network:
    """Weights may all be unpacked into one buffer outside the arena, so their readers run before the next unpacking."""
    decoded = {name for op in network.ops if op.type == DECODE for name in op.writes}
    if not decoded:
        return network
    ops, readers = [], list[str]()
    for op in network.ops:
        if op.type == DECODE or op.calls:
            op, readers = replace(op, after=(*op.after, *readers)), []
        if not decoded.isdisjoint(op.reads):
            readers.append(op.name)
        ops.append(op)
    return replace(network, ops=tuple(ops))
