"""One MindIR graph as a network of operators on tensors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from groupinfo.errors import ModelError
from groupinfo.graph import Data, Network, Op, Quantization, Role, Tensor
from groupinfo.graph.dtypes import NUMPY_TYPES
from groupinfo.graph.names import unique_names
from groupinfo.ops import OPERATORS, Trait
from groupinfo.readers import closures
from groupinfo.readers.mindir import messages
from groupinfo.readers.mindir.messages import Declared, Proto
from groupinfo.readers.mindir.scope import Scope
from groupinfo.readers.mindir.translation import translate
from groupinfo.readers.mindir.values import MONAD, Value

_TUPLE_MAKERS = {"MakeTuple", "make_tuple", "RealMakeTuple", "make_list", "MakeList"}
_TUPLE_INDEXERS = {"TupleGetItem", "tuple_getitem", "RealTupleGetItem", "list_getitem", "ListGetItem"}
_PASSERS = {"StopGradient", "stop_gradient", "Identity", "identity"}
_CLOSURE_KINDS = {
    "Call": closures.APPLY,
    "Partial": closures.PARTIAL,
    "Switch": closures.SWITCH,
    "switch_layer": closures.SWITCH_LAYER,
    "SwitchLayer": closures.SWITCH_LAYER,
}
_SCALAR_TYPES = {bool: "bool", int: "int64", float: "float32"}
_MAY_WRITE = ("assign_variable", "update", "batch_norm", "custom")
"""Given a monad, these may write to any parameter that does not come to them through a Load."""
_MAIN_RESULTS = {"batch_norm": 1, "layer_norm": 1, "rms_norm": 1, "flat_lstm": 3}
"""The results after so many are by-products for training."""

_LONGEST_ORDER = 16
"""Control edges that a value carries. More go through a barrier, or a chain of monads would take quadratic work."""


class FunctionReader:
    def __init__(self, graph: Proto, scope: Scope) -> None:
        self._graph, self._scope = graph, scope
        self._values: dict[str, Value] = {}
        self._tensors: dict[str, Tensor] = {}
        self._producers: dict[str, str] = {}
        self._ops: list[Op] = []

    def read(self, weights: Sequence[str] = ()) -> Network:
        """The network, which takes `weights` before the inputs that the file lists."""
        graph = self._graph
        for name in weights:
            self._values[name] = replace(self._scope.weights[name], literal=None)
        for proto in graph.input:
            value = self._declare(proto.name, messages.input_type(proto))
            self._values[proto.name] = replace(value, reference=proto.tensor[0].ref_key) if proto.tensor else value
        inputs = self._operands(self._values.values())
        nodes = [node for node in graph.node if node.op_type != "Constant"]
        # A call of a value has a bare number for its scoped name.
        names = unique_names((None if node.domain.isdigit() else node.domain for node in nodes), "Call")
        for node, name in zip(nodes, names):
            self._values[node.output[0]] = self._evaluate(node, name)
        returned = [self._value(output.name) for output in graph.output]
        outputs = self._operands(returned)
        self._await_at_the_end(self._order(returned), outputs)
        ops = _without_unread(closures.resolve_closures(self._ops), outputs)
        return Network(graph.name, ops, self._tensors, inputs, outputs)

    def _await_at_the_end(self, order: Sequence[str], outputs: Sequence[str]) -> None:
        """Keep a Depend on the graph's result, if it is all that needs some operator."""
        read = {*outputs, *(name for op in self._ops for name in op.reads)}
        unread = {op.name for op in self._ops if read.isdisjoint(op.outputs) and op.kind != "assign_variable"}
        if awaited := tuple(name for name in order if name in unread):
            self._ops.append(Op("Return", "barrier", "Return", (), (), {"ends_graph": True}, after=awaited))

    def _value(self, name: str) -> Value:
        scope = self._scope
        if value := self._values.get(name) or scope.literals.get(name) or scope.weights.get(name):
            return value
        if name not in scope.functions:
            raise ModelError(f"{self._graph.name} reads {name}, which nothing before it produces")
        weights = self._operands(map(self._value, scope.shared_weights))
        self._ops.append(Op(name, closures.PARTIAL, "Partial", weights, (name,), {"function": name}))
        return self._values.setdefault(name, Value(name))

    def _evaluate(self, node: Proto, name: str) -> Value:
        arguments = [self._value(argument) for argument in node.input]
        target = node.op_type.removeprefix("REF::")
        if target in self._scope.primitives:
            op_type, attributes = self._scope.primitives[target]
        elif target == node.op_type or target.startswith("MetaFuncGraph::"):
            op_type, attributes = target, messages.own_attributes(node)
        else:
            op_type, attributes, arguments = "Call", {}, [self._value(target), *arguments]
        return self._elided(op_type, name, arguments) or self._apply(node, name, op_type, attributes, arguments)

    def _elided(self, op_type: str, name: str, arguments: list[Value]) -> Value | None:
        """The value of a node that only packs, unpacks or orders others."""
        if op_type in _TUPLE_MAKERS:
            return Value(items=tuple(arguments))
        if op_type in _TUPLE_INDEXERS and arguments[0].items is not None and isinstance(arguments[1].literal, int):
            return arguments[0].items[arguments[1].literal].ordered(arguments[0].after)
        if op_type == "SequenceAdd" and arguments[0].items is not None and arguments[1].items is not None:
            self._scope.count_operands(len(items := arguments[0].items + arguments[1].items))
            return Value(items=items).ordered(arguments[0].after + arguments[1].after)
        if op_type in _PASSERS and not arguments[0].name:  # Of a tuple or a monad.
            return arguments[0]
        if op_type == "UpdateState":
            return self._following(MONAD, arguments, name)
        if op_type == "Depend":
            return self._following(arguments[0], arguments[1:], name)
        if op_type == "Load":
            return self._following(replace(arguments[0], reference=""), arguments[1:], name)
        return None

    def _following(self, value: Value, others: list[Value], name: str) -> Value:
        makers = (self._producers[part.name] for part in self._parts(others) if part.name in self._producers)
        value = value.ordered((*self._order(others), *makers))
        if len(value.after) <= _LONGEST_ORDER:
            return value
        self._ops.append(Op(name, "barrier", "Depend", (), (), after=value.after))
        return replace(value, after=(name,))

    def _apply(self, node: Proto, name: str, op_type: str, attributes: Mapping[str, Any], given: list[Value]) -> Value:
        result = self._declare(node.output[0], messages.result_type(node))
        op = Op(name, "", op_type, (), self._operands([result]), after=self._order(given), device=_device(node))
        for output, quantization in zip(op.outputs, attributes.get("quant_param") or ()):
            if isinstance(quantization, Quantization):
                self._tensors[output] = replace(self._tensors[output], quantization=quantization)
        if op_type in _CLOSURE_KINDS:
            chooses_data = op_type == "Switch" and len(op.outputs) == 1 and self._tensors[op.outputs[0]].dtype
            op = replace(op, kind="select" if chooses_data else _CLOSURE_KINDS[op_type], inputs=self._operands(given))
        else:
            op = self._primitive(op, attributes, given)
        if op.kind == "shape" and result.items:  # A tuple of numbers, where our shape is one vector.
            vector = self._declare(node.output[0], Tensor("", "int64")).name
            self._ops.append(replace(op, outputs=(vector,)))
            op = Op(f"{name}/dimensions", "unstack", op_type, (vector,), op.outputs, {"axis": 0})
        self._ops.append(op)
        self._producers |= dict.fromkeys(op.outputs, op.name)
        return result if op.outputs else result.ordered((op.name,))

    def _primitive(self, op: Op, attributes: Mapping[str, Any], given: list[Value]) -> Op:
        first = (self._tensors.get(given[0].name) if given else None) or Tensor("")
        rank = None if first.shape is None else len(first.shape)
        found = translate(op.type, attributes, given, rank, len(op.outputs))
        if found.kind in _MAY_WRITE and given and given[-1].is_monad:
            self._scope.assigned.update(value.reference for value in given)
        inputs = self._operands(
            found.operands, first.dtype if Trait.ELEMENTWISE in OPERATORS[found.kind].traits else None
        )
        if found.kind == "prelu":
            inputs = (inputs[0], self._along_channels(inputs[1], rank or 0, f"{op.name}/slopes"))
        params = {key: self._packed(value, f"{op.name}/{key}") for key, value in found.params.items()}
        return replace(op, kind=found.kind, type=found.type, inputs=inputs, attrs=found.attrs, params=params)

    def _along_channels(self, vector: str, rank: int, name: str) -> str:
        self._ops.append(Op(name, "reshape", "Reshape", (vector,), (name,), {"shape": (-1, *[1] * (rank - 2))}))
        return name

    def _packed(self, value: Value, name: str) -> str:
        """One tensor for a value, such as a shape that is put together at run time."""
        operands = self._operands([value])
        if value.items is None:
            return operands[0]
        self._ops.append(Op(name, "stack", "MakeTuple", operands, (name,), {"axis": 0}))
        return name

    def _declare(self, name: str, declared: Declared) -> Value:
        if declared is None:
            return MONAD
        if isinstance(declared, tuple):
            return Value(items=tuple(self._declare(f"{name}:{index}", item) for index, item in enumerate(declared)))
        self._tensors[name] = replace(declared, name=name)
        return Value(name)

    def _parts(self, values: Iterable[Value]) -> Iterator[Value]:
        """The values, each tuple followed by whatever it holds."""
        pending = list(values)[::-1]
        while pending:
            yield (value := pending.pop())
            if value.items:
                self._scope.count_operands(len(value.items))
                pending += reversed(value.items)

    def _order(self, values: Iterable[Value]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self._parts(values) for name in part.after))

    def _operands(self, values: Iterable[Value], like: str | None = None) -> tuple[str, ...]:
        """The tensors in some values. A number among them takes the type `like`, if that can hold it."""
        names = []
        for value in self._parts(values):
            if value.literal is not None:
                tensor = value.literal if isinstance(value.literal, Tensor) else _scalar(value, like)
                self._tensors[tensor.name] = tensor
                names.append(tensor.name)
            elif value.name:
                names.append(value.name)
        return tuple(names)


