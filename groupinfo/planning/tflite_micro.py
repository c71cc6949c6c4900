"""What TensorFlow Lite Micro needs beyond its tensors, and what its kernels tolerate.

The runtime fills its arena from both ends: the head holds the planned tensors and scratch buffers, and the tail holds
all that persists. While a model loads, the space between them is borrowed for bookkeeping.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from msgspec.structs import replace

from groupinfo.graph import Model, Network, Role, Tensor
from groupinfo.ops import Node
from groupinfo.planning.tflite_kernels import ALIGNMENT, UNMEASURED, aligned, kernel_of
from groupinfo.schemas.tflite import SubgraphOrigin, TensorOrigin

TENSOR_BYTES = 24
"""What every tensor of the file adds to the tail, a constant too."""

# The sizes of the runtime's records in the tail.
_ALLOCATORS = 464
_SUBGRAPH = 24
_OPERATOR = 64
_POINTER = 8
_VARIABLE = 40
_OPEN_TENSOR = 64
_QUANTIZATION = 24

# Those that it needs only while it loads a model.
_REQUEST = 16
_SPARE_REQUESTS = 12
_LIFETIME = 32
_PLACEMENT = 40


def scratch(node: Node) -> tuple[int, ...]:
    """The sizes of the scratch buffers that an operator's kernel asks for, in the order that it asks."""
    if node.op.calls:
        return tuple(max(map(_state_bytes, sharers)) for sharers in passed_state(node))
    return kernel_of(node).scratch(node)


def passed_state(node: Node) -> list[list[Tensor]]:
    """The copies of variables and their handles that a branch or a loop makes, grouped by who may share a buffer.

    Plans give state no place, so these are reserved as the operator's scratch.
    """
    bodies = [call.body for call in node.op.calls if call.body]
    arguments = zip_longest(*([body.tensors[name] for name in body.inputs] for body in bodies))
    results = ([node.tensors[name]] for name in node.op.writes)
    groups = ([t for t in group if t and t.role is Role.STATE] for group in (*arguments, *results))
    return list(filter(None, groups))


def in_place(node: Node) -> bool:
    """Whether every kernel library gets this operator right with its result on an operand of the same size."""
    return kernel_of(node).in_place


def front_to_back(node: Node) -> bool:
    """Whether the reference kernel finishes each row of its result before it starts the next."""
    return kernel_of(node).front_to_back


def operator_bytes(node: Node) -> int:
    """The persistent bytes that one operator adds to the tail."""
    return _OPERATOR + kernel_of(node).options + _kernel_bytes(node) + _POINTER * _requests(node)


def unmeasured(model: Model) -> list[str]:
    """The operator types for which the runtime has no kernel that we know. Their needs are in no figure."""
    nodes = (Node(op, network.tensors) for network in model.main.walk() for op in network.ops if op.kind != "barrier")
    return sorted({node.op.type for node in nodes if kernel_of(node) is UNMEASURED})


def persistent_bytes(model: Model, head: int) -> int:
    """The arena's tail: with `head`, enough to load the model once it carries a plan."""
    running, idle = _subgraphs(model)
    networks = running + idle
    nodes = [Node(op, network.tensors) for network in networks for op in network.ops]
    spare = [tensor for network in running if _is_file(network) for tensor in network.origin.spare]
    tensors = len(spare) + sum(len(network.tensors) for network in networks)
    requests = sum(map(_requests, nodes))
    untouched = [int(t.nbytes or 0) for t in _tensors(idle) if t.role is Role.ACTIVATION]
    unused = [t for t in spare if t.role is Role.ACTIVATION and (t.nbytes or 0) <= head]

    records = _SUBGRAPH * len(networks) + TENSOR_BYTES * tensors + _OPERATOR * len(nodes)
    kernels = aligned(_ALLOCATORS + records + sum(kernel_of(node).options for node in nodes))
    kernels += sum(map(_kernel_bytes, nodes)) + _resource_bytes(nodes)
    tail = kernels + aligned(_POINTER * requests) + sum(map(_state_bytes, _variables(networks, spare)))

    requested = _REQUEST * (requests + _SPARE_REQUESTS)
    lifetimes = aligned(_POINTER * len(networks) + _LIFETIME * (tensors + requests))
    copies = sum(len(group) for node in nodes if node.op.calls for group in passed_state(node))
    buffers = requests + copies + len(untouched) + sum(map(_is_placed, (*unused, *_computed(running))))

    preparing = kernels + requested + max(map(_opening_bytes, nodes), default=0)
    placing = tail + requested + lifetimes + _PLACEMENT * buffers
    loaded = tail + _interface_bytes(model.main) + max([head, *untouched])
    return aligned(max(preparing, placing, loaded)) - head


