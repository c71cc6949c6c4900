"""The subgraphs of an export: one for each function, however often it is called.

Lowering builds sizes and constants into a subgraph, so calls share one only if they agree on all that steers it.
Each calling operator gets two attributes: `tail` (it leads back into a function that is still running), and `looping`
(it enters a loop or lies in one).
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence

from msgspec.structs import replace

from groupinfo.exporters.ms.rewriting import pruned, refused
from groupinfo.graph import Call, Data, Network, Op, Role, Tensor
from groupinfo.planning.bodies import restarted

_UNLIKE_CALLS = dict.fromkeys(("loop", "scan"), "how many items it collects depends on the data")
_COMPARED_ELEMENTS = 64
"""Constants up to this size are told apart by their values, larger ones by where they come from."""


def split_into_subgraphs(main: Network) -> list[Network]:
    """The main graph, then the others depth first. Calls name them, and pass only what is not constant there."""
    return _Splitter(main).subgraphs


def without_unread_inputs(subgraphs: Sequence[Network]) -> list[Network]:
    """Less the arguments that go unread, what only they needed, and the subgraphs that are no longer called."""
    main, networks = subgraphs[0].name, {network.name: network for network in subgraphs}
    while unread := {
        name: positions
        for name, network in networks.items()
        if name != main and (positions := _unread_positions(network))
    }:
        networks = {name: _without_positions(network, unread) for name, network in networks.items()}
    called = [main]
    for name in called:
        called += {call.function for op in networks[name].ops for call in op.calls}.difference(called)
    return [network for name, network in networks.items() if name in called]


def require_tail_calls(network: Network) -> Network:
    stacking = {op.name for op in network.ops if op.attrs.get("tail") and op.outputs != network.outputs}
    ops = (
        refused(op, "it recurses, and the runtime has no stack") if op.name in stacking else op for op in network.ops
    )
    return replace(network, ops=tuple(ops))


def _unread_positions(network: Network) -> set[int]:
    read = network.read_inputs()
    return {position for position, name in enumerate(network.inputs) if name not in read}


def _without_positions(network: Network, unread: Mapping[str, set[int]]) -> Network:
    def kept(names: Sequence[str], function: str) -> tuple[str, ...]:
        return tuple(name for position, name in enumerate(names) if position not in unread.get(function, ()))

    ops = (
        replace(op, calls=tuple(replace(call, arguments=kept(call.arguments, call.function)) for call in op.calls))
        for op in network.ops
    )
    return pruned(replace(network, ops=tuple(ops), inputs=kept(network.inputs, network.name)))


class _Splitter:
    def __init__(self, main: Network) -> None:
        self._keys: dict[int, Hashable] = {}
        """By the identity of a call's body."""
        self._sites: dict[Hashable, list[Network]] = defaultdict(list)
        for network in main.walk():
            in_loop = any(map(_goes_round, network.ops))
            for op in network.ops:
                for function, body in ((call.function, call.body) for call in op.calls if call.body):
                    key = self._keys[id(body)] = _key(function, body) if _may_share(op, in_loop) else id(body)
                    self._sites[key].append(body)
        self._made: dict[Hashable, tuple[str, list[int]]] = {}
        """For each key, the subgraph's name and the positions of the arguments that it takes."""
        self._running: dict[str, tuple[str, list[int]]] = {}
        self.subgraphs: list[Network] = []
        self._add(replace(main, name=f"subgraph_0_{main.name}"))

    def _add(self, network: Network) -> None:
        index, network = len(self.subgraphs), pruned(network)
        self.subgraphs.append(network)
        if any(op.calls for op in network.ops):
            tensors, read = dict(network.tensors), network.readers()
            in_loop = any(map(_goes_round, network.ops))
            ops = tuple(self._calling(op, tensors, read, in_loop) if op.calls else op for op in network.ops)
            self.subgraphs[index] = pruned(replace(network, ops=ops, tensors=tensors))

    def _calling(self, op: Op, tensors: dict[str, Tensor], read: Collection[str], in_loop: bool) -> Op:
        if op.kind not in ("call", "branch"):
            return refused(op, _UNLIKE_CALLS.get(op.kind, "it keeps state between runs"))
        is_tail, possible = _goes_round(op), [call for call in op.calls if call.body or call.recursive]
        if 1 < len(possible) < len(op.calls):
            return refused(op, "one of its branches does not fit the shapes")
        if len(possible) == 1:
            op = replace(op, kind="call", inputs=(), attrs={})
        outputs = list(op.outputs)
        for position, name in enumerate(op.outputs):
            if not is_tail and (not name or (name in read and _is_known(tensors[name]))):
                body = next(call.body for call in possible if call.body)
                outputs[position] = unused = f"{op.name}/unused_{position}"
                tensors[unused] = replace(tensors.get(name) or body.tensors[body.outputs[position]], name=unused)
                if name:
                    tensors[name] = replace(tensors[name], role=Role.CONSTANT)
        attrs = {**op.attrs, "tail": is_tail, "looping": in_loop or _enters_loop(op)}
        return replace(op, attrs=attrs, calls=tuple(map(self._call, possible)), outputs=tuple(outputs))

    def _call(self, call: Call) -> Call:
        if call.body is None:
            name, passed = self._running[call.function]
        elif (key := self._keys[id(call.body)]) in self._made:
            name, passed = self._made[key]
        else:
            shared = _shared(call.body, self._sites[key])
            name = f"subgraph_{len(self.subgraphs)}_{call.function}"
            passed = [position for position, inner in enumerate(call.body.inputs) if inner in shared.inputs]
            self._made[key] = self._running[call.function] = name, passed
            self._add(replace(shared, name=name))
        body = call.body and replace(call.body, inputs=tuple(call.body.inputs[position] for position in passed))
        return Call(name, tuple(call.arguments[position] for position in passed), body)


def _goes_round(op: Op) -> bool:
    """Whether a call leads back into a function that is still running."""
    return any(call.recursive or (call.body and restarted(call.body) - {call.function}) for call in op.calls)


def _enters_loop(op: Op) -> bool:
    return any(call.body and restarted(call.body) for call in op.calls)


def _may_share(op: Op, in_loop: bool) -> bool:
    """The runtime finds its way back to one of many callers only from outside loops, and if it reads every result."""
    if _goes_round(op) or _enters_loop(op):
        return False
    return not in_loop or len(op.outputs) == 1


def _is_known(tensor: Tensor) -> bool:
    return tensor.data is not None and tensor.data.exact


def _identity(data: Data | None) -> Hashable:
    if data is None or not data.exact:
        return None
    return data.array().tobytes() if data.cost <= _COMPARED_ELEMENTS else data


def _key(function: str, body: Network) -> Hashable:
    steering = set[str]()
    for op in reversed(body.ops):
        steering.update(op.reads if op.calls or not steering.isdisjoint(op.outputs) else op.params.values())
    inputs = (body.tensors[name] for name in body.inputs)
    described = [
        (x.dtype, repr(x.shape), x.items, x.quantization, x.name in steering and _identity(x.data)) for x in inputs
    ]
    return function, *described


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
