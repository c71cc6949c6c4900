"""A list of nodes, the top level of a graph or a function's body, as a `Network`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from groupinfo.errors import ModelError
from groupinfo.graph import ABSENT, Call, Network, Op, Role, Shape, Tensor
from groupinfo.readers.graphdef import sources
from groupinfo.readers.graphdef.attributes import Attributes
from groupinfo.readers.graphdef.forms import Form, Forms
from groupinfo.readers.graphdef.references import References
from groupinfo.readers.graphdef.translation import Port, arranged
from groupinfo.schemas import FileBytes
from groupinfo.schemas.tensorflow import DTYPES

_UNIFORM_KINDS = frozenset({"concat", "stack", "add_n", "add", "sub", "mul", "div", "conv", "matmul", "bias_add"})
"""Kinds whose attribute T is the type of every data operand."""

_KINDS_TYPED_OTHERWISE = frozenset(
    {"select", "one_hot", "scatter_nd", "shaped_as_given", "list_set", "list_set_rows", "random", "histogram"}
    | {"sparse_to_dense", "sparse_matmul", "sparse_fill_rows", "shaped_like", "quantize_range", "declared"}
)
"""Kinds whose attribute T is not the type of their first data operand."""


class Context(Struct, frozen=True):
    """What holds for a whole file."""

    file: FileBytes
    version: int
    forms: Forms


def top_level(nodes: Iterable[Any], context: Context, wanted: Iterable[str]) -> Network:
    """The graph, whose outputs are the `wanted` tensors. This uses the nodes up."""
    return _Builder(nodes, context, {}).network("main", wanted)


def function(definition: Any, context: Context) -> Network:
    signature = definition.signature
    arguments = {argument.name: DTYPES.get(argument.type) for argument in signature.input_arg}
    returned = [definition.ret.get(result.name, result.name) for result in signature.output_arg]
    return _Builder(definition.node_def, context, arguments).network(signature.name, returned)


class _Builder:
    def __init__(self, nodes: Iterable[Any], context: Context, arguments: Mapping[str, str | None]) -> None:
        self._sources = {name: Tensor(f"{name}:0", dtype) for name, dtype in arguments.items()}
        self._forms: dict[str, Form] = {}
        self._inputs: dict[str, list[str]] = {}
        for node in nodes:
            name, op_type = node.name, node.op
            if not name or not op_type:
                raise ModelError(f"the node {name or len(self._inputs)} has no {'type' if name else 'name'}")
            if name in self._inputs or name in arguments:
                raise ModelError(f"two nodes are named {name}")
            self._inputs[name] = node.input[:]
            if op_type in sources.SOURCES:
                self._sources[name] = sources.tensor(name, Attributes(node), context.file, context.version)
            else:
                node.ClearField("name")
                node.ClearField("input")
                self._forms[name] = context.forms.of(node)
        self._references = References(self._forms, self._sources)
        self._tensors = {tensor.name: tensor for tensor in self._sources.values()}
        self._controls: dict[str, list[str]] = {}
        self._count_results = context.forms.count_results

    def network(self, name: str, returned: Iterable[str]) -> Network:
        tensor, awaited, operands = self._references.tensor, self._references.awaited, {}
        for reader, references in self._inputs.items():
            operands[reader] = tuple([tensor(text, reader) for text in references if text[:1] != "^"])
            if len(references) > len(operands[reader]):
                self._controls[reader] = [awaited(text, reader) for text in references if text[:1] == "^"]
        outputs = tuple(tensor(text, f"the output of {name}") for text in returned)
        read = set(outputs).union(*operands.values())
        ops = tuple(self._op(node, form, operands[node], read) for node, form in self._forms.items())
        self._type_unknown_results(ops)
        inputs = tuple(source.name for source in self._sources.values() if source.role is Role.ACTIVATION)
        return Network(name, ops, self._tensors, inputs, outputs)

    def _op(self, name: str, form: Form, operands: tuple[str, ...], read: set[str]) -> Op:
        kind, attrs, op_type = form.kind, form.attrs, form.attributes.op_type
        inputs, params = arranged(form.operands, operands, name, op_type)
        ports, stored = form.ports, form.stored
        if ports is None:
            ports, stored = self._references.results_of_unknown(name)
            self._count_results(len(ports))
        outputs = self._declare(name, ports, stored, read)
        calls = tuple([Call(called, inputs[1:] if kind == "branch" else inputs) for called in form.functions])
        if kind == "received" and "shapes" not in attrs:  # Only the queue says what it holds.
            queue = self._forms.get(inputs[0].rpartition(":")[0])
            attrs = attrs | {"shapes": tuple(queue.attributes.shapes("shapes")) if queue else ()}
        after = self._after(name, operands) if self._controls else ()
        return Op(name, kind, op_type, inputs, outputs, attrs, params, after, calls)

    def _declare(
        self, name: str, ports: Sequence[Port], stored: Sequence[Shape | None], read: set[str]
    ) -> tuple[str, ...]:
        """Enter what the file says of a node's results, and return their names."""
        outputs = []
        for index, (_, dtype, shape, auxiliary) in enumerate(ports):
            tensor = f"{name}:{index}"
            if auxiliary and tensor not in read:
                tensor = ABSENT
            elif shape is not None:
                self._tensors[tensor] = Tensor(tensor, dtype, shape, pinned=True)
            elif dtype != "resource" and (dtype or index < len(stored)):  # A handle takes after its variable.
                self._tensors[tensor] = Tensor(tensor, dtype, stored[index] if index < len(stored) else None)
            outputs.append(tensor)
        while outputs and not outputs[-1]:
            outputs.pop()
        return tuple(outputs)

    def _after(self, name: str, operands: Sequence[str]) -> tuple[str, ...]:
        """A node's control edges. It takes over those of its constants, which tie them to a branch or a loop."""
        producers = (operand.rpartition(":")[0] for operand in operands)
        pending = [name, *(node for node in producers if node in self._controls and node in self._sources)]
        seen, after = set(pending), list[str]()
        for waiting in pending:
            for awaited in self._controls.get(waiting, ()):
                if awaited not in seen:
                    seen.add(awaited)
                    (pending if awaited in self._sources else after).append(awaited)
        return tuple(after)

    def _type_unknown_results(self, ops: Sequence[Op]) -> None:
        """Give an unknown operator's result the type that a reader takes, or else the only one that it names."""
        unknown = [op for op, form in zip(ops, self._forms.values()) if form.ports is None]
        if not unknown:
            return
        dtypes = {op.outputs[0]: self._forms[op.name].attributes.sole_dtype() for op in unknown if len(op.outputs) == 1}
        for op, form in zip(ops, self._forms.values()):
            dtype = form.attributes.dtype("T") or form.attributes.dtype("SrcT")
            if dtype and form.ports is not None and op.kind not in _KINDS_TYPED_OTHERWISE:
                dtypes |= dict.fromkeys(op.inputs if op.kind in _UNIFORM_KINDS else op.inputs[:1], dtype)
        for name in (name for op in unknown for name in op.outputs if dtypes.get(name)):
            declared = self._tensors.get(name)
            self._tensors[name] = Tensor(name, dtypes[name], declared.shape if declared else None)
