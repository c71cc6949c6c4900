"""A MetaGraph's nodes as operators. `schemas.ms_operators` has what follows from the primitive alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from groupinfo.errors import ModelError
from groupinfo.graph import Op, Tensor
from groupinfo.ops.node import known_integer
from groupinfo.ops.opaque import vendor_kind
from groupinfo.readers import closures
from groupinfo.schemas import ms
from groupinfo.schemas.flatbuffer import Table, defaults
from groupinfo.schemas.ms_operators import spelling_of
from groupinfo.schemas.ms_primitives import PRIMITIVES, fields_of

type Tensors = Mapping[str, Tensor]

_CLOSURES = {
    "PartialFusion": closures.PARTIAL,
    "Switch": closures.SWITCH,
    "SwitchLayer": closures.SWITCH_LAYER,
    "Call": closures.APPLY,
}
_TYPED_LIKE = {"fill": "value", "range": "start", "one_hot": "on"}


def read_node(name: str, stored: Mapping[str, Any], names: Sequence[str], tensors: Tensors) -> Op:
    if stored["primitive"] is None:
        raise ModelError(f"the file is damaged: the node {name} has no operator")
    primitive = _primitive(stored["primitive"])
    inputs, outputs = (tuple(names[index] for index in stored[side] or ()) for side in ("inputIndex", "outputIndex"))
    device = None if stored["deviceType"] == -1 else stored["deviceType"]
    op = Op(name, "custom", primitive.name, inputs, outputs, device=device, origin=primitive)
    if primitive.name == "Custom":
        vendor_type = primitive.fields["type"] or op.type
        attrs = {"vendor": primitive.fields["attr"] or {}}
        return replace(op, kind=vendor_kind(vendor_type), type=vendor_type, attrs=attrs)
    if primitive.name in _CLOSURES:
        return replace(op, kind=_CLOSURES[primitive.name])
    if (spelling := spelling_of(primitive, len(inputs))) is None:
        return op
    operands = inputs[: spelling.operands]
    params = dict(zip(spelling.params, inputs[len(operands) :]))
    op = replace(op, kind=spelling.kind, inputs=operands, params=params, attrs=spelling.attrs(primitive.fields))
    return _REFINEMENTS[op.kind](op, tensors) if op.kind in _REFINEMENTS else op


def result_type(op: Op, tensors: Tensors) -> str | None:
    """The type of an operator's first result, where the primitive decides it and our kind would say otherwise."""
    if op.kind == "cast" and "type" in op.params:
        return ms.DTYPES.get(known_integer(tensors[op.params["type"]]) or 0)
    if op.kind in ("arg_max", "arg_min", "nonzero", "nms_per_class"):
        return "int32"
    if example := op.params.get(_TYPED_LIKE.get(op.kind, "")) or op.params.get("values"):
        return tensors[example].dtype
    return ms.DTYPES.get(op.attrs.get("dst_t") or op.attrs.get("data_type") or 0)


def _primitive(table: Table) -> ms.Primitive:
    union = table.read(ms.PRIMITIVE)
    number = union["value_type"]
    name = PRIMITIVES[number] if number < len(PRIMITIVES) else f"Primitive{number}"
    layout = fields_of(name) or ()
    fields = union["value"].read(layout) if union["value"] else defaults(layout)
    for field in layout:
        if (value := fields[field.name]) is not None and field.type == "table":
            rows = value.read(ms.MATRIX)["data"] or ()
            fields[field.name] = tuple(row.read(ms.MATRIX_ROW)["data"] or () for row in rows)
        elif value is not None and field.type == "[table]":
            entries = (entry.read(ms.ATTRIBUTE) for entry in value)
            fields[field.name] = {entry["name"] or "": entry["data"] or b"" for entry in entries}
    return ms.Primitive(name, fields)


def _quantization_cast(op: Op, _: Tensors) -> Op:
    return replace(op, kind="dequantize") if ms.DTYPES.get(op.attrs["dst_t"], "").startswith("float") else op


def _unknown(op: Op) -> Op:
    """With the shapes that the file stores."""
    return replace(op, kind="custom", inputs=op.reads, params={}, attrs={})


def _resize(op: Op, tensors: Tensors) -> Op:
    """The second input holds sizes or scales, of all four axes or of height and width."""
    if op.params:
        given = tensors[op.params["sizes"]]
        if given.constant and given.shape not in ((2,), (4,)):
            return _unknown(op)
        dropped = ("sizes", "axes") if given.shape == (4,) else ("sizes",)
        attrs = {name: value for name, value in op.attrs.items() if name not in dropped}
        op = replace(op, attrs=attrs, params={"scales" if given.dtype == "float32" else "sizes": given.name})
    # The runtime's cubic treats the borders in a way of its own.
    return replace(op, kind="sized_as", attrs={**op.attrs, "like": "resize"}) if op.attrs["method"] == "cubic" else op


def _tile(op: Op, _: Tensors) -> Op:
    axes = op.attrs.get("dims", ())
    return replace(op, attrs={"leading": True}) if axes == tuple(range(len(axes))) else _unknown(op)


def _conv_transpose(op: Op, _: Tensors) -> Op:
    return _unknown(op) if op.attrs["padding"] == "same" and any(op.attrs.get("output_padding", ())) else op


_REFINEMENTS: dict[str, Callable[[Op, Tensors], Op]] = {
    "quantize": _quantization_cast,
    "resize": _resize,
    "tile": _tile,
    "conv_transpose": _conv_transpose,
}
