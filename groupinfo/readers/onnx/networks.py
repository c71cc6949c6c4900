"""From ONNX's graphs, subgraphs and local functions to networks."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from groupinfo import limits
from groupinfo.errors import ModelError
from groupinfo.graph import ABSENT, Call, Data, Network, Op, Role, Tensor
from groupinfo.graph.names import unique_names
from groupinfo.ops.opaque import VENDOR_GROUP_TYPE, vendor_kind
from groupinfo.readers.onnx import control, fallback, microsoft, standard, unofficial
from groupinfo.readers.onnx.nodes import FileNode
from groupinfo.readers.onnx.tensors import constant, declared, sparse_constant
from groupinfo.readers.onnx.translation import Entry, Spelling
from groupinfo.readers.source import Source

TABLES: Mapping[str, Mapping[str, Entry]] = {
    "": standard.TABLE | unofficial.TABLE,
    "ai.onnx.ml": standard.ML_TABLE,
    "com.microsoft": microsoft.TABLE,
    "com.microsoft.nchwc": microsoft.BLOCKED_TABLE,
}

_LISTED_CONSTANTS = {"value_float": "float32", "value_floats": "float32", "value_int": "int64", "value_ints": "int64"}


class _Scope(Struct, frozen=True):
    """What a graph inherits from the model, function or graph around it."""

    versions: Mapping[str, int]
    tensors: ChainMap[str, Tensor] = field(default_factory=ChainMap)
    arguments: Mapping[str, Any] | None = None
    """Inside a function, the attributes of its call."""
    left_out: frozenset[str] = frozenset()
    """The function's inputs that its call does not give."""
    prefix: str = ""
    depth: int = 0


