"""ONNX's own shape rules, for the standard operators that have none here. Only these import the `onnx` package."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from groupinfo.graph import AtMost, Tensor
from groupinfo.graph.dtypes import NUMPY_TYPES
from groupinfo.ops import Node, NoRule
from groupinfo.ops.node import known_array, shape_of
from groupinfo.ops.registry import Result
from groupinfo.readers.onnx.nodes import FileNode
from groupinfo.readers.onnx.tensors import declared
from groupinfo.schemas.onnx import DTYPE_CODES

_SHAPE_LIKE_ELEMENTS = 1024


def rule_for(stored: FileNode) -> Callable[[Node], list[Result]] | None:
    standard = not stored.domain or stored.domain.startswith("ai.onnx.")
    return partial(_infer, stored) if standard and not stored.graphs() else None


def _infer(stored: FileNode, node: Node) -> list[Result]:
    try:
        import onnx
    except ImportError:
        raise NoRule(f"{stored.type} has no size rule (the onnx package may have one: pip install onnx)") from None

    inputs = [name and f"in{index}" for index, name in enumerate(node.op.inputs)]
    outputs = [name and f"out{index}" for index, name in enumerate(node.op.outputs)]
    types, data = {}, {}
    for index, name in enumerate(inputs):
        if name:
            tensor = node.input(index)
            dims = [None if isinstance(dim, AtMost) else dim for dim in shape_of(tensor)]
            types[name] = onnx.helper.make_tensor_type_proto(DTYPE_CODES.get(tensor.dtype or "", 0), dims)
            if (array := _shape_like(tensor)) is not None:
                data[name] = onnx.numpy_helper.from_array(array)
    proto = onnx.helper.make_node(stored.type, inputs, outputs, domain=stored.domain)
    try:
        for name, attribute in stored.attributes.items():
            proto.attribute.append(onnx.AttributeProto.FromString(attribute.SerializeToString()))
            proto.attribute[-1].name = name
        schema = onnx.defs.get_schema(stored.type, stored.version, stored.domain)
        opsets = [onnx.helper.make_opsetid(stored.domain, stored.version)]
        found = onnx.shape_inference.infer_node_outputs(schema, proto, types, data, opset_imports=opsets)
    except Exception as error:  # The package's errors have no common root.
        raise NoRule(f"{stored.type} has no size rule") from error
    results = [declared(name, found.get(name, onnx.TypeProto())) for name in outputs]
    return [NoRule(f"{stored.type} has no size rule") if result.dtype is None else result for result in results]


def _shape_like(tensor: Tensor) -> Any:
    if tensor.dtype not in NUMPY_TYPES or math.prod(shape_of(tensor)) > _SHAPE_LIKE_ELEMENTS:
        return None
    return known_array(tensor)