def _is_file(network: Network) -> bool:
    return isinstance(network.origin, SubgraphOrigin)


def _subgraphs(model: Model) -> tuple[list[Network], list[Network]]:
    """Those that run, once for each use; and the others of the file, which the runtime loads all the same."""
    running = list(model.main.walk())
    called = {call.function for network in running for op in network.ops for call in op.calls if call.body}
    return running, [_as_stored(net) for name, net in model.functions.items() if name not in called and _is_file(net)]


def _as_stored(network: Network) -> Network:
    """A subgraph that inference never sized, with the shapes that the runtime goes by."""
    tensors = {
        name: tensor if tensor.role is Role.STATE else replace(tensor, shape=tensor.origin.shape)
        for name, tensor in network.tensors.items()
    }
    return replace(network, tensors=tensors)


def _tensors(networks: Iterable[Network]) -> Iterator[Tensor]:
    return (tensor for network in networks for tensor in network.tensors.values())


def _computed(networks: Iterable[Network]) -> Iterator[Tensor]:
    """Inputs and results, even those that follow from weights alone: the runtime folds nothing."""
    for network in networks:
        yield from (network.tensors[name] for name in {*network.inputs, *network.producers()})


def _is_placed(tensor: Tensor) -> bool:
    return tensor.role is not Role.STATE and bool(tensor.nbytes)


def _requests(node: Node) -> int:
    return len(kernel_of(node).scratch(node))


def _kernel_bytes(node: Node) -> int:
    kernel = kernel_of(node)
    return aligned(kernel.data) + sum(map(aligned, kernel.tables(node)))


def _resource_bytes(nodes: Iterable[Node]) -> int:
    """The resource variables and their index. Every subgraph has handles of its own on them."""
    handles = (node for node in nodes if node.op.kind == "variable_handle" and node.op.writes)
    sizes = {node.attr("variable"): aligned(node.output().nbytes or 0) for node in handles}
    return ALIGNMENT + aligned(_VARIABLE * len(sizes)) + sum(sizes.values()) if sizes else 0


def _variables(networks: Sequence[Network], spare: Iterable[Tensor]) -> Iterator[Tensor]:
    """The state that is neither a resource variable nor in a scratch buffer."""
    yield from (tensor for tensor in spare if tensor.role is Role.STATE)
    for network in networks:
        read = network.needed()
        elsewhere = {name for op in network.ops if op.kind == "variable_handle" for name in op.writes}
        elsewhere.update(name for op in network.ops if op.calls for name in set(op.writes) - read)
        elsewhere.update(() if network is networks[0] else network.inputs)
        yield from (t for name, t in network.tensors.items() if t.role is Role.STATE and name not in elsewhere)


def _state_bytes(tensor: Tensor) -> int:
    """A handle that is passed on to a subgraph is a number, whatever it stands for."""
    is_handle = isinstance(tensor.origin, TensorOrigin) and tensor.origin.dtype == "resource"
    return aligned(4 if is_handle else tensor.footprint or 0)


def _open_bytes(tensor: Tensor) -> int:
    """A tensor's full description, which the runtime builds only on demand."""
    if tensor.quantization is None:
        return _OPEN_TENSOR
    return _OPEN_TENSOR + _QUANTIZATION + _POINTER * (1 + len(tensor.quantization.scales) // 2)


def _opening_bytes(node: Node) -> int:
    """What a kernel borrows while it is prepared. None looks at a bias twice."""
    op, looks = node.op, kernel_of(node).looks
    bias = op.inputs[2:3] if op.kind in ("conv", "conv_transpose") else ()
    return sum(_open_bytes(node.tensors[name]) * (1 if name in bias else looks) for name in (*op.reads, *op.writes))


def _interface_bytes(main: Network) -> int:
    """The descriptions of the inputs and the outputs, which the application is handed."""
    ends = main.inputs, main.outputs
    return sum(aligned(_POINTER * len(end)) + sum(aligned(_open_bytes(main.tensors[n])) for n in end) for end in ends)
