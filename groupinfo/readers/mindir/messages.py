"""What MindIR's attribute and tensor messages hold: literals, declared types, weights and quantisation."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from msgspec.structs import replace

from groupinfo.errors import ModelError
from groupinfo.graph import Array, Data, Quantization, Role, Tensor
from groupinfo.graph.dims import is_exact, stored_shape
from groupinfo.graph.dtypes import NUMPY_TYPES
from groupinfo.readers.elements import decode
from groupinfo.readers.external import external_data
from groupinfo.readers.source import Source
from groupinfo.schemas.mindir import DTYPES, AttributeType

type Proto = Any

type Declared = Tensor | tuple[Declared, ...] | None
"""The type of a value: a nameless tensor, a tuple, or None for what holds no data."""

_UNKNOWN_RANK = -2
_SEQUENCES = (AttributeType.TUPLE, AttributeType.LIST)
_MONADS = (AttributeType.U_MONAD, AttributeType.IO_MONAD)


def is_monad(attribute: Proto) -> bool:
    return attribute.type in _MONADS or attribute.ref_attr_name.startswith("Monad:")


def literal(attribute: Proto) -> Any:
    """A number, a string, a type's name, a `Tensor`, a tuple of those, or None."""
    if attribute.type in _SEQUENCES:
        return tuple(map(literal, attribute.values))
    singles = (getattr(attribute, field) for field in "ifds" if attribute.HasField(field))
    listed = (*singles, *attribute.ints, *attribute.floats, *attribute.doubles, *attribute.strings)
    values = [_scalar(value, attribute.type) for value in listed] + list(map(_tensor_literal, attribute.tensors))
    if "[" in attribute.ref_attr_name:  # MindSpore 1.5 spells a sequence's structure there.
        return tuple(values)
    return values[0] if values else None


def literals(attributes: Iterable[Proto]) -> dict[str, Any]:
    return {attribute.name: literal(attribute) for attribute in attributes}


def _scalar(value: Any, kind: int) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return bool(value) if kind == AttributeType.BOOL else value


def _tensor_literal(proto: Proto) -> Tensor | Quantization | str | None:
    if proto.HasField("raw_data"):
        return _constant(proto, lambda: proto.raw_data)
    return _quantization(proto) or DTYPES.get(proto.data_type)


def _is_result_type(attribute: Proto) -> bool:
    if attribute.ref_attr_name:
        return bool(attribute.ref_attr_name.startswith("shape:"))
    return bool(attribute.name == "shape")


def own_attributes(node: Proto) -> dict[str, Any]:
    return literals(attribute for attribute in node.attribute if not _is_result_type(attribute))


def result_type(node: Proto) -> Declared:
    return next((_declared(attribute) for attribute in node.attribute if _is_result_type(attribute)), Tensor(""))


def input_type(value: Proto) -> Declared:
    if value.tensor:
        return _described(value.tensor[0])
    return None if "Monad" in value.denotation else _declared(value.attr_info)


def _declared(attribute: Proto) -> Declared:
    if attribute.type in _SEQUENCES:
        return Tensor("") if attribute.seq_info.is_dyn_len else tuple(map(_declared, attribute.values))
    if attribute.type == AttributeType.NONE or is_monad(attribute):
        return None
    tensors = tuple(map(_described, attribute.tensors))
    if "[" in attribute.ref_attr_name:
        return tensors
    if not tensors:
        return Tensor("")
    return replace(tensors[0], shape=(), pinned=True) if attribute.type == AttributeType.SCALAR else tensors[0]


def _described(proto: Proto) -> Tensor:
    dims = list(proto.dims)
    return Tensor("", DTYPES.get(proto.data_type), None if _UNKNOWN_RANK in dims else stored_shape(dims))


def weight(proto: Proto, source: Source) -> Tensor:
    def raw() -> bytes:
        span = proto.left_in_file
        return source.data[span[0] : span[-1]] if span else bytes(proto.weight_data)

    tensor = _constant(proto, raw)
    if not proto.HasField("external_data") or not _is_plain(proto):
        return tensor
    place = proto.external_data
    data = external_data(source.path, place.location, place.offset, place.length, partial(_decode, tensor))
    return replace(tensor, data=data)


def _constant(proto: Proto, raw: Callable[[], bytes]) -> Tensor:
    tensor = replace(_described(proto), name=proto.name, role=Role.CONSTANT, quantization=_quantization(proto))
    if tensor.shape is None or not is_exact(tensor.shape):
        raise ModelError(f"the file is damaged: the weight {proto.name} has an open dimension")
    if _is_plain(proto):
        return replace(tensor, data=Data(lambda: _decode(tensor, raw()), math.prod(tensor.shape)))
    form = f"compressed {tensor.dtype}" if proto.compression_type else tensor.dtype
    return replace(tensor, data=Data.absent(f"{proto.name} is stored as {form}"))


def _is_plain(proto: Proto) -> bool:
    return not proto.compression_type and DTYPES.get(proto.data_type) in NUMPY_TYPES


def _decode(tensor: Tensor, raw: bytes) -> Array:
    assert tensor.dtype and tensor.shape is not None
    return decode(tensor.name, tensor.dtype, tensor.shape, raw)


def _quantization(proto: Proto) -> Quantization | None:
    for parameters in proto.quant_params:
        if parameters.quant_algo_name == "linear_quant":
            lists = literals(parameters.attribute)
            scales, dims = lists["scale_list"], list(proto.dims)
            # The file names no axis. MindSpore quantises along the first or the last.
            axis = len(dims) - 1 if len(scales) > 1 and dims and dims[0] != len(scales) else 0
            return Quantization(tuple(map(float, scales)), tuple(map(int, lists["zero_point_list"])), axis)
    return None
