"""TensorFlow Lite (LiteRT) models. A signature picks the main graph; every other subgraph is a function."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from groupinfo import limits
from groupinfo.errors import ModelError, not_found
from groupinfo.graph import ABSENT, Call, Model, Network, Op, Open, Role, Tensor
from groupinfo.graph.names import unique_names
from groupinfo.readers.source import Source
from groupinfo.readers.tflite.operators import Stored, Translation, translate_builtin, translate_custom
from groupinfo.readers.tflite.tensors import outside_contents, read_tensor
from groupinfo.readers.tflite.variables import with_variables
from groupinfo.schemas import FileBytes
from groupinfo.schemas import tflite as schema
from groupinfo.schemas.flatbuffer import Buffer, Table, defaults

type Fields = dict[str, Any]
_ENDS = ("inputs", "outputs")
_ASSUMED_WITH = {
    schema.COMPRESSION_METADATA: "the compressed weights are unpacked outside the arena (SetDecompressionMemory)",
    schema.PLAN_METADATA: "the plan that the file already carries is replaced by this one",
}


def read(source: Source) -> Model:
    file = _File(source.data)
    networks = with_variables([file.network(index) for index in range(len(file.subgraphs))])
    signature = _chosen_signature(file.root["signatures"] or (), source.signature)
    main = _entry(networks, signature["subgraph"] if signature else 0, "subgraph")
    aliases = _aliases(signature, list(main.tensors)) if signature else {}
    functions = {network.name: network for network in networks if network is not main}
    metadata = {table.read(schema.METADATA)["name"] for table in file.root["metadata"] or ()}
    assumptions = tuple(assumption for name, assumption in _ASSUMED_WITH.items() if name in metadata)
    return Model(
        "tflite", main, functions, aliases=aliases, assumptions=assumptions, default_target="tflm", origin=source.data
    )


def _chosen_signature(tables: Iterable[Table], wanted: str | None) -> Fields | None:
    """The one asked for, or else that of the first subgraph, which is the one that runtimes start."""
    signatures = [table.read(schema.SIGNATURE) for table in tables]
    if wanted is None:
        return next((signature for signature in signatures if signature["subgraph"] == 0), None)
    by_key = {signature["key"] or "": signature for signature in signatures}
    if wanted not in by_key:
        raise not_found("signature", wanted, by_key)
    return by_key[wanted]


def _aliases(signature: Fields, names: Sequence[str]) -> dict[str, str]:
    tables = *(signature["outputs"] or ()), *(signature["inputs"] or ())
    entries = (table.read(schema.SIGNATURE_TENSOR) for table in tables)
    return {entry["name"] or "": _entry(names, entry["tensor"], "tensor") for entry in entries}


def _entry[T](entries: Sequence[T], index: int, what: str) -> T:
    if not 0 <= index < len(entries):
        raise ModelError(f"the file is damaged: it refers to {what} {index}, and has {len(entries)}")
    return entries[index]


class _File:
    def __init__(self, data: FileBytes) -> None:
        self.root = Buffer(data).root().read(schema.MODEL)
        self.subgraphs = [table.read(schema.SUBGRAPH) for table in self.root["subgraphs"] or ()]
        operators = sum(len(subgraph["operators"] or ()) for subgraph in self.subgraphs)
        limits.check_limit(operators, limits.OPERATORS, "operators")
        self._codes = [table.read(schema.CODE) for table in self.root["codes"] or ()]
        self._functions = unique_names((subgraph["name"] for subgraph in self.subgraphs), "subgraph")
        self._custom_bytes = 0

    def network(self, index: int) -> Network:
        subgraph = self.subgraphs[index]
        tables = subgraph["tensors"] or ()
        stored = [table.read(schema.TENSOR) for table in tables]
        names = unique_names((fields["name"] for fields in stored), "tensor")
        inputs, outputs = (tuple(_entry(names, at, "tensor") for at in subgraph[end] or ()) for end in _ENDS)
        ops = tuple(
            self._op(position, table, names, stored) for position, table in enumerate(subgraph["operators"] or ())
        )

        written = {name for op in ops for name in op.writes}.union(inputs)
        used = written.union(outputs, (name for op in ops for name in op.reads))
        worked_in = {name for op in ops if op.kind == "custom" for name in op.reads}
        tensors = {}
        for position, (name, table, fields) in enumerate(zip(names, tables, stored)):
            raw = self._contents(fields["buffer"])
            # An operand that has neither contents nor a producer is a custom operator's working memory.
            workspace = name in worked_in and name not in written and not raw and not fields["external_buffer"]
            if fields["is_variable"] or workspace or schema.DTYPES.get(fields["type"]) == "resource":
                role = Role.STATE
            else:
                role = Role.ACTIVATION if name in written or not (raw or name in used) else Role.CONSTANT
            tensors[name] = read_tensor(name, position, table, fields, role, raw)

        ranked = {name for name, fields in zip(names, stored) if fields["shape"] or fields["has_rank"]}
        batched = any(_leads_open(tensors[name]) for name in inputs)
        for op in ops:
            for name in op.writes:
                tensors[name] = _as_result(tensors[name], op, name in ranked, batched)
        spare = tuple(
            replace(tensor, shape=tensor.origin.shape) for name, tensor in tensors.items() if name not in used
        )
        return Network(
            self._functions[index], ops, tensors, inputs, outputs, origin=schema.SubgraphOrigin(index, spare)
        )

    def _contents(self, index: int) -> memoryview | None:
        if not index:
            return None
        table = _entry(self.root["buffers"] or (), index, "buffer")
        fields = table.read(schema.BUFFER)
        return fields["data"] or outside_contents(table, fields)

    def _op(self, position: int, table: Table, names: Sequence[str], tensors: Sequence[Fields]) -> Op:
        fields = table.read(schema.OPERATOR)
        operands, outputs = (
            tuple(ABSENT if at == -1 else _entry(names, at, "tensor") for at in fields[end] or ()) for end in _ENDS
        )
        op_type, translation = self._translate(table, fields, tensors)
        roles = translation.roles(len(operands))
        data = {role: name for role, name in zip(roles, operands) if isinstance(role, int)}
        inputs = tuple(data.get(index, ABSENT) for index in range(max(data, default=-1) + 1))
        arguments = inputs[1:] if translation.kind == "branch" else inputs
        return Op(
            f"{op_type}_{position}",
            translation.kind,
            op_type,
            inputs,
            outputs,
            dict(translation.attrs),
            {role: name for role, name in zip(roles, operands) if isinstance(role, str) and name},
            calls=tuple(Call(_entry(self._functions, at, "subgraph"), arguments) for at in translation.subgraphs),
            origin=schema.OperatorOrigin(table.position, roles),
        )

    def _translate(self, table: Table, fields: Fields, tensors: Sequence[Fields]) -> tuple[str, Translation]:
        code = _entry(self._codes, fields["code"], "operator code")
        number = schema.builtin_code(code)
        op_type = schema.BUILTINS.get(number, f"BUILTIN_{number}")
        if op_type == "CUSTOM":
            op_type = code["custom"] or op_type
            raw = fields["custom_options"] or outside_contents(table, fields) or b""
            self._custom_bytes += len(raw)  # Many operators may point at the same ones.
            limits.check_limit(self._custom_bytes, 16 * len(table.buffer.data), "bytes of custom options")
            if op_type.startswith("Flex"):
                from groupinfo.readers.tflite.flex import translate_flex

                if known := translate_flex(bytes(raw), *(len(fields[end] or ()) for end in _ENDS)):
                    return op_type, known
            return op_type, translate_custom(op_type, bytes(raw))
        layout, stored = schema.OPTIONS.get(op_type, ()), schema.options_of(op_type, fields)
        options = stored.read(layout) if stored and layout else defaults(layout)
        operands, results = ([None if at < 0 else tensors[at] for at in fields[end] or ()] for end in _ENDS)
        return op_type, translate_builtin(op_type, Stored(options, operands, results))


def _as_result(tensor: Tensor, op: Op, ranked: bool, batched: bool) -> Tensor:
    """What a result's stored shape is worth, should no rule give one."""
    if not ranked and tensor.role is Role.ACTIVATION:
        return replace(tensor, shape=None)
    # A vendor's open leading dimension is the batch. That of a TensorFlow operator may well depend on the data.
    vendor = "vendor" in op.attrs and not op.type.startswith("Flex")
    if vendor and batched and tensor.shape and _leads_open(tensor):
        return replace(tensor, shape=(1, *tensor.shape[1:]))
    return tensor


def _leads_open(tensor: Tensor) -> bool:
    return any(isinstance(dim, Open) for dim in (tensor.shape or ())[:1])
