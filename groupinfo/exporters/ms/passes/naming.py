"""The final names. A source's name goes to the last thing made from it, and the others say what they are."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from groupinfo.exporters.ms.builder import source_name
from groupinfo.graph import Call, Network, Op

_AUXILIARY = ("transpose", "reshape", "cast", "quantize", "dequantize")


class _Names:
    """Names that are unique in the whole file."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._repeats = Counter[str]()

    def claim(self, wanted: str, qualifier: str) -> str:
        name = qualified = wanted if wanted not in self._taken else f"{wanted}/{qualifier}"
        while name in self._taken:
            self._repeats[qualified] += 1
            name = f"{qualified}_{self._repeats[qualified]}"
        self._taken.add(name)
        return name


def with_final_names(networks: Sequence[Network], source: Network) -> list[Network]:
    """The first network is the main one, whose inputs and outputs are named after those of `source`."""
    tensor_names, node_names = _Names(), _Names()
    edges = zip((*networks[0].inputs, *networks[0].outputs), (*source.inputs, *source.outputs))
    return [_named(network, edges if network is networks[0] else (), tensor_names, node_names) for network in networks]


def _named(network: Network, edges: Iterable[tuple[str, str]], tensor_names: _Names, node_names: _Names) -> Network:
    tensors = {name: tensor_names.claim(wanted, "output") for name, wanted in edges}
    roles = [(name, "input") for name in network.inputs]
    roles += ((name, op.kind) for op in reversed(network.ops) for name in op.writes)
    roles += ((name, "constant") for op in network.ops for name in op.reads)
    roles += ((name, "constant") for name in network.outputs)
    for name, role in roles:
        if name not in tensors:
            tensors[name] = tensor_names.claim(source_name(name), role)
    by_claim = sorted(network.ops, key=lambda op: op.kind not in _AUXILIARY)
    nodes = {op.name: node_names.claim(source_name(op.name), op.kind) for op in reversed(by_claim)}

    def renamed(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name and tensors[name] for name in names)

    def named(op: Op) -> Op:
        return replace(
            op,
            name=nodes[op.name],
            inputs=renamed(op.inputs),
            outputs=renamed(op.outputs),
            params=dict(zip(op.params, renamed(op.params.values()))),
            after=tuple(nodes[name] for name in op.after if name in nodes),
            calls=tuple(Call(call.function, renamed(call.arguments)) for call in op.calls),
        )

    records = {new: replace(network.tensors[old], name=new) for old, new in tensors.items()}
    ops = tuple(named(op) for op in network.ops if op.kind != "barrier")
    return Network(network.name, ops, records, renamed(network.inputs), renamed(network.outputs))
