"""Building small .onnx files without the onnx package.

graph = Graph()
y = graph.node("Relu", graph.input("x", ("batch", 8)), name="y")
data = model(graph.returning(y)).SerializeToString()
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from groupinfo.schemas.onnx import ATTRIBUTE_FIELDS, DTYPE_CODES, messages

type Dims = Sequence[int | str | None]
"""A declared shape: a string is a named dimension, and None one that has no name."""

_ATTRIBUTE_TYPES = {field: code for code, field in ATTRIBUTE_FIELDS.items()}


class Reference(NamedTuple):
    """Inside a function, an attribute that has the value of the call's attribute of this name."""

    name: str
    field: str


class Graph:
    """A main graph, a subgraph or a function's body. A value is its name."""

    def __init__(self, name: str = "main") -> None:
        self.proto = messages.Graph(name=name)

    def input(self, name: str, shape: Dims | None = None, dtype: str | None = "float32") -> str:
        self.proto.input.append(_value(name, shape, dtype))
        return name

    def output(self, name: str, shape: Dims | None = None, dtype: str | None = None) -> str:
        self.proto.output.append(_value(name, shape, dtype))
        return name

    def declare(self, name: str, shape: Dims | None = None, dtype: str | None = "float32") -> str:
        self.proto.value_info.append(_value(name, shape, dtype))
        return name

    def returning(self, *names: str) -> Graph:
        for name in names:
            self.output(name)
        return self

    def constant(self, values: ArrayLike, dtype: str | None = None, name: str | None = None) -> str:
        name = name or f"{self.proto.name}/constant{len(self.proto.initializer)}"
        self.proto.initializer.append(tensor(np.asarray(values, dtype), name))
        return name

    def external(self, name: str, shape: Sequence[int], location: str, offset: int = 0, dtype: str = "float32") -> str:
        """A weight in another file."""
        place = [{"key": "location", "value": location}, {"key": "offset", "value": str(offset)}]
        self.proto.initializer.add(
            name=name, dims=shape, data_type=DTYPE_CODES[dtype], data_location=1, external_data=place
        )
        return name

    def node(self, op_type: str, *inputs: Any, name: str | None = None, **attributes: Any) -> str:
        """Add a node with one result, which has the node's name. An input that is no string becomes a constant."""
        name = name or f"{self.proto.name}/{op_type}{len(self.proto.node)}"
        return self.multiple(op_type, inputs, [name], name=name, **attributes)[0]

    def multiple(
        self, op_type: str, inputs: Sequence[Any], outputs: Sequence[str], name: str = "", **attributes: Any
    ) -> Sequence[str]:
        """Add a node with any number of results. Its type may have a domain in front: `com.microsoft.Gelu`."""
        domain, _, op_type = op_type.rpartition(".")
        self.proto.node.add(
            name=name,
            domain=domain,
            op_type=op_type,
            input=[operand if isinstance(operand, str) else self.constant(operand) for operand in inputs],
            output=outputs,
            attribute=[_attribute(key, value) for key, value in attributes.items() if value is not None],
        )
        return outputs

    def as_function(self, domain: str, opset: int = 17, **defaults: Any) -> Any:
        """This graph, which must have no initializers, as a local function."""
        return messages.Function(
            name=self.proto.name,
            domain=domain,
            input=[value.name for value in self.proto.input],
            output=[value.name for value in self.proto.output],
            node=self.proto.node,
            opset_import=[{"version": opset}],
            attribute_proto=[_attribute(key, value) for key, value in defaults.items()],
        )


def model(
    graph: Graph, opset: int = 17, functions: Sequence[Any] = (), domains: Mapping[str, int] | None = None
) -> Any:
    """A `ModelProto`. Each other domain that the main graph uses is imported at version 1, unless `domains` says."""
    versions = {node.domain: 1 for node in graph.proto.node} | {"": opset} | dict(domains or {})
    imports = [{"domain": domain, "version": version} for domain, version in sorted(versions.items())]
    return messages.Model(
        ir_version=8, producer_name="groupinfo", graph=graph.proto, opset_import=imports, functions=functions
    )


def tensor(array: np.ndarray, name: str = "") -> Any:
    return messages.Tensor(
        name=name, dims=array.shape, data_type=DTYPE_CODES[array.dtype.name], raw_data=array.tobytes()
    )


def _value(name: str, shape: Dims | None, dtype: str | None) -> Any:
    value = messages.Value(name=name)
    if dtype:
        value.type.tensor_type.elem_type = DTYPE_CODES[dtype]
    if shape is not None:
        value.type.tensor_type.shape.SetInParent()
        for dim in shape:
            value.type.tensor_type.shape.dim.add(**{"dim_param" if isinstance(dim, str) else "dim_value": dim})
    return value


def _attribute(name: str, value: Any) -> Any:
    if isinstance(value, Reference):
        return messages.Attribute(name=name, type=_ATTRIBUTE_TYPES[value.field], ref_attr_name=value.name)
    if isinstance(value, Graph):
        field, value = "g", value.proto
    elif isinstance(value, np.ndarray):
        field, value = "t", tensor(value)
    else:
        array = np.asarray(value)
        one, many = {"f": ("f", "floats"), "U": ("s", "strings")}.get(array.dtype.kind, ("i", "ints"))
        field = many if array.ndim else one
        value = array.astype({"f": float, "s": bytes, "i": int}[one]).tolist()
    return messages.Attribute(name=name, type=_ATTRIBUTE_TYPES[field], **{field: value})
