"""A lowered operator as a primitive and its inputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from groupinfo.graph import Array, Op, Tensor
from groupinfo.schemas.ms import TYPE_IDS, Primitive
from groupinfo.schemas.ms_operators import BY_KIND
from groupinfo.schemas.ms_primitives import fields_of

_SIZED_ONLY = ("custom", "map", "transform", "update", "nonzero", "sized_as")


def is_vendor(op: Op) -> bool:
    """Whether an operator is nobody's standard one, and so needs a kernel that its user has."""
    return op.kind in ("custom", "trans_layout_after_slice") and "vendor" in op.attrs and not op.attrs.get("rule")


def is_opaque(op: Op) -> bool:
    """Whether an operator is written as it is: a vendor's, or a primitive of a `.ms` that we only know the size of."""
    copied = op.kind in _SIZED_ONLY and isinstance(op.origin, Primitive) and fields_of(op.origin.name) is not None
    return copied or is_vendor(op)


def spelt(op: Op, tensors: Mapping[str, Tensor]) -> tuple[Primitive, list[str | Array]]:
    """The primitive, and for each input a tensor's name or a new constant."""
    inputs: list[str | Array] = [name for name in op.inputs if name]
    if is_vendor(op):
        attributes = {name: _attribute_bytes(value) for name, value in op.attrs["vendor"].items()}
        return Primitive("Custom", {"type": op.type, "attr": attributes}), inputs
    if is_opaque(op):
        return op.origin, list(op.reads)
    # A scalar's shape would be a constant without data, which the runtime takes for one that is yet to be computed.
    spelling = BY_KIND["squeeze" if op.kind == "reshape" and not op.attrs["shape"] else op.kind]
    source, result = (TYPE_IDS.get(tensors[names[0]].dtype or "") for names in (op.reads, op.writes))
    attrs = {**op.attrs, "type": (result,), "src_t": source, "dst_t": result}
    for role in spelling.params:
        if role in op.params:
            inputs.append(op.params[role])
        elif attrs.get(role) is not None:
            inputs.append(_parameter(role, attrs[role]))
    return spelling.primitive_for(attrs), inputs


def _parameter(role: str, value: Any) -> Array:
    array = np.array(value, np.float32 if role in ("value", "iou_threshold", "score_threshold") else np.int32, ndmin=1)
    return array.reshape(-1, 2) if role in ("pads", "crops") else array


def _attribute_bytes(value: Any) -> bytes:
    """Bytes stay as they are. All else is text, with commas between a list's items."""
    if isinstance(value, bytes | memoryview):
        return bytes(value)
    if isinstance(value, np.ndarray):
        value = value.ravel().tolist()
    if isinstance(value, tuple | list):
        return b",".join(map(_attribute_bytes, value))
    return str(int(value) if isinstance(value, bool) else value).encode()
