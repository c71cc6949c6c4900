"""The nodes that are no operators: constants, variables and placeholders."""

import math
from functools import partial
from typing import Any

import numpy as np

from groupinfo.errors import ModelError
from groupinfo.graph import Array, Data, Open, Role, Shape, Tensor
from groupinfo.graph.dims import is_bounded
from groupinfo.graph.dtypes import NUMPY_TYPES
from groupinfo.readers.graphdef.attributes import Attributes, shape_from
from groupinfo.schemas import FileBytes
from groupinfo.schemas.tensorflow import DTYPES

_CONSTANTS = frozenset({"Const", "HostConst"})
_VARIABLES = frozenset({"Variable", "VariableV2", "VarHandleOp"})
PLACEHOLDERS = frozenset({"Placeholder", "PlaceholderV2", "_Arg"})
SOURCES = _CONSTANTS | _VARIABLES | PLACEHOLDERS

_SCALAR_PLACEHOLDERS_SINCE = 22
"""Before this version of the format, a placeholder's empty shape meant an unknown one."""

# For each type, the list that holds its values and the type of that list's items. Narrower integers use `int_val`.
_LISTS = {
    "float32": ("float_val", "float32"),
    "float64": ("double_val", "float64"),
    "float16": ("half_val", "uint16"),
    "complex64": ("scomplex_val", "float32"),
    "complex128": ("dcomplex_val", "float64"),
    **{dtype: (f"{dtype}_val", dtype) for dtype in ("bool", "int64", "uint32", "uint64")},
}


def tensor(node: str, attributes: Attributes, file: FileBytes, version: int) -> Tensor:
    if attributes.op_type in _CONSTANTS:
        return _constant(f"{node}:0", attributes, file)
    if attributes.op_type in _VARIABLES:
        return _variable(f"{node}:0", attributes)
    return _placeholder(f"{node}:0", attributes, version)


def _constant(name: str, attributes: Attributes, file: FileBytes) -> Tensor:
    proto = attributes["value"].tensor
    dtype, shape = DTYPES.get(proto.dtype), shape_from(proto.tensor_shape)
    if "value" not in attributes or shape is None or not is_bounded(shape):
        raise ModelError(f"the constant {name} has no value of a fixed shape")
    if dtype in NUMPY_TYPES:
        data = Data(partial(_decoded, name, proto, dtype, shape, file), math.prod(shape))
    else:
        data = Data.absent(f"{name} is of type {dtype}, whose values are not read")
    return Tensor(name, dtype, shape, Role.CONSTANT, data)


def _decoded(name: str, proto: Any, dtype: str, shape: Shape, file: FileBytes) -> Array:
    count, span = math.prod(shape), proto.left_in_file
    try:
        if content := memoryview(file)[span[0] : span[-1]] if span else proto.tensor_content:
            listed = np.frombuffer(content, np.dtype(dtype).newbyteorder("<"))
            if listed.size >= count or not span or dtype not in ("float32", "float64"):
                return listed.reshape(shape)
        else:
            field, item_type = _LISTS.get(dtype, ("int_val", dtype))
            listed = np.array(getattr(proto, field)).astype(item_type).view(dtype)[:count]
        # A short list repeats its last value, and an empty one means zeros.
        values = np.full(count, listed[-1] if listed.size else 0, dtype)
        values[: listed.size] = listed
        return values.reshape(shape)
    except ValueError:
        raise ModelError(f"the data of the constant {name} does not fit its shape {list(shape)}") from None


def _variable(name: str, attributes: Attributes) -> Tensor:
    """A variable counts as a weight. Inference makes it state if the graph, as it is cut, writes to it."""
    cause = (
        f"the weights are still variables ({name} is one), whose values are in a checkpoint; freeze the"
        " graph first, with convert_variables_to_constants_v2 or tf.compat.v1.graph_util.convert_variables_to_constants"
    )
    return Tensor(name, attributes.dtype("dtype"), attributes.shape("shape"), Role.CONSTANT, Data.absent(cause))


def _placeholder(name: str, attributes: Attributes, version: int) -> Tensor:
    shape = attributes.shape("shape")
    if shape is None or (shape == () and version < _SCALAR_PLACEHOLDERS_SINCE):
        shape = _annotated_shape(attributes)
    return Tensor(name, attributes.dtype("dtype") or attributes.dtype("T"), shape)


def was_reshaped(attributes: Attributes) -> bool:
    """Whether somebody changed a placeholder's shape after the graph's shapes were stored."""
    shape, annotated = attributes.shape("shape"), _annotated_shape(attributes)
    if not shape or annotated is None:
        return False
    differing = (not isinstance(old, Open) and new != old for new, old in zip(shape, annotated))
    return len(shape) != len(annotated) or any(differing)


def _annotated_shape(attributes: Attributes) -> Shape | None:
    return next(iter(attributes.shapes("_output_shapes")), None)
