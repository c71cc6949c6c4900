"""What TensorFlow Lite Micro needs beyond its tensors, and what its kernels tolerate.

The runtime fills its arena from both ends: the head holds the planned tensors and scratch buffers, and the tail holds
all that persists. While a model loads, the space between them is borrowed for bookkeeping.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from groupinfo.graph import Model, Network, Role, Tensor
from groupinfo.ops import Node
from groupinfo.planning.tflite_kernels import KERNELS, kernel_of
from groupinfo.schemas.tflite import SubgraphOrigin, TensorOrigin

ALIGNMENT = 16
TENSOR_BYTES = 24
"""What every tensor of the file adds to the tail, a constant too."""

_ALLOCATORS = 464
_SUBGRAPH = 24
_OPERATOR = 64
_POINTER = 8
_VARIABLE = 40
_OPEN_TENSOR = 64
_QUANTIZATION = 24

_REQUEST = 16
_SPARE_REQUESTS = 12
_LIFETIME = 32
_PLACEMENT = 40


def scratch(node: Node) -> tuple[int, ...]:
    """The sizes of the scratch buffers that an operator's kernel asks for, in the order that it asks."""
    return kernel_of(node).scratch(node)


def in_place(node: Node) -> bool:
    """Whether every kernel library gets this operator right with its result on an operand of the same size."""
    return kernel_of(node).in_place


def front_to_back(node: Node) -> bool:
    """Whether the reference kernel finishes each row of its result before it starts the next."""
    return kernel_of(node).front_to_back


def operator_bytes(node: Node) -> int:
    """The persistent bytes that one operator adds to the tail."""
    return _OPERATOR + kernel_of(node).options + _kernel_bytes(node) + _POINTER * len(scratch(node))


def unmeasured(model: Model) -> list[str]:
    """The operator types for which the runtime has no kernel that we know. Their needs are in no figure."""
    ops = (op for network in model.main.walk() for op in network.ops)
    return sorted({op.type for op in ops if op.kind not in KERNELS and op.kind != "barrier"})


def persistent_bytes(model: Model, head: int) -> int:
    """The arena's tail: with `head`, enough to load the model once it carries a plan."""
    running = list(model.main.walk())
    called = {call.function for network in running for op in network.ops for call in op.calls if call.body}
    # The runtime also loads the subgraphs of the file that never run.
    idle = [
        _as_stored(network) for name, network in model.functions.items() if name not in called and _is_file(network)
    ]
    networks = running + idle
    nodes = [Node(op, network.tensors) for network in networks for op in network.ops]
    spare = [tensor for network in running if _is_file(network) for tensor in network.origin.spare]
    tensors = [*spare, *(tensor for network in networks for tensor in network.tensors.values())]
    untouched = [*spare, *(tensor for network in idle for tensor in network.tensors.values())]
    requests = sum(len(scratch(node)) for node in nodes)

    records = _SUBGRAPH * len(networks) + TENSOR_BYTES * len(tensors) + _OPERATOR * len(nodes)
    prepared = _aligned(_ALLOCATORS + records + sum(kernel_of(node).options for node in nodes))
    prepared += sum(map(_kernel_bytes, nodes)) + _resource_bytes(nodes)
    tail = prepared + _aligned(_POINTER * requests) + _variable_bytes(networks, spare)

    pending = _REQUEST * (requests + _SPARE_REQUESTS)
    placed = requests + len({name for node in nodes for name in node.op.writes})
    placed += sum(len(network.inputs) for network in networks) + len(spare)
    planning = _aligned(_POINTER * len(networks) + _LIFETIME * (len(tensors) + requests)) + _PLACEMENT * placed
    widest = max((tensor.nbytes or 0 for tensor in untouched if tensor.role is Role.ACTIVATION), default=0)
    needs = (
        prepared + pending + max(map(_opening_bytes, nodes), default=0),
        tail + pending + planning,
        tail + _interface_bytes(model.main) + max(head, widest),
    )
    return _aligned(max(needs)) - head


def _aligned(size: int) -> int:
    return -(-int(size) // ALIGNMENT) * ALIGNMENT


def _is_file(network: Network) -> bool:
    return isinstance(network.origin, SubgraphOrigin)


def _as_stored(network: Network) -> Network:
    """A subgraph that inference never sized, with the shapes that the runtime goes by."""
    tensors = {
        name: tensor if tensor.role is Role.STATE else replace(tensor, shape=tensor.origin.shape)
        for name, tensor in network.tensors.items()
    }
    return replace(network, tensors=tensors)


def _kernel_bytes(node: Node) -> int:
    kernel = kernel_of(node)
    return _aligned(kernel.data) + sum(map(_aligned, kernel.tables(node)))


def _resource_bytes(nodes: Iterable[Node]) -> int:
    """The resource variables and their index. Every subgraph has handles of its own on them."""
    handles = (node for node in nodes if node.op.kind == "variable_handle" and node.op.writes)
    sizes = {node.attr("variable"): _aligned(node.output().nbytes or 0) for node in handles}
    return ALIGNMENT + _aligned(_VARIABLE * len(sizes)) + sum(sizes.values()) if sizes else 0


def _variable_bytes(networks: Iterable[Network], spare: Iterable[Tensor]) -> int:
    return sum(_aligned(_state_size(tensor)) for tensor in _state(networks, spare))


def _state(networks: Iterable[Network], spare: Iterable[Tensor]) -> Iterator[Tensor]:
    yield from (tensor for tensor in spare if tensor.role is Role.STATE)
    for network in networks:
        handles = {name for op in network.ops if op.kind == "variable_handle" for name in op.writes}
        yield from (t for name, t in network.tensors.items() if t.role is Role.STATE and name not in handles)


def _state_size(tensor: Tensor) -> int:
    """A handle that is passed on to a subgraph is a number, whatever it stands for."""
    is_handle = isinstance(tensor.origin, TensorOrigin) and tensor.origin.dtype == "resource"
    return 4 if is_handle else tensor.footprint or 0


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
    ends: Sequence[Sequence[str]] = main.inputs, main.outputs
    return sum(_aligned(_POINTER * len(end)) + sum(_aligned(_open_bytes(main.tensors[n])) for n in end) for end in ends)
