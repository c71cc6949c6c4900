"""Bringing a file's subgraphs in line with a sized, ordered and perhaps tiled model."""

import struct
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from groupinfo.errors import ExportError
from groupinfo.exporters.tflite.offsets import UNPLANNED, idle_offset, planned_offsets
from groupinfo.exporters.tflite.splice import Entry, Splice, field_of
from groupinfo.graph import ABSENT, Model, Network, Op, Role, Tensor
from groupinfo.planning.plan import Plan
from groupinfo.schemas import tflite as schema
from groupinfo.schemas.flatbuffer import Table

_STOCK_OPERATORS: dict[str, tuple[str, tuple[str, ...], dict[str | None, int]]] = {
    "slice": ("SLICE", ("begin", "size"), {"int8": 2, "int16": 4}),
    "pad": ("PAD", ("pads",), {"int8": 2, "int16": 3}),
    "concat": ("CONCATENATION", (), {"int8": 2, "int16": 3}),
}
"""The operators that tiling adds: the builtin, its operands after the data, and its first version for each type."""


class Rewrite:
    """The root's lists as they are to be written, and the offset of every tensor."""

    def __init__(self, splice: Splice, model: Model, plan: Plan) -> None:
        self._splice, self._arena_bytes = splice, plan.arena_bytes
        self._planned = planned_offsets(model.main, plan)
        root = splice.root.read(schema.MODEL)
        self._old_subgraphs: list[Table] = root["subgraphs"]
        self.subgraphs: list[Entry] = list(root["subgraphs"])
        self.buffers: list[Entry] = root["buffers"] or [splice.new(schema.BUFFER)]
        self.codes: list[Entry] = list(root["codes"] or ())
        self._code_indices = {
            schema.builtin_code(table.read(schema.CODE)): index for index, table in enumerate(root["codes"] or ())
        }
        self.offsets: list[list[int]] = [[] for _ in self.subgraphs]
        for network in model.functions.values():
            self.offsets[network.origin.index] = [idle_offset(tensor) for tensor in network.tensors.values()]
        self.numbering: dict[int, dict[int, int]] = {}
        """For each subgraph that was rewritten, from the old index of each tensor that stays to its new one."""

    def add_buffer(self, data: bytes) -> int:
        self.buffers.append(self._splice.new(schema.BUFFER, data=data))
        return len(self.buffers) - 1

    def subgraph(self, network: Network, plan: Plan, is_main: bool = False) -> tuple[int, dict[str, int]]:
        """Write a network. Returns the index of its subgraph, and that of each tensor."""
        index = self._claim(network)
        ops = [step.op for step in plan.steps]
        if {op.name for op in ops} != {op.name for op in network.ops if op.kind != "barrier"}:
            raise ExportError("the plan was not made for this model")
        used = network.used()
        tensors = [tensor for name, tensor in network.tensors.items() if name in used]
        stays = {t.name for t in tensors if t.origin and (not is_main or t.name == t.origin.name)}

        # Old tensors keep their order, so that their numbers change only if some have gone.
        spare = {tensor.origin.index: self._within_arena(tensor) for tensor in network.origin.spare}
        old = spare | {tensor.origin.index: tensor for tensor in tensors if tensor.name in stays}
        numbering = self.numbering[index] = {before: after for after, before in enumerate(sorted(old))}
        listed = [*(old[before] for before in numbering), *(tensor for tensor in tensors if tensor.name not in stays)]
        unused = {numbering[before] for before in spare}
        numbers = {ABSENT: -1} | {tensor.name: at for at, tensor in enumerate(listed) if at not in unused}
        self.offsets[index] = [
            idle_offset(tensor) if at in unused else self._planned.get(tensor.name, UNPLANNED)
            for at, tensor in enumerate(listed)
        ]

        table = self._old_subgraphs[network.origin.index]
        changes: dict[str, Any] = {
            "tensors": [self._tensor(tensor, renamed=at >= len(old)) for at, tensor in enumerate(listed)],
            "inputs": tuple(numbers[name] for name in network.inputs),
            "outputs": tuple(numbers[name] for name in network.outputs),
            "operators": [
                self._copy(op, plan, numbers, numbering) if op.origin else self._stock(op, network, numbers)
                for op in ops
            ],
        }
        stored = self._splice.read(table, schema.SUBGRAPH)["operators"]
        if is_main and stored and len(stored) == len(ops) and set(stored) == set(changes["operators"]):
            self._splice.overwrite(table, field_of(schema.SUBGRAPH, "operators"), changes.pop("operators"))
        self.subgraphs[index] = self._splice.edited(table, schema.SUBGRAPH, **changes)
        return index, numbers

    def _claim(self, network: Network) -> int:
        """A tensor has one offset, so each further use of a subgraph gets a copy of it."""
        index: int = network.origin.index
        if index not in self.numbering:
            return index
        keeps_state = any(t.role is Role.STATE and t.origin.dtype != "resource" for t in network.tensors.values())
        if keeps_state or any(op.kind in ("custom", "random", "call_once") for op in network.ops):
            raise ExportError(f"the subgraph {network.name} may keep state and runs from several places")
        self.subgraphs.append(self._old_subgraphs[index])
        self.offsets.append([])
        return len(self.subgraphs) - 1

    def _within_arena(self, spare: Tensor) -> Tensor:
        """The runtime finds room even for a tensor that nothing uses, so one that would stick out is emptied."""
        too_large = spare.role is Role.ACTIVATION and (spare.nbytes or 0) > self._arena_bytes
        return replace(spare, shape=(0,)) if too_large else spare

    def _tensor(self, tensor: Tensor, renamed: bool) -> Entry:
        origin = tensor.origin
        if origin is None:
            assert tensor.data and tensor.dtype == "int32"
            values = tensor.data.array().ravel().tolist()
            buffer = self.add_buffer(struct.pack(f"<{len(values)}i", *values))
            return self._splice.new(
                schema.TENSOR, name=tensor.name, shape=tensor.shape, type=schema.DTYPE_CODES["int32"], buffer=buffer
            )
        changes: dict[str, Any] = {"name": tensor.name} if renamed else {}
        if tensor.role is not Role.STATE and tensor.shape != origin.shape:
            changes |= {"shape": tensor.shape, "shape_signature": None, "has_rank": True}
        table = self._splice.table_at(origin.position)
        return self._splice.edited(table, schema.TENSOR, **changes) if changes else table

    def _copy(self, op: Op, plan: Plan, numbers: Mapping[str, int], numbering: Mapping[int, int]) -> Entry:
        table = self._splice.table_at(op.origin.position)
        stored = self._splice.read(table, schema.OPERATOR)
        operands = [op.params.get(at, ABSENT) if isinstance(at, str) else op.inputs[at] for at in op.origin.operands]
        changes: dict[str, Any] = {
            "inputs": tuple(numbers[name] for name in operands),
            "outputs": tuple(numbers[name] for name in op.outputs),
            "intermediates": tuple(numbering.get(at, -1) for at in stored["intermediates"] or ()),
        }
        fields, options = schema.OPTIONS.get(op.type, ()), {}
        if "padding" in op.attrs:
            options["padding"] = schema.PADDINGS.index(op.attrs["padding"])
        for position, call in enumerate(op.calls):
            if call.body:
                options[fields[position].name], _ = self.subgraph(call.body, plan.bodies[op.name, position])
        if options and stored["options"]:
            changes["options"] = self._splice.edited(stored["options"], fields, **options)
        return self._splice.edited(table, schema.OPERATOR, **changes)

    def _stock(self, op: Op, network: Network, numbers: Mapping[str, int]) -> Entry:
        if op.kind not in _STOCK_OPERATORS:
            raise ExportError(f"{op.name} ({op.type}) has no counterpart in TFLite Micro")
        builtin, parameters, versions = _STOCK_OPERATORS[op.kind]
        code = schema.BUILTIN_CODES[builtin]
        if code not in self._code_indices:
            version = versions.get(network.tensors[op.outputs[0]].dtype, 1)
            self._code_indices[code] = len(self.codes)
            self.codes.append(self._splice.new(schema.CODE, short_code=code, code=code, version=version))
        return self._splice.new(
            schema.OPERATOR,
            code=self._code_indices[code],
            inputs=tuple(numbers[name] for name in (*op.inputs, *(op.params[name] for name in parameters))),
            outputs=tuple(numbers[name] for name in op.outputs),
            options_type=schema.OPTIONS_TYPES.get(builtin),
            options=self._splice.new(schema.OPTIONS[builtin], **op.attrs) if builtin in schema.OPTIONS else None,
        )
