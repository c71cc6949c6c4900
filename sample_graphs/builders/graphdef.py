"""Building TensorFlow graphs without TensorFlow.

graph = Graph()
y = graph.node("Relu", graph.placeholder("x", (1, 8)), name="y", T=Type("float32"))
data = graph.build()
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from groupinfo.schemas.tensorflow import DTYPES, messages

_TYPE_CODES = {dtype: code for code, dtype in sorted(DTYPES.items(), reverse=True)} | {"uint16": 17}
_PRODUCER = 1987
_FIELDS = {bool: "b", int: "i", float: "f", bytes: "s"}


class Type(Struct, frozen=True):
    name: str


class Dims(Struct, frozen=True):
    """A shape, where -1 is an open dimension. None is an unknown rank."""

    sizes: Sequence[int] | None


class Function(Struct, frozen=True):
    name: str


FLOAT, INT = Type("float32"), Type("int32")


def _shape(sizes: Sequence[int] | None) -> dict[str, Any]:
    return {"unknown_rank": True} if sizes is None else {"dim": [{"size": size} for size in sizes]}


def _attribute(value: Any) -> dict[str, Any]:
    """The one field of an `AttrValue` that holds this value. A dictionary is that field already."""
    match value:
        case list() | tuple():
            fields = [_attribute(item).popitem() for item in value]
            return {"list": {fields[0][0]: [content for _, content in fields]} if fields else {}}
        case dict():
            return value
        case np.ndarray():
            dtype = _TYPE_CODES[value.dtype.name]
            return {"tensor": {"dtype": dtype, "tensor_shape": _shape(value.shape), "tensor_content": value.tobytes()}}
        case Type(name):
            return {"type": _TYPE_CODES[name]}
        case Dims(sizes):
            return {"shape": _shape(sizes)}
        case Function(name):
            return {"func": {"name": name}}
        case str():
            return {"s": value.encode()}
    return {_FIELDS[type(value)]: value}


class Graph:
    """A GraphDef, or the body of a function. A tensor is its name, as a node's input spells it."""

    def __init__(self) -> None:
        self.message = messages.GraphDef(versions={"producer": _PRODUCER})

    def node(self, op: str, /, *inputs: str, name: str | None = None, **attrs: Any) -> str:
        name = name or f"{op}_{len(self.message.node)}"
        stored = {key: messages.AttrValue(**_attribute(value)) for key, value in attrs.items()}
        self.message.node.add(name=name, op=op, input=inputs, attr=stored)
        return name

    def placeholder(self, name: str | None, shape: Sequence[int] | None, dtype: str = "float32") -> str:
        return self.node("Placeholder", name=name, dtype=Type(dtype), shape=Dims(shape))

    def constant(self, values: ArrayLike, dtype: str = "int32", name: str | None = None) -> str:
        return self.node("Const", name=name, dtype=Type(dtype), value=np.asarray(values, dtype))

    def concat(self, members: Sequence[str], axis: int, name: str | None = None) -> str:
        axis_name = self.constant(axis, name=name and f"{name}/axis")
        return self.node("ConcatV2", *members, axis_name, name=name, N=len(members), T=FLOAT, Tidx=INT)

    def define(self, name: str, body: Graph, arguments: Mapping[str, str], results: Iterable[str]) -> Function:
        """Add a function to the library. `arguments` has their types, and `results` are the body's own names."""
        returned = {f"result_{index}": result for index, result in enumerate(results)}
        signature = {
            "name": name,
            "input_arg": [{"name": key, "type": _TYPE_CODES[dtype]} for key, dtype in arguments.items()],
            "output_arg": [{"name": key} for key in returned],
        }
        self.message.library.function.add(signature=signature, node_def=body.message.node, ret=returned)
        return Function(name)

    def build(self) -> bytes:
        return self.message.SerializeToString(deterministic=True)
