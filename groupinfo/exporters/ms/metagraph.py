"""Writing subgraphs as a MetaGraph. The weights follow the tables, so that only one is in memory at a time."""

import struct
from collections.abc import Sequence
from typing import Any, BinaryIO

import flatbuffers
import numpy as np

from groupinfo.errors import ExportError
from groupinfo.exporters.ms.placing import Subgraph
from groupinfo.exporters.ms.spelling import spelt
from groupinfo.graph import Array, AtMost, Call, Op, Tensor, Unknown
from groupinfo.schemas import ms
from groupinfo.schemas.flatbuffer import Reference, write_table
from groupinfo.schemas.ms_primitives import PRIMITIVES, fields_of
from groupinfo.study import Progress

_LARGEST_FILE = 2**31 - 1
_ALIGNMENT = 16
_NO_OFFSET = -1
_UNSET_DEVICE = -1


def write_metagraph(
    source_format: str,
    subgraphs: Sequence[Subgraph],
    arena_bytes: int,
    stream: BinaryIO,
    progress: Progress,
) -> int:
    """Returns the number of nodes."""
    if arena_bytes > _LARGEST_FILE:
        raise ExportError(f"the arena has {arena_bytes:,} bytes, and a .ms holds offsets below 2 GiB only")
    tables = _Tables([subgraph.network.name for subgraph in subgraphs])
    written = [_SubgraphWriter(tables, subgraph).fields() for subgraph in subgraphs]
    graph = {
        "name": subgraphs[0].network.name.removeprefix("subgraph_0_"),
        "fmkType": ms.FRAMEWORKS.get(source_format),
        "inputIndex": written[0]["inputIndices"],
        "outputIndex": written[0]["outputIndices"],
        "mempoolSize": arena_bytes,
        "nodes": tables.nodes,
        "allTensors": tables.tensors,
        "subGraph": [write_table(tables.builder, ms.SUBGRAPH, fields) for fields in written],
    }
    stream.write(tables.finished(graph))
    done = 0
    for tensor in tables.weights:
        progress("writing", done, tables.weight_bytes)
        contents = _contents(tensor)
        stream.write(struct.pack(f"<{_ALIGNMENT - 4}xI", contents.nbytes))
        stream.write(contents.data)
        stream.write(bytes(-contents.nbytes % _ALIGNMENT))
        done += _room(contents.nbytes)
    progress("writing", done, tables.weight_bytes)
    return len(tables.nodes)


def _room(size: int) -> int:
    """What a weight takes in the file: its length comes first, and kernels read it in place, as wider types."""
    return _ALIGNMENT + size + -size % _ALIGNMENT


def _contents(tensor: Tensor) -> Array:
    assert tensor.data and tensor.dtype
    try:
        array = tensor.data.array()
    except Unknown as cause:
        raise ExportError(f"the value of {tensor.name} cannot be worked out: {cause}") from cause
    contents = np.ascontiguousarray(array, np.dtype(tensor.dtype).newbyteorder("<")).reshape(-1)
    assert contents.nbytes == tensor.nbytes
    return contents


class _Tables:
    """The lists that all subgraphs index."""

    def __init__(self, subgraphs: Sequence[str]) -> None:
        self.builder = flatbuffers.Builder(2**16)
        self.subgraphs = {name: index for index, name in enumerate(subgraphs)}
        self.nodes: list[Reference] = []
        self.tensors: list[Reference] = []
        self.weights: list[Tensor] = []
        self.weight_bytes = 0

    def add_tensor(self, tensor: Tensor, offset: int) -> int:
        if tensor.dtype not in ms.TYPE_IDS and tensor.dtype is not None:
            raise ExportError(f"{tensor.name} is of type {tensor.dtype}, which a .ms cannot hold")
        shape = (-1,) if tensor.shape is None else tensor.shape
        fields = {
            "name": tensor.name,
            "nodeType": ms.CONSTANT_TENSOR if tensor.constant else ms.COMPUTED_TENSOR,
            "dataType": ms.TYPE_IDS[tensor.dtype or "float32"],
            "dims": [-1 if isinstance(size, AtMost) else size for size in shape],
            "format": ms.NHWC,
            "offset": offset,
            "data": self._trailing(tensor) if tensor.constant and all(shape) else None,
            "quantParams": self._quant_params(tensor),
        }
        self.tensors.append(write_table(self.builder, ms.TENSOR, fields))
        return len(self.tensors) - 1

    def _trailing(self, tensor: Tensor) -> Reference:
        position = self.weight_bytes + _ALIGNMENT - 4
        self.weights.append(tensor)
        self.weight_bytes += _room(tensor.nbytes or 0)
        self._check_size()
        return Reference.trailing(position)

    def _check_size(self) -> None:
        if self.weight_bytes + self.builder.Offset() > _LARGEST_FILE - 2**20:
            raise ExportError("the weights take more than the 2 GiB that a .ms can hold")

    def _quant_params(self, tensor: Tensor) -> list[Reference] | None:
        if (grid := tensor.quantization) is None:
            return None
        common = {"inited": True, "dstDtype": ms.TYPE_IDS[tensor.dtype or "int8"], "multiplier": 1, "roundType": 1}
        pairs = zip(grid.scales, grid.zero_points)
        return [write_table(self.builder, ms.QUANT_PARAM, {"scale": s, "zeroPoint": z, **common}) for s, z in pairs]

    def add_node(self, primitive: ms.Primitive, fields: dict[str, Any]) -> int:
        layout, values = fields_of(primitive.name) or (), dict(primitive.fields)
        for field in layout:
            if (value := values.get(field.name)) is not None and field.type == "table":
                rows = [write_table(self.builder, ms.MATRIX_ROW, {"data": row}) for row in value]
                values[field.name] = write_table(self.builder, ms.MATRIX, {"data": rows})
            elif value is not None and field.type == "[table]":
                entries = ({"name": name, "data": data} for name, data in value.items())
                values[field.name] = [write_table(self.builder, ms.ATTRIBUTE, entry) for entry in entries]
        union = {"value_type": PRIMITIVES.index(primitive.name), "value": write_table(self.builder, layout, values)}
        fields = {**fields, "primitive": write_table(self.builder, ms.PRIMITIVE, union)}
        self.nodes.append(write_table(self.builder, ms.NODE, fields))
        return len(self.nodes) - 1

    def finished(self, graph: dict[str, Any]) -> bytes:
        root = write_table(self.builder, ms.META_GRAPH, graph)
        self._check_size()
        self.builder.Prep(_ALIGNMENT, 0)
        self.builder.Finish(root.offset, ms.IDENTIFIER)
        return bytes(self.builder.Output())


