"""A list of nodes, the top level of a graph or a function's body, as a `Network`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from groupinfo import limits
from groupinfo.errors import ModelError
from groupinfo.graph import ABSENT, Call, Network, Op, Shape, Tensor
from groupinfo.ops.opaque import vendor_kind
from groupinfo.readers.graphdef import sources
from groupinfo.readers.graphdef.arrays import ARRAYS
from groupinfo.readers.graphdef.attributes import Attributes
from groupinfo.readers.graphdef.layers import LAYERS
from groupinfo.readers.graphdef.runtime import RUNTIME
from groupinfo.readers.graphdef.translation import Port, Translation
from groupinfo.schemas.tensorflow import DTYPES

TRANSLATIONS = ARRAYS | LAYERS | RUNTIME

_SOURCE_PORTS = (Port("output"),)
_DIRECT_CALL = Translation("call")
# Kinds whose attribute T is the type of every data operand.
_UNIFORM_KINDS = frozenset({"concat", "stack", "add_n", "add", "sub", "mul", "div", "conv", "matmul", "bias_add"})
_KINDS_TYPED_BY_A_LATER_OPERAND = frozenset(
    {"select", "one_hot", "scatter_nd", "stitch", "shaped_as_given", "list_set", "list_set_rows", "random"}
)


@dataclass(frozen=True, slots=True)
class Context:
    """What holds for a whole file."""

    file: bytes
    version: int
    library: Mapping[str, Any]
    stored_shapes_hold: bool


def top_level(nodes: Iterable[Any], context: Context, wanted: Iterable[str]) -> Network:
    """The graph, whose outputs are the `wanted` tensors."""
    return _Builder(nodes, context, {}).network("main", wanted)


def function(definition: Any, context: Context) -> Network:
    signature = definition.signature
    arguments = {argument.name: DTYPES.get(argument.type) for argument in signature.input_arg}
    returned = [definition.ret.get(result.name, result.name) for result in signature.output_arg]
    return _Builder(definition.node_def, context, arguments).network(signature.name, returned)


class _Builder:
    def __init__(self, nodes: Iterable[Any], context: Context, arguments: Mapping[str, str | None]) -> None:
        self._context, self._arguments = context, arguments
        self._nodes: dict[str, Any] = {}
        for node in nodes:
            if not node.name or not node.op:
                raise ModelError(f"the node {node.name or len(self._nodes)} has no {'type' if node.name else 'name'}")
            if self._nodes.setdefault(node.name, node) is not node:
                raise ModelError(f"two nodes are named {node.name}")
        self._tensors = {f"{name}:0": Tensor(f"{name}:0", dtype) for name, dtype in arguments.items()}
        self._inputs = list(self._tensors)
        self._ports = {name: self._ports_of(node) for name, node in self._nodes.items()}
        # Of an operator that we do not know, only the readers tell what results it has.
        self._unknown_ports: dict[str, dict[tuple[str, int], int]] = defaultdict(dict)
        self._operands: dict[str, list[str]] = {}
        self._controls: dict[str, list[str]] = {}

    def network(self, name: str, returned: Iterable[str]) -> Network:
        for reader, node in self._nodes.items():
            references = list(node.input)
            self._operands[reader] = [self._tensor(text, reader) for text in references if text[:1] != "^"]
            if len(references) > len(self._operands[reader]):
                self._controls[reader] = [self._awaited(text, reader) for text in references if text[:1] == "^"]
        outputs = tuple(self._tensor(text, f"the output of {name}") for text in returned)
        read = {tensor for operands in self._operands.values() for tensor in operands}.union(outputs)
        ops = []
        for node in self._nodes.values():
            if node.op in sources.SOURCES:
                self._add_source(node)
            else:
                ops.append(self._op(node, read))
        self._type_unknown_results(ops)
        return Network(name, tuple(ops), self._tensors, tuple(self._inputs), outputs)

    def _ports_of(self, node: Any) -> Sequence[Port] | None:
        if node.op in sources.SOURCES:
            return _SOURCE_PORTS
        if node.op in self._context.library:
            return [Port(result.name) for result in self._context.library[node.op].signature.output_arg]
        translation = TRANSLATIONS.get(node.op)
        return translation and translation.ports(Attributes(node, self._nodes))

    def _awaited(self, reference: str, reader: str) -> str:
        name = reference[1:]
        if name not in self._nodes and name not in self._arguments:
            raise ModelError(f"{reader} waits for {name}, which is not in the file")
        return name

    def _tensor(self, reference: str, reader: str) -> str:
        """Our name for `node`, `node:port`, or a function's `argument` or `node:output:index`."""
        name, *place = reference.split(":")
        if name in self._arguments and len(place) < 2:
            return f"{name}:0"
        if name not in self._nodes or len(place) > 2 or (place and not place[-1].isdecimal()):
            raise ModelError(f"{reader} reads {reference}, which nothing in the file produces")
        argument, index = place[0] if len(place) == 2 else "", int(place[-1]) if place else 0
        ports = self._ports[name]
        if ports is None:
            limits.check_limit(index, limits.RESULTS, f"the results of {name}")
            seen = self._unknown_ports[name]
            # The order of its named outputs is unknown: all but the first to be read get the next free ports.
            in_first = not seen or next(iter(seen))[0] == argument
            port = index if in_first and index not in seen.values() else max(seen.values()) + 1
            return f"{name}:{seen.setdefault((argument, index), port)}"
        if argument and ports and ports[0].argument != ports[-1].argument:
            index += next((at for at, port in enumerate(ports) if port.argument == argument), len(ports))
        if index >= len(ports):
            raise ModelError(f"{reader} reads {reference}, but {name} ({self._nodes[name].op}) has no such result")
        return f"{name}:{index}"

    def _add_source(self, node: Any) -> None:
        name, attributes = f"{node.name}:0", Attributes(node, self._nodes)
        if node.op in sources.CONSTANTS:
            self._tensors[name] = sources.constant(name, attributes, self._context.file)
        elif node.op in sources.VARIABLES:
            self._tensors[name] = sources.variable(name, attributes)
        else:
            self._tensors[name] = sources.placeholder(name, attributes, self._context.version)
            self._inputs.append(name)

    def _op(self, node: Any, read: set[str]) -> Op:
        name, attributes = node.name, Attributes(node, self._nodes)
        stored = attributes.shapes("_output_shapes") if self._context.stored_shapes_hold else []
        operands, ports = self._operands[name], self._ports[name]
        if ports is None:
            translation = Translation(vendor_kind(node.op), attrs={"vendor": attributes.vendor()})
            ports, stored = self._guessed_ports(name, stored)
        else:
            translation = _DIRECT_CALL if node.op in self._context.library else TRANSLATIONS[node.op]
        attrs = translation.attrs_of(attributes)
        kind = attrs.pop("kind", translation.kind)
        inputs, params = translation.arranged(node, operands)
        called = [f for key in translation.functions for f in attributes.functions(key)]
        arguments = inputs[1:] if kind == "branch" else inputs
        calls = tuple(Call(f, arguments) for f in ([node.op] if translation is _DIRECT_CALL else called))
        outputs = self._declare(name, ports, stored, read)
        return Op(name, kind, node.op, inputs, outputs, attrs, params, self._after(name), calls)

    def _guessed_ports(self, name: str, stored: list[Shape | None]) -> tuple[list[Port], list[Shape | None]]:
        """The results of an unknown operator, and the stored shapes if it is certain which result each is for."""
        seen = self._unknown_ports[name]
        count = max(seen.values(), default=0) + 1
        arguments = {argument for argument, _ in seen}
        certain = arguments <= {""} or (len(arguments) == 1 and count == len(stored))
        return [Port("")] * max(count, len(stored) if certain else 0), stored if certain else []

    def _declare(
        self, name: str, ports: Sequence[Port], stored: Sequence[Shape | None], read: set[str]
    ) -> tuple[str, ...]:
        """Enter what the file says of a node's results, and return their names."""
        outputs = []
        for index, port in enumerate(ports):
            tensor = f"{name}:{index}"
            outputs.append(ABSENT if port.auxiliary and tensor not in read else tensor)
            pinned = port.shape is not None
            shape = port.shape if pinned or index >= len(stored) else stored[index]
            # A handle has the type of its variable here, whatever the file calls it.
            dtype = port.dtype if port.dtype != "resource" or pinned else None
            if outputs[-1] and (dtype or shape is not None):
                self._tensors[tensor] = Tensor(tensor, dtype, shape, pinned=pinned)
        while outputs and not outputs[-1]:
            outputs.pop()
        return tuple(outputs)

    def _after(self, name: str) -> tuple[str, ...]:
        """A node's control edges. It takes over those of its constants, which tie them to a branch or a loop."""
        if not self._controls:
            return ()
        producers = (operand.rpartition(":")[0] for operand in self._operands[name])
        pending = [name, *(node for node in producers if node in self._controls and self._is_source(node))]
        seen = set(pending)
        after = []
        for waiting in pending:
            for awaited in self._controls.get(waiting, ()):
                if awaited not in seen:
                    seen.add(awaited)
                    (pending if self._is_source(awaited) else after).append(awaited)
        return tuple(after)

    def _is_source(self, name: str) -> bool:
        return name not in self._nodes or self._ports[name] is _SOURCE_PORTS

    def _type_unknown_results(self, ops: Sequence[Op]) -> None:
        """Give an unknown operator's result the type that a reader takes, or else the only one that it names."""
        if not self._unknown_ports:
            return
        unknown = [op for op in ops if self._ports[op.name] is None]
        dtypes = {op.outputs[0]: self._attributes(op).sole_dtype() for op in unknown if len(op.outputs) == 1}
        for op in ops:
            typed = op.inputs if op.kind in _UNIFORM_KINDS else op.inputs[:1]
            if self._ports[op.name] is not None and op.kind not in _KINDS_TYPED_BY_A_LATER_OPERAND:
                attributes = self._attributes(op)
                if dtype := attributes.dtype("T") or attributes.dtype("SrcT"):
                    dtypes |= dict.fromkeys(typed, dtype)
        for name in (name for op in unknown for name in op.outputs if dtypes.get(name)):
            declared = self._tensors.get(name)
            self._tensors[name] = Tensor(name, dtypes[name], declared.shape if declared else None)

    def _attributes(self, op: Op) -> Attributes:
        return Attributes(self._nodes[op.name], self._nodes)
