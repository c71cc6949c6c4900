"""The names that all graphs of one file share: primitives, functions, weights and literals."""

from collections.abc import Collection
from typing import Any

from groupinfo import limits
from groupinfo.readers.mindir.messages import Proto, literal, literals, weight
from groupinfo.readers.mindir.values import Value, literal_value
from groupinfo.readers.source import Source


class Scope:
    def __init__(self, model: Proto, source: Source) -> None:
        self.primitives: dict[str, tuple[str, dict[str, Any]]] = {
            primitive.name: (primitive.op_type, literals(primitive.attribute)) for primitive in model.primitives
        }
        self.functions = {graph.name for graph in model.functions}
        self.weights = {
            proto.name: Value(proto.name, literal=weight(proto, source), reference=proto.ref_key or proto.name)
            for proto in model.graph.parameter
        }
        # A literal is written once, in whichever graph the exporter met it first.
        self.literals = {
            node.output[0]: literal_value(node.output[0], literal(node.attribute[0]))
            for graph in (model.graph, *model.functions)
            for node in graph.node
            if node.op_type == "Constant"
        }
        used = {name for graph in model.functions for node in graph.node for name in node.input}
        used.update(output.name for graph in model.functions for output in graph.output)
        self.shared_weights = tuple(name for name in self.weights if name in used)
        """Those that a function names directly. Every function takes them first, so that each stays one tensor."""
        self.assigned: set[str] = set()
        """The keys of the parameters that an operator writes to."""
        self._operands = 0

    def written(self, names: Collection[str]) -> list[str]:
        return [name for name, value in self.weights.items() if value.reference in self.assigned and name in names]

    def count_operands(self, count: int) -> None:
        """Tuples of tuples can spell far more operands than the file has bytes."""
        self._operands += count
        limits.check_limit(self._operands, limits.OPERATORS, "operands, with every tuple spelt out")
