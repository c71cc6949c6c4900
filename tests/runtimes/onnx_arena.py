"""Running an ONNX model inside one byte buffer, knowing only the file and what `analyze --json` says.

What a kernel may overwrite is decided here, by ONNX's operator types and not by our own facts about them.
"""

import numpy as np
from onnx import numpy_helper

from tests.runtimes.onnx_graphs import evaluate

# fmt: off
_POINTWISE = {
    "Neg", "Sin", "Abs", "Add", "Sub", "Max", "Less", "Where", "Cast", "QuantizeLinear", "DequantizeLinear", "Sum",
}
# fmt: on
_OVER_FIRST_OPERAND = {"Softmax", "LayerNormalization", "ScatterND", "Trilu"}
_MOVING = {"Identity", "Dropout", "Reshape", "Transpose", "Unsqueeze", "Expand", "Tile", "Split", "Slice", "Concat"}


def _nibbles(value):
    return value.dtype.name == "int4"


def _encoded(value):
    if not _nibbles(value):
        return np.frombuffer(value.tobytes(), np.uint8)
    codes = np.append(value.astype(np.int8), [0] * (value.size % 2)).astype(np.uint8) & 15
    return codes[::2] | codes[1::2] << 4


class Arena:
    def __init__(self, model, document):
        self._model, self._plan, self._inputs = model, document["plan"], document["model"]["inputs"]
        self._bytes = np.full(self._plan["arena_bytes"], 0x7B, np.uint8)
        self._records = {record["name"]: record for record in document["tensors"]}
        self._values = {weight.name: numpy_helper.to_array(weight) for weight in model.graph.initializer}
        """What each tensor should hold."""

    def run(self, inputs):
        for name, value in inputs.items():
            self._write(name, value)
        self._run(self._model.graph, self._plan["steps"])
        for name in self._inputs if self._plan["keep_inputs"] else ():
            self._read(name)

    def _cells(self, name, value=None):
        """The addresses of a tensor's bytes."""
        record, size = self._records.get(name), len(_encoded(self._values[name] if value is None else value))
        if record is None or record["offset"] is None:
            return np.arange(0)
        assert record["offset"] % self._plan["align"] == 0
        assert record["offset"] + record["bytes"] <= len(self._bytes)
        row, column = np.divmod(np.arange(size), record.get("row_bytes") or size + 1)
        return record["offset"] + row * record.get("row_stride", 0) + column

    def _write(self, name, value):
        self._values[name], record, encoded = value, self._records.get(name), _encoded(value)
        if record and record["bytes"] is not None:
            assert len(encoded) == record["bytes"] if record["exact"] else len(encoded) <= record["bytes"], name
        if len(cells := self._cells(name)):
            self._bytes[cells] = encoded

    def _read(self, name):
        value, record = self._values[name], self._records.get(name)
        if len(cells := self._cells(name)):
            assert np.array_equal(self._bytes[cells], _encoded(value)), f"{name} is damaged"
        elif record and value.size:
            assert value.dtype == np.int64 or not self._plan["complete"], f"{name} has no place"
        return value

    def _run(self, graph, steps):
        nodes = {node.name: node for node in graph.node}
        planned = [step["name"] for step in steps]
        for node in graph.node:
            if node.name not in planned and all(name in self._values for name in node.input):
                self._values |= zip(node.output, evaluate(node, self._values))
        for name, step in zip(planned, steps):
            if "bodies" in step:
                self._control(nodes[name], step["bodies"])
            else:
                self._step(nodes[name])
        return [self._read(output.name) for output in graph.output]

    def _body(self, graph, steps, arguments):
        for inner, value in zip(graph.input, arguments):
            self._write(inner.name, value)
        return self._run(graph, steps)

    def _control(self, node, bodies):
        graphs = {attribute.name: attribute.g for attribute in node.attribute}
        operands = [self._read(name) for name in node.input]
        if node.op_type == "If":
            taken = 0 if operands[0] else 1
            results = self._body(graphs[("then_branch", "else_branch")[taken]], bodies[taken], [])
        elif node.op_type == "Loop":
            results = operands[2:]
            for count in range(operands[0]):
                results = self._body(graphs["body"], bodies[0], [np.array(count), np.array(True), *results])[1:3]
        else:
            results, collected = operands[:2], []
            for row in range(len(operands[2])):
                outputs = self._body(graphs["body"], bodies[0], [*results, self._read(node.input[2])[row, ...]])
                results, collected = outputs[:2], [*collected, outputs[2:]]
            results += map(np.stack, zip(*collected))
        for name, value in zip(node.output, results):
            self._write(name, value)

    def _step(self, node):
        operands = {name: self._read(name) for name in node.input}
        results = evaluate(node, operands)
        for name, value in zip(node.output, results):
            cells = self._cells(name, value)
            hit = [operand for operand in operands if np.intersect1d(cells, self._cells(operand)).size]
            if hit and not self._unharmed(node, hit, cells, value) and not self._in_place(node, name, hit, value):
                self._front_to_back(node, operands, cells, value)
            self._write(name, value)
        for name in node.output:
            if self._records.get(name, {}).get("offset") is not None:
                self._read(name)

    def _unharmed(self, node, hit, cells, value):
        """Whether the operator only moves bytes, and those that it moves onto its operands are there already."""
        shared = np.isin(cells, np.concatenate([self._cells(name) for name in hit]))
        idle = node.op_type in _MOVING | {"Pad"} or (node.op_type in ("Sum", "Mean") and len(node.input) == 1)
        return idle and np.array_equal(self._bytes[cells][shared], _encoded(value)[shared])

    def _in_place(self, node, name, hit, value):
        pointwise = node.op_type in _POINTWISE and (node.op_type != "Sum" or len(node.input) == 2)
        over_first = node.op_type in _OVER_FIRST_OPERAND and set(hit).isdisjoint(node.input[1:])
        same = (np.array_equal(self._cells(x), self._cells(name, value)) for x in hit)
        counts = {self._values[x].size for x in hit}
        return name == node.output[0] and (pointwise or over_first) and all(same) and counts == {value.size}

    def _front_to_back(self, node, operands, cells, value):
        """Work each row out anew from what the rows before it have left in the arena."""
        assert self._plan["overlap"] or (self._plan["target"], node.op_type) == ("tflm", "Concat"), node.name
        axis = next((attribute.i for attribute in node.attribute if attribute.name == "axis"), 0)
        outer = {"Concat": axis, "Conv": 2, "AveragePool": 2, "Pad": 2}.get(node.op_type, value.ndim - 1)
        for row in np.split(np.arange(len(cells)), np.prod(value.shape[:outer], dtype=int)):
            self._bytes[cells[row]] = 0x7B
            left = {
                name: self._bytes[at].view(old.dtype).reshape(old.shape) if len(at := self._cells(name)) else old
                for name, old in operands.items()
            }
            self._bytes[cells[row]] = _encoded(evaluate(node, left)[0])[row]
        assert np.array_equal(self._bytes[cells], _encoded(value)), f"{node.name} overtakes its operand"
