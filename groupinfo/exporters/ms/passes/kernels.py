"""Fitting lowered operators to the types and ranks that the runtime's kernels take."""

import numpy as np
from msgspec.structs import replace

from groupinfo.exporters.ms.builder import Builder, Inexpressible, expressible, operands
from groupinfo.exporters.ms.rewriting import Replacement, rewrite
from groupinfo.exporters.ms.spelling import is_opaque
from groupinfo.graph import Network, Quantization, Tensor, Unknown
from groupinfo.ops import OPERATORS, Node, Trait

_HIGHEST_RANK = 6
_WHOLE_NUMBERS = Quantization((1.0,), (0,))

# fmt: off
_FOR_BOOL = frozenset({"logical_and", "logical_or", "logical_not", "reshape", "transpose", "concat", "tile", "gather"})
_FOR_INT32 = _FOR_BOOL | {
    "add", "sub", "mul", "floor_div", "floor_mod", "truncate_mod", "maximum", "minimum", "abs", "neg", "relu", "equal",
    "not_equal", "less", "less_equal", "greater", "greater_equal", "split", "strided_slice", "slice", "select",
    "reduce_sum", "reduce_prod", "reduce_max", "reduce_min", "reduce_mean", "arg_max", "arg_min", "cumsum", "top_k",
    "stack", "update_nd",
}
_CASTS = frozenset({
    ("float32", "int32"), ("float32", "bool"), ("float32", "uint8"), ("int32", "float32"), ("bool", "float32"),
    ("bool", "int32"), ("uint8", "float32"),
})
# fmt: on
_CHOOSING = (
    "select",
    "pad",
    "max_pool",
    "reduce_max",
    "reduce_min",
    "maximum",
    "minimum",
    "resize",
    "arg_max",
    "arg_min",
    "top_k",
)
"""Like those that move or compare elements, these give the same in any wider type."""
_COMPARING = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")


def fit_kernels(network: Network) -> Network:
    return rewrite(network, _in_a_supported_type)


def _data_operands(node: Node) -> slice:
    """The operands whose type is the operator's, as a condition's and an index's are not."""
    return {"select": slice(1, None), "gather": slice(1), "update_nd": slice(0, None, 2)}.get(node.op.kind, slice(None))


def _in_a_supported_type(builder: Builder, node: Node) -> Replacement:
    op = node.op
    if op.calls:
        types = {node.tensors[name].dtype for name in (*op.reads, *op.writes)}
        expressible(types.isdisjoint(("int8", "uint8")), "the runtime passes no 8-bit tensors between subgraphs")
    if op.calls or is_opaque(op) or op.kind in ("quantize", "dequantize"):
        return None
    expressible(all(node.tensors[name].nbytes != 0 for name in op.reads), "one of its operands is empty")
    highest = max(len(node.tensors[name].shape or ()) for name in (*op.inputs, *op.writes))
    expressible(highest <= _HIGHEST_RANK or op.kind == "reshape", f"the runtime has it up to rank {_HIGHEST_RANK}")
    if op.kind == "cast":
        x, wanted = node.input(), node.output().dtype
        return None if (x.dtype, wanted) in _CASTS else _converted(builder, x, wanted)
    inputs, typed = operands(node), _data_operands(node)
    first = inputs[typed][0]
    if node.output().quantization and first.dtype == "int8":
        return None
    if (dtype := first.dtype) is None:
        raise Unknown(first.note or "")
    expressible(all(x.dtype == dtype for x in inputs[typed]), "its operands differ in type")
    if dtype == "float32" or op.kind in {"int32": _FOR_INT32, "bool": _FOR_BOOL}.get(dtype, ()):
        return None
    widens = op.kind in (*_CHOOSING, *_COMPARING) or Trait.MOVES in OPERATORS[op.kind].traits
    expressible(widens and dtype in ("bool", "uint8", "int8"), f"the runtime does not have it for {dtype}")
    inputs[typed] = [_converted(builder, x, "float32") for x in inputs[typed]]
    stored = [node.tensors[name].dtype for name in op.outputs]
    wide = ["float32" if kind == dtype and op.kind not in _COMPARING else kind for kind in stored]
    results = builder.emit_many(op.kind, inputs, wide, dict(op.attrs))
    return [_restored(builder, result, kind) for result, kind in zip(results, stored)]


def _restored(builder: Builder, whole_numbers: Tensor, dtype: str | None) -> Tensor:
    if dtype == "int8":
        return builder.emit("quantize", whole_numbers, dtype=dtype, grid=_WHOLE_NUMBERS)
    return _converted(builder, whole_numbers, dtype)


def _converted(builder: Builder, x: Tensor, dtype: str | None) -> Tensor:
    if x.constant:
        return builder.computed(np.asarray, x, dtype=dtype, quantization=None)
    if x.dtype == dtype or (x.dtype, dtype) in _CASTS:
        return builder.cast(x, dtype)
    if x.dtype == "int8":
        grid = x.quantization or _WHOLE_NUMBERS
        builder.tensors[x.name] = replace(x, quantization=grid)
        real = builder.emit("dequantize", x)
        if grid != _WHOLE_NUMBERS:
            steps = builder.emit("round", builder.emit("div", real, grid.scales[0]))
            real = builder.emit("add", steps, grid.zero_points[0])
        return _converted(builder, real, dtype)
    if (x.dtype, dtype) == ("int32", "uint8"):
        x = builder.emit("floor_mod", x, 256)
    if (x.dtype, "float32") in _CASTS and ("float32", dtype) in _CASTS:
        return builder.cast(builder.cast(x, "float32"), dtype)
    raise Inexpressible(f"the runtime does not convert {x.dtype} to {dtype}")