def _scalar(value: Value, like: str | None) -> Tensor:
    if type(value.literal) not in _SCALAR_TYPES:
        return Tensor(value.name, "string", (), Role.CONSTANT, Data.absent(f"{value.name} is no number"))
    name, dtype = value.name, _SCALAR_TYPES[type(value.literal)]
    if like in NUMPY_TYPES and like != dtype and np.can_cast(dtype, like, "same_kind"):
        name, dtype = f"{name}:{like}", like
    return Tensor.of(name, np.array(value.literal).astype(dtype))


def _device(node: Proto) -> int | None:
    for attribute in (*node.node_attr, *node.primal_attr):
        if attribute.name == "device_type" and attribute.HasField("i"):
            return int(attribute.i)
    return None


def _without_unread(ops: Sequence[Op], outputs: Iterable[str]) -> tuple[Op, ...]:
    """The operators less the barriers that nothing waits for, and less the by-products that nothing reads."""
    read, awaited, kept = set(outputs), set[str](), []
    for op in reversed(ops):
        if op.kind == "barrier" and op.name not in awaited and not op.attrs:
            continue
        if (count := _MAIN_RESULTS.get(op.kind)) and read.isdisjoint(op.outputs[count:]):
            op = replace(op, outputs=op.outputs[:count])
        read.update(op.reads)
        awaited.update(op.after)
        kept.append(op)
    return tuple(reversed(kept))
