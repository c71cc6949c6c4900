"""Tensors as ONNX declares and stores them. Contents are decoded only when somebody asks."""

import math
from functools import partial
from typing import Any

import numpy as np

from groupinfo import limits
from groupinfo.errors import ModelError
from groupinfo.graph import Array, Data, Items, Open, Role, Shape, Tensor
from groupinfo.graph.dtypes import BITS
from groupinfo.readers.elements import DECODED_TYPES, decode, stored_bytes
from groupinfo.readers.external import external_data
from groupinfo.readers.source import Source
from groupinfo.schemas.onnx import DTYPES, EXTERNAL

_LISTED = {
    "float32": ("float_data", "<f4"),
    "complex64": ("float_data", "<f4"),
    "float64": ("double_data", "<f8"),
    "complex128": ("double_data", "<f8"),
    "int64": ("int64_data", "<i8"),
    "uint64": ("uint64_data", "<u8"),
    "uint32": ("uint64_data", "<u4"),
}
"""Where a tensor without raw bytes lists its numbers. Every other type has its bit patterns in `int32_data`."""


def dtype_of(code: int | None) -> str | None:
    """A type that is newer than our table gets a name that has no size, so that no other is taken for it."""
    return DTYPES.get(code, f"type_{code}") if code else None


def declared(name: str, stored: Any) -> Tensor:
    """A tensor from the type that the file declares for it. An optional value counts as present."""
    if stored.HasField("tensor_type"):
        stored = stored.tensor_type
        shape = tuple(map(_dimension, stored.shape.dim)) if stored.HasField("shape") else None
        return Tensor(name, dtype_of(stored.elem_type), shape)
    if stored.HasField("optional_type"):
        return declared(name, stored.optional_type.elem_type)
    if stored.HasField("sequence_type"):
        item = declared(name, stored.sequence_type.elem_type)
        items = Items(Open(), (Open(),) if item.shape is None else item.shape, item.dtype)
        return Tensor(name, "variant", (), items=items)
    return Tensor(name, "variant", ()) if stored.HasField("map_type") else Tensor(name)


def _dimension(dim: Any) -> int:
    size: int = dim.dim_value
    if size > 0 or (size == 0 and dim.HasField("dim_value")):
        return size
    # Converters write these for a dimension that has no name. They do not make two dimensions equal.
    return Open(None if dim.dim_param in ("", "?", "None", "-1") else dim.dim_param)


def constant(name: str, stored: Any, source: Source) -> Tensor:
    dtype, shape, note = dtype_of(stored.data_type), tuple(stored.dims), None
    if dtype is None or dtype not in DECODED_TYPES:
        data = Data.absent(f"the elements of {name} ({dtype or 'of no type'}) cannot be decoded")
    elif stored.data_location == EXTERNAL:
        place = {entry.key: entry.value for entry in stored.external_data}
        offset, length = int(place.get("offset") or 0), int(place.get("length") or stored_bytes(dtype, shape))
        data = external_data(
            source.path, place.get("location", ""), offset, length, partial(decode, name, dtype, shape)
        )
        if dtype == "int64" and math.prod(shape) <= 2 * limits.RANK:  # It may be a shape, and so the cause of a gap.
            note = f"{name} is external data, which analysis never opens; save the model with small tensors inside it"
    else:
        data = Data(lambda: decode(name, dtype, shape, _inline_bytes(stored, dtype, source)), math.prod(shape))
    return Tensor(name, dtype, shape, Role.CONSTANT, data, note=note)


def sparse_constant(name: str, stored: Any, source: Source) -> Tensor:
    """A sparse tensor as the dense one that runtimes make of it."""
    values, indices = constant(name, stored.values, source), constant(name, stored.indices, source)
    assert values.data and indices.data
    shape = tuple(stored.dims)
    data = Data(partial(_densified, name, shape), math.prod(shape), (values.data, indices.data))
    return Tensor(name, values.dtype, shape, Role.CONSTANT, data)


def _densified(name: str, shape: Shape, values: Array, indices: Array) -> Array:
    try:
        dense = np.zeros(shape, values.dtype)
        dense.flat[indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), shape)] = values
    except (IndexError, TypeError, ValueError) as error:
        raise ModelError(f"the sparse tensor {name} is damaged: {error}") from error
    return dense


def _inline_bytes(stored: Any, dtype: str, source: Source) -> bytes | memoryview:
    if span := stored.left_in_file:
        return memoryview(source.data)[span[0] : span[-1]]
    if stored.HasField("raw_data"):
        return bytes(stored.raw_data)
    field, layout = _LISTED.get(dtype, ("int32_data", f"<u{max(1, BITS[dtype] // 8)}"))
    return np.array(getattr(stored, field)).astype(layout).tobytes()
