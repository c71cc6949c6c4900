"""The subgraphs of an export: one for each function, however often it is called.

Lowering builds sizes and constants into a subgraph, so calls share one only if they agree on all that steers it.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

from groupinfo.exporters.ms.rewriting import refused
from groupinfo.graph import Call, Data, Network, Op, Role, Tensor
from groupinfo.graph.order import cut_to

_COMPARED_ELEMENTS = 64
"""Constants up to this size are told apart by their values, larger ones by where they come from."""


def split_into_subgraphs(main: Network) -> list[Network]:
    """The main graph, then the others depth first. Calls name them, and pass only what is not constant there."""
    return _Splitter(main).subgraphs


class _Splitter:
    def __init__(self, main: Network) -> None:
        self._sites: dict[Hashable, list[Network]] = defaultdict(list)
        for network in main.walk():
            for call in (call for op in network.ops for call in op.calls if call.body):
                self._sites[_key(call)].append(call.body)
        self._made: dict[Hashable, tuple[str, list[int]]] = {}
        """For each key, the subgraph's name and the positions of the arguments that it takes."""
        self._running: dict[str, tuple[str, list[int]]] = {}
        self.subgraphs: list[Network] = []
        self._add(replace(main, name=f"subgraph_0_{main.name}"))

    def _add(self, network: Network) -> None:
        index = len(self.subgraphs)
        self.subgraphs.append(network)
        if any(op.calls for op in network.ops):
            network = _needed(network)
            tensors = dict(network.tensors)
            read = {name for op in network.ops for name in op.reads}
            ops = tuple(self._calling(op, tensors, read) if op.calls else op for op in network.ops)
            network = replace(network, ops=ops, tensors=tensors)
        self.subgraphs[index] = _needed(network)

    def _calling(self, op: Op, tensors: dict[str, Tensor], read: set[str]) -> Op:
        if op.kind not in ("call", "branch"):
            return refused(
                op,
                "how many items it collects depends on the data"
                if op.kind == "loop"
                else "it keeps state between runs",
            )
        calls = tuple(self._call(call) for call in op.calls if call.body or call.recursive)
        if len(calls) == 1:
            op = replace(op, kind="call", inputs=(), attrs={})
        elif len(calls) < len(op.calls):
            return refused(op, "one of its branches does not fit the shapes")
        outputs = []
        for position, name in enumerate(op.outputs):
            if name in read and _is_known(known := tensors[name]):
                tensors[name] = replace(known, role=Role.CONSTANT)
                name = ""
            outputs.append(name or f"{op.name}/unused_{position}")
            if not name:
                tensors[outputs[-1]] = Tensor(outputs[-1], "float32")
        return replace(op, calls=calls, outputs=tuple(outputs))

    def _call(self, call: Call) -> Call:
        if call.body and (key := _key(call)) not in self._made:
            body = _shared(call.body, self._sites[key])
            passed = [position for position, name in enumerate(call.body.inputs) if name in body.inputs]
            name = f"subgraph_{len(self.subgraphs)}_{call.function}"
            self._made[key] = self._running[call.function] = name, passed
            self._add(replace(body, name=name))
        name, passed = self._made[_key(call)] if call.body else self._running[call.function]
        body = call.body and replace(call.body, inputs=tuple(call.body.inputs[position] for position in passed))
        return Call(name, tuple(call.arguments[position] for position in passed), body, call.recursive)


def _needed(network: Network) -> Network:
    return cut_to(network, network.outputs)


def _is_known(tensor: Tensor) -> bool:
    return tensor.data is not None and tensor.data.exact


def _identity(data: Data | None) -> Hashable:
    if data is None or not data.exact:
        return None
    return data.array().tobytes() if data.cost <= _COMPARED_ELEMENTS else data


def _key(call: Call) -> Hashable:
    assert call.body
    body, steering = call.body, set[str]()
    for op in reversed(body.ops):
        steering.update(op.reads if op.calls or not steering.isdisjoint(op.outputs) else op.params.values())
    inputs = (body.tensors[name] for name in body.inputs)
    described = [
        (x.dtype, repr(x.shape), x.items, x.quantization, x.name in steering and _identity(x.data)) for x in inputs
    ]
    # A function that calls back into one around it belongs to that one use of it.
    return call.function, id(body) if _calls_back(call) else None, *described


def _calls_back(call: Call) -> bool:
    assert call.body
    calls = [inner for network in call.body.walk() for op in network.ops for inner in op.calls]
    entered = {call.function, *(inner.function for inner in calls if inner.body)}
    return any(inner.recursive and inner.function not in entered for inner in calls)


def _shared(body: Network, sites: list[Network]) -> Network:
    """The body, with the inputs that are the same constant at all of its call sites as constants of its own."""
    tensors, inputs = dict(body.tensors), []
    for position, name in enumerate(body.inputs):
        values = {_identity(site.tensors[site.inputs[position]].data) for site in sites}
        if _is_known(tensors[name]) and len(values) == 1:
            tensors[name] = replace(tensors[name], role=Role.CONSTANT)
        else:
            tensors[name] = replace(tensors[name], role=Role.ACTIVATION, data=None)
            inputs.append(name)
    return replace(body, tensors=tensors, inputs=tuple(inputs))
