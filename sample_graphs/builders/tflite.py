"""Building small .tflite files without TensorFlow."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from flatbuffers import Builder
from msgspec import Struct
from numpy.typing import ArrayLike

from groupinfo.schemas import tflite as schema
from groupinfo.schemas.flatbuffer import Layout, Reference, write_table

type Fields = dict[str, Any]

_USUAL_QUANTIZATION = {"int8": (1 / 32, -3), "uint8": (1 / 32, 125), "int16": (1 / 4096, 0)}
"""Scales and zero points that suit values of about unit variance."""


class Value(Struct, frozen=True):
    index: int
    shape: tuple[int, ...]
    dtype: str
    scale: float | None
    zero_point: int


class Graph:
    """One subgraph. The layers keep their operand's type, and have seeded weights that keep values in range."""

    def __init__(self, model: ModelBuilder, name: str) -> None:
        self.model, self.name, self.index = model, name, len(model.graphs)
        self.tensors: list[Fields] = []
        self.operators: list[Fields] = []
        self.inputs: list[Value] = []
        self.outputs: list[Value] = []

    def tensor(
        self, shape: Sequence[int], dtype: str, scale: ArrayLike | None = None, zero_point: int = 0, **fields: Any
    ) -> Value:
        """A tensor, quantised if its type usually is. `fields` go into its table, and `axis` into its quantisation."""
        if scale is None and dtype in _USUAL_QUANTIZATION:
            scale, zero_point = _USUAL_QUANTIZATION[dtype]
        scales = [] if scale is None else np.ravel(scale).tolist()
        quantization = {"scales": scales, "zero_points": [zero_point] * len(scales), "axis": fields.pop("axis", 0)}
        usual = {"name": f"t{len(self.tensors)}", "shape": shape, "type": schema.DTYPE_CODES[dtype], "has_rank": True}
        self.tensors.append({**usual, "quantization": quantization if scales else None, **fields})
        return Value(len(self.tensors) - 1, tuple(shape), dtype, scales[0] if scales else None, zero_point)

    def like(self, x: Value, shape: Sequence[int] | None = None, **fields: Any) -> Value:
        return self.tensor(x.shape if shape is None else shape, x.dtype, x.scale, x.zero_point, **fields)

    def input(self, shape: Sequence[int], dtype: str = "int8", **fields: Any) -> Value:
        self.inputs.append(self.tensor(shape, dtype, **fields))
        return self.inputs[-1]

    def constant(self, values: ArrayLike, dtype: str = "int32", **fields: Any) -> Value:
        array = np.asarray(values, dtype)
        return self.tensor(array.shape, dtype, buffer=self.model.buffer(array.tobytes()), **fields)

    def op(
        self, builtin: str, inputs: Sequence[Value | None], *outputs: Value, custom: bytes | None = None, **options: Any
    ) -> Value:
        """Add an operator, and return its first result if it has one. With `custom` options it is a custom one."""
        self.operators.append(
            {
                "type": builtin,
                "inputs": [-1 if value is None else value.index for value in inputs],
                "outputs": [value.index for value in outputs],
                "custom_options": custom,
                "intermediates": options.pop("intermediates", None),
                "options": options,
            }
        )
        return outputs[0] if outputs else Value(-1, (), "", None, 0)

    def weights(self, x: Value, shape: Sequence[int], axis: int = 0, per_channel: bool = True) -> tuple[Value, Value]:
        """A filter and a bias for the operand `x`, with the output channels along `axis`."""
        rng, channels = self.model.rng, shape[axis]
        spread = math.sqrt(channels / math.prod(shape))
        if x.scale is None:
            weights = self.constant(rng.normal(0, spread, shape), x.dtype)
            return weights, self.constant(rng.normal(0, 0.1, channels), x.dtype)
        scales = spread / 64 * rng.uniform(0.8, 1.2, channels if per_channel else 1)
        weights = self.constant(rng.integers(-127, 128, shape), "int8", scale=scales, axis=axis)
        bias_type = "int64" if x.dtype == "int16" else "int32"
        return weights, self.constant(rng.integers(-500, 500, channels), bias_type, scale=scales * x.scale)

    def conv(self, x: Value, channels: int, kernel: int = 1, name: str | None = None, **window: Any) -> Value:
        operands = [x, *self.weights(x, (channels, kernel, kernel, x.shape[3]))]
        return self._windowed("CONV_2D", operands, channels, kernel, name, **window)

    def depthwise(
        self, x: Value, kernel: int = 3, multiplier: int = 1, name: str | None = None, **window: Any
    ) -> Value:
        channels = x.shape[3] * multiplier
        operands = [x, *self.weights(x, (1, kernel, kernel, channels), axis=3)]
        return self._windowed("DEPTHWISE_CONV_2D", operands, channels, kernel, name, multiplier=multiplier, **window)

    def pool(
        self, x: Value, builtin: str = "MAX_POOL_2D", kernel: int = 2, name: str | None = None, **window: Any
    ) -> Value:
        return self._windowed(builtin, [x], x.shape[3], kernel, name, kernel_h=kernel, kernel_w=kernel, **window)

    def _windowed(
        self,
        builtin: str,
        operands: list[Value],
        channels: int,
        kernel: int,
        name: str | None,
        stride: int = 1,
        dilation: int = 1,
        padding: str = "same",
        activation: str | None = None,
        **options: Any,
    ) -> Value:
        batch, *sizes, _ = operands[0].shape
        lost = 0 if padding == "same" else (kernel - 1) * dilation
        shape = (batch, *(math.ceil((size - lost) / stride) for size in sizes), channels)
        options |= {"stride_h": stride, "stride_w": stride, "dilation_h": dilation, "dilation_w": dilation}
        options |= {"padding": schema.PADDINGS.index(padding), "activation": schema.ACTIVATIONS.index(activation)}
        return self.op(builtin, operands, self._result(operands[0], shape, name), **options)

    def dense(self, x: Value, units: int, name: str | None = None) -> Value:
        operands = [x, *self.weights(x, (units, x.shape[-1]), per_channel=False)]
        return self.op("FULLY_CONNECTED", operands, self._result(x, (math.prod(x.shape[:-1]), units), name))

    def elementwise(self, builtin: str, *operands: Value, name: str | None = None, **options: Any) -> Value:
        shape = np.broadcast_shapes(*(operand.shape for operand in operands))
        return self.op(builtin, operands, self._result(operands[0], shape, name), **options)

    def concat(self, members: Sequence[Value], axis: int = 3, name: str | None = None) -> Value:
        shape = list(members[0].shape)
        shape[axis] = sum(member.shape[axis] for member in members)
        return self.op("CONCATENATION", members, self._result(members[0], shape, name), axis=axis)

    def split(self, x: Value, count: int, axis: int) -> list[Value]:
        shape = [dim // count if index == axis else dim for index, dim in enumerate(x.shape)]
        parts = [self.like(x, shape) for _ in range(count)]
        self.op("SPLIT", [self.constant(axis), x], *parts, count=count)
        return parts

    def slice(self, x: Value, begin: Sequence[int], size: Sequence[int]) -> Value:
        return self.op("SLICE", [x, self.constant(begin), self.constant(size)], self.like(x, size))

    def pad(self, x: Value, pads: Sequence[tuple[int, int]]) -> Value:
        shape = [dim + sum(pair) for dim, pair in zip(x.shape, pads)]
        return self.op("PAD", [x, self.constant(pads)], self.like(x, shape))

    def reshape(self, x: Value, shape: Sequence[int], name: str | None = None) -> Value:
        whole = [math.prod(x.shape) // -math.prod(shape) if dim < 0 else dim for dim in shape]
        return self.op("RESHAPE", [x, self.constant(shape)], self._result(x, whole, name))

    def _result(self, x: Value, shape: Sequence[int], name: str | None) -> Value:
        return self.like(x, shape, **({"name": name} if name else {}))


class ModelBuilder:
    def __init__(self, seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)
        self.buffers: list[Fields] = [{}]
        self.graphs: list[Graph] = []
        self.metadata: dict[str, bytes] = {}
        self.signatures: dict[str, Graph] = {}
        """Each calls its inputs `in0`, `in1` and so on, and its outputs `out0`."""
        self.main = self.graph("main")

    def graph(self, name: str) -> Graph:
        self.graphs.append(Graph(self, name))
        return self.graphs[-1]

    def buffer(self, data: bytes) -> int:
        self.buffers.append({"data": data})
        return len(self.buffers) - 1

    def build(self) -> bytes:
        builder = Builder()
        codes: dict[tuple[str, bool], int] = {}

        def tables(fields: Layout, rows: Sequence[Fields]) -> list[Reference]:
            return [write_table(builder, fields, row) for row in rows]

        def tensor(row: Fields) -> Fields:
            quantization = row["quantization"]
            return {**row, "quantization": quantization and write_table(builder, schema.QUANTIZATION, quantization)}

        def operator(row: Fields) -> Fields:
            name, fields = row["type"], schema.OPTIONS.get(row["type"])
            code = codes.setdefault((name, row["custom_options"] is not None), len(codes))
            options = schema.options_field(name)
            table = fields and write_table(builder, fields, row["options"])
            return {
                **row,
                "code": code,
                "options": None,
                options: table,
                f"{options}_type": schema.OPTIONS_TYPES.get(name),
            }

        def subgraph(graph: Graph) -> Fields:
            return {
                "name": graph.name,
                "tensors": tables(schema.TENSOR, [tensor(row) for row in graph.tensors]),
                "operators": tables(schema.OPERATOR, [operator(row) for row in graph.operators]),
                "inputs": [value.index for value in graph.inputs],
                "outputs": [value.index for value in graph.outputs],
            }

        def signature(key: str, graph: Graph) -> Fields:
            inputs, outputs = (
                tables(
                    schema.SIGNATURE_TENSOR, [{"name": f"{word}{at}", "tensor": x.index} for at, x in enumerate(end)]
                )
                for word, end in (("in", graph.inputs), ("out", graph.outputs))
            )
            return {"key": key, "subgraph": graph.index, "inputs": inputs, "outputs": outputs}

        metadata = [{"name": name, "buffer": len(self.buffers) + at} for at, name in enumerate(self.metadata)]
        root = {
            "version": 3,
            "buffers": tables(schema.BUFFER, [*self.buffers, *({"data": data} for data in self.metadata.values())]),
            "subgraphs": tables(schema.SUBGRAPH, [subgraph(graph) for graph in self.graphs]),
            "codes": tables(schema.CODE, [_code(name, is_custom) for name, is_custom in codes]),
            "metadata": tables(schema.METADATA, metadata),
            "signatures": tables(schema.SIGNATURE, [signature(*entry) for entry in self.signatures.items()]),
        }
        builder.Finish(write_table(builder, schema.MODEL, root).offset, schema.IDENTIFIER)
        return bytes(builder.Output())


def _code(name: str, is_custom: bool) -> Fields:
    number = schema.BUILTIN_CODES["CUSTOM" if is_custom else name]
    version = 2 if name == "BROADCAST_TO" else 1  # It never had a first.
    return {"short_code": min(number, 127), "code": number, "custom": name if is_custom else None, "version": version}