class _SubgraphWriter:
    def __init__(self, tables: _Tables, subgraph: Subgraph) -> None:
        self._tables, self._subgraph, self._network = tables, subgraph, subgraph.network
        self._indices: dict[str, int] = {}
        self._tensors: list[int] = []
        self._nodes: list[int] = []

    def fields(self) -> dict[str, Any]:
        network = self._network
        inputs = list(map(self._index, network.inputs))
        for op in network.ops:
            if op.calls:
                self._add_calls(op)
            else:
                self._add_operator(op)
        return {
            "name": network.name,
            "inputIndices": inputs,
            "outputIndices": list(map(self._index, network.outputs)),
            "nodeIndices": self._nodes,
            "tensorIndices": self._tensors,
        }

    def _index(self, name: str) -> int:
        if name not in self._indices:
            self._indices[name] = self._new(self._network.tensors[name], self._subgraph.offsets.get(name, _NO_OFFSET))
        return self._indices[name]

    def _new(self, tensor: Tensor, offset: int = _NO_OFFSET) -> int:
        self._tensors.append(self._tables.add_tensor(tensor, offset))
        return self._tensors[-1]

    def _constant(self, name: str, array: Array) -> int:
        return self._new(Tensor.of(name, array))

    def _add(self, op: Op, name: str, primitive: ms.Primitive, inputs: list[int], outputs: list[int]) -> None:
        ends = (self._network.tensors[tensor] for tensor in (*op.inputs[:1], *op.writes[:1]))
        converts = op.kind in ("quantize", "dequantize")
        fields = {
            "name": name,
            "inputIndex": inputs,
            "outputIndex": outputs,
            "quantType": ms.FULLY_QUANTIZED
            if not op.calls and not converts and any(x.quantization for x in ends)
            else None,
            "deviceType": _UNSET_DEVICE if op.device is None else op.device,
        }
        self._nodes.append(self._tables.add_node(primitive, fields))

    def _add_operator(self, op: Op) -> None:
        primitive, operands = spelt(op, self._network.tensors)
        inputs = [
            self._index(x) if isinstance(x, str) else self._constant(f"{op.name}/input_{position}", x)
            for position, x in enumerate(operands)
        ]
        self._add(op, op.name, primitive, inputs, list(map(self._index, op.writes)))

    def _add_calls(self, op: Op) -> None:
        """A partial for each function, a Switch if there are two, and the Call."""
        room = self._subgraph.rooms.get(op.name, _NO_OFFSET)

        def function_value(suffix: str, primitive: ms.Primitive, inputs: list[int]) -> int:
            result = self._new(Tensor(f"{op.name}/{suffix}", "float32", ()), room)
            self._add(op, f"{op.name}/{suffix}", primitive, inputs, [result])
            return result

        def partial(position: int, call: Call) -> int:
            primitive = ms.Primitive("PartialFusion", {"sub_graph_index": self._tables.subgraphs[call.function]})
            return function_value(f"partial_{position}", primitive, list(map(self._index, call.arguments)))

        functions = [partial(*pair) for pair in enumerate(op.calls)]
        if op.kind == "branch":
            functions = [function_value("switch", ms.Primitive("Switch", {}), [self._index(op.inputs[0]), *functions])]
        outputs = list(map(self._index, op.outputs))
        self._add(op, op.name, ms.Primitive("Call", {"is_tail_call": op.attrs["tail"]}), functions, outputs)
