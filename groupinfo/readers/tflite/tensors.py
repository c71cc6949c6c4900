"""A subgraph's tensors: their roles, stored shapes, quantisation and lazily decoded contents."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from groupinfo import limits
from groupinfo.errors import ModelError
from groupinfo.graph import Data, Open, Quantization, Role, Shape, Tensor
from groupinfo.graph.dims import stored_shape
from groupinfo.readers.elements import DECODED_TYPES, decode
from groupinfo.schemas import tflite as schema
from groupinfo.schemas.flatbuffer import Table


def outside_contents(table: Table, fields: dict[str, Any]) -> memoryview | None:
    """The bytes that a buffer or an operator keeps after the flatbuffer."""
    if fields["offset"] <= 1:
        return None
    table.buffer.check(fields["offset"], fields["size"])
    return memoryview(table.buffer.data)[fields["offset"] : fields["offset"] + fields["size"]]


def read_tensor(
    name: str, index: int, table: Table, fields: dict[str, Any], role: Role, raw: memoryview | None
) -> Tensor:
    stored, dtype = fields["shape"] or (), schema.DTYPES.get(fields["type"])
    limits.check_limit(len(stored), limits.RANK, f"the dimensions of {name}")
    if role is not Role.ACTIVATION and min(stored, default=0) < 0:
        raise ModelError(f"the file is damaged: {name} has the shape {list(stored)}")
    return Tensor(
        name,
        dtype,
        _changing_shape(stored, fields["shape_signature"]) if role is Role.ACTIVATION else stored,
        role,
        _data(name, dtype, stored, raw, fields) if role is Role.CONSTANT else None,
        _quantization(fields["quantization"]),
        origin=schema.TensorOrigin(table.position, index, name, dtype, stored),
    )


def _changing_shape(stored: Shape, signature: Sequence[int] | None) -> Shape:
    """Converters store a 1 where the signature is open. Any other number there was put in on purpose."""
    if not signature or len(signature) != len(stored):
        return stored_shape(stored)
    return tuple(Open() if dim < 0 or (dim == 1 and mark < 0) else dim for dim, mark in zip(stored, signature))


def _quantization(table: Table | None) -> Quantization | None:
    if table is None or not (fields := table.read(schema.QUANTIZATION))["scales"]:
        return None
    scales, zero_points = fields["scales"], fields["zero_points"] or (0,)
    if len(zero_points) != len(scales):
        zero_points = zero_points[:1] * len(scales)
    return Quantization(scales, zero_points, fields["axis"] if len(scales) > 1 else 0)


def _data(name: str, dtype: str | None, shape: Shape, raw: memoryview | None, fields: dict[str, Any]) -> Data:
    count = math.prod(shape)
    if fields["sparsity"]:
        return Data.absent(f"{name} is stored sparsely")
    if dtype not in DECODED_TYPES:
        return Data.absent(f"the values of {name} ({dtype}) are not decoded")
    if count and not raw:
        return Data.absent(f"the file holds no values for {name}")
    return Data(partial(decode, name, dtype, shape, raw or b"", padded=True), count)
