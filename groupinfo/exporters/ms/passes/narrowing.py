"""The runtime computes in float32 and int32. Wider and narrower types stay only at the model's edges."""

from functools import partial

import numpy as np
from msgspec.structs import replace

from groupinfo.errors import ExportError
from groupinfo.exporters.ms.builder import Builder
from groupinfo.exporters.ms.rewriting import Replacement, rewrite
from groupinfo.graph import Array, Network, Tensor
from groupinfo.ops import Node

_NARROWED = {"int64": "int32", "float16": "float32", "bfloat16": "float32", "float64": "float32"}


def narrow_types(network: Network) -> Network:
    """Parameters keep their values, since lowering reads them and does not write them."""
    tensors = {
        name: replace(tensor, dtype=_NARROWED[tensor.dtype])
        for name, tensor in network.tensors.items()
        if tensor.dtype in _NARROWED and not tensor.constant
    }
    if not tensors and not any(tensor.dtype in _NARROWED for tensor in network.tensors.values()):
        return network
    network = rewrite(replace(network, tensors={**network.tensors, **tensors}), _with_narrow_constants)
    builder = Builder(network)
    outputs = tuple(_narrowed(builder, network.tensors[name]).name for name in network.outputs)
    return replace(network, tensors=builder.tensors, outputs=outputs)


def _narrowed(builder: Builder, tensor: Tensor) -> Tensor:
    if tensor.dtype not in _NARROWED or not tensor.constant:
        return tensor
    convert = partial(_fitting_int32, tensor.name) if tensor.dtype == "int64" else np.asarray
    dtype = _NARROWED[tensor.dtype]
    return builder.once(("narrowed", tensor.name), lambda: builder.computed(convert, tensor, dtype=dtype))


def _with_narrow_constants(builder: Builder, node: Node) -> Replacement:
    def narrow(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name and _narrowed(builder, node.tensors[name]).name for name in names)

    op = node.op
    calls = tuple(replace(call, arguments=narrow(call.arguments)) for call in op.calls)
    inputs = narrow(op.inputs)
    return None if inputs == op.inputs and not calls else replace(op, inputs=inputs, calls=calls)


def _fitting_int32(name: str, array: Array) -> Array:
    if not np.array_equal(array, array.astype(np.int32)):
        raise ExportError(f"{name} holds integers that do not fit the 32 bits that MindSpore Lite computes with")
    return array
