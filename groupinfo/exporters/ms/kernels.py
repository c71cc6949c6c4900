"""Fitting lowered operators to the runtime's kernels: the types and ranks that they take, and the faults that they have."""

import math
from dataclasses import replace

from groupinfo.exporters.ms.builder import Builder, Inexpressible, dims, expressible, operands, rank
from groupinfo.exporters.ms.lowering.images import is_grouped
from groupinfo.exporters.ms.lowering.movement import padded
from groupinfo.exporters.ms.rewriting import Replacement, Rule, refused, rewrite
from groupinfo.exporters.ms.spelling import is_opaque
from groupinfo.graph import AtMost, Network, Quantization, Tensor
from groupinfo.ops import OPERATORS, Node, Trait
from groupinfo.ops.node import shape_of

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
    ops = (
        refused(op, "it recurses, and the runtime has no stack")
        if op.attrs.get("tail") and op.outputs != network.outputs
        else op
        for op in network.ops
    )
    return rewrite(rewrite(replace(network, ops=tuple(ops)), _in_a_supported_type), _without_faults)


def _data_operands(node: Node) -> slice:
    """The operands whose type is the operator's, as a condition's and an index's are not."""
    return {"select": slice(1, None), "gather": slice(1), "update_nd": slice(0, None, 2)}.get(node.op.kind, slice(None))


def _in_a_supported_type(builder: Builder, node: Node) -> Replacement:
    op = node.op
    if op.calls or is_opaque(op) or op.kind in ("quantize", "dequantize"):
        return None
    expressible(all(node.tensors[name].nbytes != 0 for name in op.reads), "one of its operands is empty")
    highest = max(len(node.tensors[name].shape or ()) for name in (*op.inputs, *op.writes))
    expressible(highest <= _HIGHEST_RANK or op.kind == "reshape", f"the runtime has it up to rank {_HIGHEST_RANK}")
    if op.kind == "cast":
        return (
            None
            if (node.input().dtype, node.output().dtype) in _CASTS
            else _converted(builder, node.input(), node.output().dtype)
        )
    inputs, typed = operands(node), _data_operands(node)
    first = inputs[typed][0]
    if node.output().quantization and first.dtype == "int8":
        return None
    dtype = first.dtype
    expressible(all(x.dtype == dtype for x in inputs[typed]), "its operands differ in type")
    if dtype == "float32" or op.kind in {"int32": _FOR_INT32, "bool": _FOR_BOOL}.get(dtype or "", ()):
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
    if x.dtype == dtype or x.constant or (x.dtype, dtype) in _CASTS:
        return builder.cast(replace(x, quantization=None), dtype)
    if x.dtype == "int8":
        grid = x.quantization or _WHOLE_NUMBERS
        builder.tensors[x.name] = replace(x, quantization=grid)
        real = builder.emit("dequantize", x)
        if grid != _WHOLE_NUMBERS:
            real = builder.emit(
                "add", builder.emit("round", builder.emit("div", real, grid.scales[0])), grid.zero_points[0]
            )
        return _converted(builder, real, dtype)
    if (x.dtype, dtype) == ("int32", "uint8"):
        x = builder.emit("floor_mod", x, 256)
    if (x.dtype, "float32") in _CASTS and ("float32", dtype) in _CASTS:
        return builder.cast(builder.cast(x, "float32"), dtype)
    raise Inexpressible(f"the runtime does not convert {x.dtype} to {dtype}")


def _without_faults(builder: Builder, node: Node) -> Replacement:
    return _WORKAROUNDS[node.op.kind](builder, node) if node.op.kind in _WORKAROUNDS else None


def _reduce_max(builder: Builder, node: Node) -> Replacement:
    """Over any axis but the last, the kernel starts from 0. That for the minimum is right."""
    if node.input().dtype != "float32" or node.attr("axes") == (rank(node.input()) - 1,):
        return None
    return builder.emit("neg", builder.emit("reduce_min", builder.emit("neg", node.input()), **node.op.attrs))


def _select(builder: Builder, node: Node) -> Replacement:
    """The kernel does not broadcast."""
    shape = shape_of(node.output())
    chosen = builder.emit("select", *(builder.broadcast(x, shape or (1,)) for x in operands(node)))
    return builder.reshape(chosen, shape)


def _prelu(builder: Builder, node: Node) -> Replacement:
    """The kernel has one constant slope for each index of the last axis."""
    x, slopes = operands(node)
    if (
        slopes.constant
        and rank(slopes) <= rank(x) in (2, 4)
        and math.prod(dims(slopes)) == dims(slopes)[-1] == node.shape()[-1]
    ):
        return builder.emit("prelu", x, builder.reshape(slopes, dims(slopes)[-1:]))
    return builder.emit("add", builder.emit("relu", x), builder.emit("mul", builder.emit("minimum", x, 0), slopes))


def _strided_slice(builder: Builder, node: Node) -> Replacement:
    """An open dimension has no end that could be given."""
    if node.input().exact:
        return None
    is_open = [isinstance(size, AtMost) for size in node.shape()]
    end = tuple(0 if masked else stop for masked, stop in zip(is_open, node.attr("end")))
    return replace(
        node.op, attrs={**node.op.attrs, "end": end, "end_mask": sum(bit << axis for axis, bit in enumerate(is_open))}
    )


def _conv(builder: Builder, node: Node) -> Replacement:
    """The kernels pad rightly only in the usual cases. In any other a Pad comes first."""
    x, padding = node.input(), node.attr("padding")
    expressible(node.input(1).constant or not is_grouped(node), "it is grouped and its filter is not constant")
    spans = [(size - 1) * step + 1 for size, step in zip(node.attr("kernel"), node.attr("dilations"))]
    usual = all(max(pads) <= span // 2 and span <= size for pads, span, size in zip(padding, spans, node.shape()[1:3]))
    if not any(map(any, padding)) or (
        usual and (not is_grouped(node) or all(before == after for before, after in padding))
    ):
        return None
    return builder.again(
        node, [padded(builder, x, [(0, 0), *padding, (0, 0)]), *operands(node)[1:]], padding=((0, 0), (0, 0))
    )


def _call(builder: Builder, node: Node) -> Replacement:
    """Calls run only in a model with a Switch. Away from loops, one is a Switch between a function and itself."""
    if node.attr("looping"):
        return None
    always = builder.constant(True, "bool", "always")
    return replace(node.op, kind="branch", inputs=(always.name,), calls=node.op.calls * 2)


_WORKAROUNDS: dict[str, Rule] = {
    "reduce_max": _reduce_max,
    "conv": _conv,
    "select": _select,
    "prelu": _prelu,
    "strided_slice": _strided_slice,
    "call": _call,
}