class Networks:
    """Reads a model's main graph, and collects in `functions` all that it calls."""

    def __init__(self, model: Any, source: Source) -> None:
        self.functions: dict[str, Network] = {}
        self._model, self._source = model, source
        self._local = {(_domain(f.domain), f.name, f.overload): f for f in model.functions}
        self._specialised: dict[tuple[Any, ...], str | None] = {}
        self._op_names: set[str] = set()
        self._tensor_names: set[str] = set()
        self._operators = 0

    def main(self) -> Network:
        return self._graph(self._model.graph, _Scope(_versions(self._model.opset_import)))

    def _graph(self, graph: Any, scope: _Scope) -> Network:
        tensors = _declared([*graph.value_info, *graph.output, *graph.input])
        weights = [constant(stored.name, stored, self._source) for stored in graph.initializer]
        weights += [sparse_constant(stored.values.name, stored, self._source) for stored in graph.sparse_initializer]
        tensors.update((weight.name, weight) for weight in weights)
        inputs = tuple(value.name for value in graph.input if not tensors[value.name].constant)
        outputs = tuple(value.name for value in graph.output)
        return self._network(graph.name, graph.node, tensors, inputs, outputs, scope)

    def _network(
        self,
        name: str,
        nodes: Sequence[Any],
        tensors: dict[str, Tensor],
        inputs: tuple[str, ...],
        outputs: tuple[str, ...],
        scope: _Scope,
    ) -> Network:
        self._operators += len(nodes)
        limits.check_limit(self._operators, limits.OPERATORS, "operators")
        limits.check_limit(scope.depth, limits.NESTING, "functions and subgraphs nested in one another")
        if ABSENT in inputs or ABSENT in outputs:
            raise ModelError(f"an input or output of the graph {name} has no name")
        scope = replace(scope, tensors=scope.tensors.new_child(tensors))
        nodes = list(nodes)
        results = [tuple(node.output) for node in nodes]
        own = {*inputs, *(result for listed in results for result in listed)} - {ABSENT}
        own.update(tensor.name for tensor in tensors.values() if tensor.constant)
        # Values keep the file's names, unless another graph has used them or this one may run under several callers.
        scoped = scope.arguments is not None or not self._tensor_names.isdisjoint(own)
        if not scoped:
            self._tensor_names |= own
        ops = []
        for op_name, stored, written in zip(self._names(nodes, scope, scoped), nodes, results):
            node = self._node(op_name, stored, written, scope)
            try:
                if node.type == "Constant" and not node.domain:
                    tensors[written[0]] = self._constant(node)
                else:
                    ops.append(self._op(node, stored.overload, tensors, scope))
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
                raise ModelError(f"{op_name} ({node.type}) has malformed operands or attributes: {error}") from error
        return Network(name, tuple(ops), tensors, inputs, outputs, scoped)

    def _names(self, nodes: Sequence[Any], scope: _Scope, scoped: bool) -> list[str]:
        prefix, taken = ("", set()) if scoped else (scope.prefix, self._op_names)
        names = [node.name or f"{prefix}{node.op_type}_{index}" for index, node in enumerate(nodes)]
        names = unique_names((prefix + name if name in taken else name for name in names), "node")
        taken.update(names)
        return names

    def _node(self, name: str, stored: Any, outputs: tuple[str, ...], scope: _Scope) -> FileNode:
        attributes = {}
        for attribute in stored.attribute:
            if not attribute.ref_attr_name:
                attributes[attribute.name] = attribute
            elif scope.arguments and attribute.ref_attr_name in scope.arguments:
                attributes[attribute.name] = scope.arguments[attribute.ref_attr_name]
        inputs = tuple(stored.input)
        if scope.left_out:
            inputs = tuple(ABSENT if operand in scope.left_out else operand for operand in inputs)
        domain = _domain(stored.domain)
        version = scope.versions.get(domain, 1)
        return FileNode(name, stored.op_type, domain, version, inputs, outputs, attributes, scope.tensors, self._source)

    def _constant(self, node: FileNode) -> Tensor:
        (name,), (spelling,) = node.outputs, node.attributes
        value = node.get(spelling)
        if spelling in ("value", "sparse_value"):
            return (constant if spelling == "value" else sparse_constant)(name, value, self._source)
        if dtype := _LISTED_CONSTANTS.get(spelling):
            return Tensor.of(name, np.array(value, dtype))
        return Tensor(name, "string", np.shape(value), Role.CONSTANT, Data.absent(f"{name} holds strings"))

    def _op(self, node: FileNode, overload: str, tensors: dict[str, Tensor], scope: _Scope) -> Op:
        if entry := TABLES.get(node.domain, {}).get(node.type):
            spelling = entry if isinstance(entry, Spelling) else entry(node)
            for name, dtype in zip(node.outputs, spelling.result_types(node)):
                if name and dtype:
                    tensors[name] = Tensor(name, dtype, tensors[name].shape if name in tensors else None)
            return spelling.op(node)
        function = self._local.get((node.domain, node.type, overload))
        if function is not None and node.type != VENDOR_GROUP_TYPE:
            return Op(node.name, "call", node.type, (), node.outputs, calls=(self._call(node, function, scope),))
        bodies = {attribute: self._subgraph(node, attribute, scope) for attribute in node.graphs()}
        if (node.domain, node.type, node.version) == ("", "Scan", 8):
            return control.batched_scan(node, bodies["body"], self._add)
        if not node.domain and (translate := control.TABLE.get(node.type)):
            return translate(node, bodies)
        captured = [name for body in bodies.values() for name in body.arguments]
        attrs = {"vendor": node.plain_attributes(), "rule": fallback.rule_for(node)}
        return Op(node.name, vendor_kind(node.type), node.type, (*node.inputs, *captured), node.outputs, attrs)

    def _subgraph(self, node: FileNode, attribute: str, scope: _Scope) -> Call:
        """A call of a node's graph. What the graph takes from outside becomes its arguments and its last inputs."""
        inner = replace(scope, prefix=f"{node.name}/{attribute}/", depth=scope.depth + 1)
        body = self._graph(node.get(attribute), inner)
        own = {*body.inputs, *(name for op in body.ops for name in op.writes)}
        own.update(tensor.name for tensor in body.tensors.values() if tensor.constant)
        used = dict.fromkeys((*(name for op in body.ops for name in op.reads), *body.outputs))
        captured = tuple(name for name in used if name not in own)
        return Call(self._add(attribute, replace(body, inputs=body.inputs + captured)), captured)

    def _call(self, node: FileNode, function: Any, scope: _Scope) -> Call:
        """A call of a local function, which is read once for each set of attributes and inputs that it is given."""
        if len(node.inputs) > len(function.input):
            raise ModelError(f"{node.name} gives {len(node.inputs)} inputs to {node.type}, which takes fewer")
        given = tuple(name for name, argument in zip(function.input, node.inputs) if argument)
        arguments = {default.name: default for default in function.attribute_proto} | dict(node.attributes)
        values = tuple((name, arguments[name].SerializeToString()) for name in sorted(arguments))
        key = (node.domain, node.type, function.overload, given, values)
        if key not in self._specialised:
            self._specialised[key] = None
            versions = {**scope.versions, **_versions(function.opset_import)}
            left_out = frozenset(function.input).difference(given)
            inner = _Scope(versions, arguments=arguments, left_out=left_out, depth=scope.depth + 1)
            tensors = _declared(function.value_info)
            body = self._network(node.type, function.node, tensors, given, tuple(function.output), inner)
            self._specialised[key] = self._add(node.type, body)
        if (name := self._specialised[key]) is None:
            raise ModelError(f"the function {node.type} calls itself, which ONNX does not allow")
        return Call(name, tuple(filter(None, node.inputs)))

    def _add(self, name: str, function: Network) -> str:
        while name in self.functions:
            name = f"{name}_{len(self.functions)}"
        self.functions[name] = replace(function, name=name)
        return name


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _versions(imports: Iterable[Any]) -> dict[str, int]:
    return {_domain(opset.domain): opset.version for opset in imports}


def _declared(values: Iterable[Any]) -> dict[str, Tensor]:
    return {value.name: declared(value.name, value.type) for value in values}
