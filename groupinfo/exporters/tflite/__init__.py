"""Writing a plan into a .tflite: the operators' order, and the offsets that TFLite Micro reads from its metadata."""

import struct
from collections.abc import Mapping
from typing import BinaryIO

from groupinfo.errors import ExportError
from groupinfo.exporters.tflite.rewriting import Rewrite
from groupinfo.exporters.tflite.splice import Entry, Splice, field_of
from groupinfo.graph import Model, Network, Role
from groupinfo.planning.plan import Plan
from groupinfo.schemas import tflite as schema
from groupinfo.schemas.flatbuffer import Table

_ALIGNMENT = 16
_LARGEST_OFFSET = 2**31 - 1
_CONTROL_FLOW = ("IF", "WHILE", "CALL_ONCE")


def write_tflite(model: Model, plan: Plan, stream: BinaryIO) -> None:
    """Write the file that an inferred model was read from, with the plan's order and offsets and the model's shapes."""
    _check_plan(model, plan)
    for network in model.main.walk():
        _check_operators(network)
        _check_tensors(network)
    splice = Splice(model.origin)
    root = splice.root.read(schema.MODEL)
    rewrite = Rewrite(splice, model, plan)
    _, numbers = rewrite.subgraph(model.main, plan, is_main=True)
    outputs = {numbers[name]: name for name in model.main.outputs}
    signatures = [_signature(splice, table, rewrite, outputs) for table in root["signatures"] or ()]
    metadata = _metadata(splice, root["metadata"] or [], rewrite)
    lists = {"subgraphs": rewrite.subgraphs, "codes": rewrite.codes, "buffers": rewrite.buffers}
    splice.write({**lists, "signatures": signatures, "metadata": metadata}, stream)


def _check_plan(model: Model, plan: Plan) -> None:
    if model.format != "tflite" or model.origin is None:
        raise ExportError("only a whole model that was read from a .tflite can be written as one; try .h or .ms")
    if model.main.origin.index != 0:
        raise ExportError("TFLite Micro runs only a file's first subgraph, and this signature starts another")
    if not plan.complete:
        raise ExportError(f"the plan is not complete: {plan.unknown}")
    if plan.target != "tflm":
        raise ExportError(f"a .tflite needs a plan for --target tflm, not {plan.target}")
    if plan.options.align % _ALIGNMENT:
        raise ExportError(f"TFLite Micro needs an alignment of {_ALIGNMENT} or more, not {plan.options.align}")
    if plan.arena_bytes > _LARGEST_OFFSET:
        raise ExportError(f"an arena of {plan.arena_bytes:,} bytes is past the 2 GiB that a .tflite can describe")


def _check_operators(network: Network) -> None:
    for op in network.ops:
        if op.type == "ethos-u":
            raise ExportError("Vela has compiled this model's offsets into it; export the model that Vela was given")
        if op.calls and (op.type not in _CONTROL_FLOW or any(call.recursive for call in op.calls)):
            raise ExportError(f"{op.name} calls a subgraph in a way that TFLite Micro cannot run")
        if op.kind == "assign_variable" and len({network.tensors[name].nbytes for name in op.reads} - {None, 0}) > 1:
            raise ExportError(f"{op.name} changes the size of its variable, which TFLite Micro fixes at the start")


def _check_tensors(network: Network) -> None:
    for tensor in network.tensors.values():
        if tensor.role is Role.STATE or tensor.origin is None:
            continue
        if tensor.dtype != tensor.origin.dtype:
            raise ExportError(f"{tensor.name} is {tensor.origin.dtype} in the file, and cannot become {tensor.dtype}")
        if tensor.constant and tensor.shape == tensor.origin.shape:
            continue
        if not tensor.exact:
            raise ExportError(f"TFLite Micro needs a fixed shape for every tensor: {tensor.note or tensor.name}")
        if max(tensor.shape or (), default=0) > _LARGEST_OFFSET:
            raise ExportError(f"{tensor.name} has a dimension past what a .tflite can hold")


def _signature(splice: Splice, table: Table, rewrite: Rewrite, outputs: Mapping[int, str]) -> Entry:
    """A signature under the new numbering. That of the main graph gives exactly its outputs."""
    signature = table.read(schema.SIGNATURE)
    numbering, is_main = rewrite.numbering.get(signature["subgraph"]), signature["subgraph"] == 0
    if numbering is None:
        return table
    ends: dict[str, list[Entry]] = {"inputs": [], "outputs": []}
    unnamed = dict(outputs) if is_main else {}
    for end, entries in ends.items():
        for entry in signature[end] or ():
            number = numbering.get(entry.read(schema.SIGNATURE_TENSOR)["tensor"])
            if number is not None and (end == "inputs" or not is_main or number in outputs):
                entries.append(splice.edited(entry, schema.SIGNATURE_TENSOR, tensor=number))
                if end == "outputs":
                    unnamed.pop(number, None)
    ends["outputs"] += [splice.new(schema.SIGNATURE_TENSOR, name=name, tensor=at) for at, name in unnamed.items()]
    return splice.edited(table, schema.SIGNATURE, **ends)


def _metadata(splice: Splice, tables: list[Table], rewrite: Rewrite) -> list[Entry]:
    """The file's metadata with one plan in it. An earlier plan of the same length is overwritten where it lies."""
    offsets = [offset for subgraph in rewrite.offsets for offset in subgraph]
    data = struct.pack(f"<{3 + len(offsets)}i", 0, len(rewrite.offsets), len(offsets), *offsets)
    entries = {table: table.read(schema.METADATA) for table in tables}
    renumbered = any(before != after for numbers in rewrite.numbering.values() for before, after in numbers.items())
    if renumbered and any(entry["name"] == schema.COMPRESSION_METADATA for entry in entries.values()):
        raise ExportError("this model's compressed weights are listed by tensor number; compress it after exporting")
    earlier = {table: entry["buffer"] for table, entry in entries.items() if entry["name"] == schema.PLAN_METADATA}
    if len(earlier) == 1 and 0 < (index := min(earlier.values())) < len(rewrite.buffers):
        buffer = rewrite.buffers[index]
        if isinstance(buffer, Table) and len(buffer.read(schema.BUFFER)["data"] or b"") == len(data):
            splice.overwrite(buffer, field_of(schema.BUFFER, "data"), data)
            return list(tables)
    entry = splice.new(schema.METADATA, name=schema.PLAN_METADATA, buffer=rewrite.add_buffer(data))
    return [*(table for table in tables if table not in earlier), entry]
