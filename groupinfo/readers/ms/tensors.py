"""A MetaGraph's tensors."""

import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from groupinfo.graph import Data, Quantization, Role, Shape, Tensor
from groupinfo.graph.dims import stored_shape
from groupinfo.graph.dtypes import NUMPY_TYPES
from groupinfo.readers.elements import decode
from groupinfo.readers.external import external_data
from groupinfo.schemas import ms

type Stored = Mapping[str, Any]

_decode = partial(decode, padded=True)


def read_tensor(name: str, stored: Stored, path: Path | None) -> Tensor:
    """A tensor as the file has it. Left-out dimensions read as a scalar's; `as_result` knows better."""
    dtype, shape = ms.DTYPES.get(stored["dataType"]), stored_shape(stored["dims"] or ())
    params = [table.read(ms.QUANT_PARAM) for table in stored["quantParams"] or ()]
    tensor = Tensor(name, dtype, shape, quantization=_quantization(params, dtype, shape))
    if tensor.quantization and any(means := tuple(param["meanCorr"] for param in params)):
        tensor = replace(tensor, origin=ms.Corrections(means))
    if not stored["data"] and not stored["externalData"]:
        return tensor
    packed = any(param["numBits"] not in (8, 16, 32) for param in params) and tensor.quantization is not None
    if packed or stored["weightQuantCompressType"] or stored["enableHuffmanCode"] or stored["quantClusters"]:
        data = Data.absent(f"{name} is stored compressed, which groupinfo does not decode")
    elif dtype not in NUMPY_TYPES:
        data = Data.absent(f"{name} is of a type that groupinfo does not decode")
    elif stored["data"]:
        data = Data(partial(_decode, name, dtype, shape, stored["data"]), math.prod(shape))
    else:
        place = stored["externalData"][0].read(ms.EXTERNAL_DATA)
        length = None if place["length"] < 0 else place["length"]
        data = external_data(
            path, place["location"] or "", place["offset"], length, partial(_decode, name, dtype, shape)
        )
    return replace(tensor, role=Role.CONSTANT, data=data)


def as_result(tensor: Tensor, keep_type: bool) -> Tensor:
    """A node's result. One without dimensions was never inferred, so its stored type is only a default too."""
    if tensor.shape and tensor.shape != stored_shape([-1]):
        return replace(tensor, role=Role.ACTIVATION, data=None)
    return Tensor(tensor.name, tensor.dtype if keep_type else None, quantization=tensor.quantization)


def as_unwritten(tensor: Tensor) -> Tensor:
    """A tensor that is neither an input nor a result. If it is empty, it is a constant in spite of having no bytes."""
    if tensor.constant or tensor.nbytes != 0 or tensor.dtype not in NUMPY_TYPES or not tensor.exact:
        return tensor
    assert tensor.shape
    return replace(
        tensor, role=Role.CONSTANT, data=Data(partial(_decode, tensor.name, tensor.dtype, tensor.shape, b""), 0)
    )


def _quantization(params: list[dict[str, Any]], dtype: str | None, shape: Shape) -> Quantization | None:
    scales = tuple(param["scale"] * param["varCorr"] for param in params)
    # Old files give every tensor a blank entry, those that hold axes too.
    if not params or not (dtype in ("int8", "uint8", "int16") or (dtype == "int32" and set(scales) != {1})):
        return None
    axis = shape.index(len(params)) if len(params) > 1 and len(params) in shape else 0
    return Quantization(scales, tuple(param["zeroPoint"] for param in params), axis)
