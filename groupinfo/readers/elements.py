"""A tensor's elements from the little-endian bytes in which every format stores them."""

import math

import numpy as np

from groupinfo.errors import ModelError
from groupinfo.graph import Array, Shape
from groupinfo.graph.dtypes import BITS, NUMPY_TYPES

_PACKED = ("int4", "uint4", "int2", "uint2")

DECODED_TYPES = NUMPY_TYPES.union(_PACKED, ["bfloat16"])
"""Those that numpy lacks are decoded to the next wider one that it has."""


def stored_bytes(dtype: str, shape: Shape) -> int:
    return (math.prod(map(int, shape)) * BITS[dtype] + 7) // 8


def decode(name: str, dtype: str, shape: Shape, raw: bytes | memoryview, padded: bool = False) -> Array:
    """`padded`: the format allows spare bytes after the last element."""
    size = stored_bytes(dtype, shape)
    if len(raw) < size or (len(raw) > size and not padded) or min(shape, default=0) < 0:
        raise ModelError(f"the file is damaged: {name} has {len(raw):,} bytes, which do not make {dtype} {list(shape)}")
    elements = _flat(dtype, memoryview(raw)[:size])
    try:
        return elements[: math.prod(shape)].reshape(shape)
    except ValueError as error:  # An empty tensor can claim any other dimensions.
        raise ModelError(f"the file is damaged: {name} has the impossible shape {list(shape)}") from error


def _flat(dtype: str, raw: memoryview) -> Array:
    if dtype == "bfloat16":
        return (np.frombuffer(raw, "<u2").astype(np.uint32) << 16).view(np.float32)
    if dtype in _PACKED:
        # The first element is in the lowest bits. Moving each to the top of a byte and back extends its sign.
        bits = BITS[dtype]
        raised = np.frombuffer(raw, np.uint8)[:, None] << np.arange(8 - bits, -1, -bits, dtype=np.uint8)
        return raised.view(np.uint8 if dtype.startswith("u") else np.int8).ravel() >> (8 - bits)
    return np.frombuffer(raw, np.dtype(dtype).newbyteorder("<"))
