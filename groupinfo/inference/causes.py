"""Telling the user why a size is not exact, naming the first tensor at fault and the remedy."""

import shlex

from groupinfo.graph import Tensor, Unknown
from groupinfo.graph.dims import is_exact
from groupinfo.graph.dtypes import BITS
from groupinfo.ops import OPERATORS, Node, NoRule


def cause(node: Node, tensor: Tensor, unknown: Unknown | None, stored_is_stale: bool) -> str | None:
    """The note for a result. `unknown` is what its rule said instead of a shape, if anything."""
    op, name, varies = node.op, tensor.name, OPERATORS[node.op.kind].varies
    shaped = tensor.shape is not None and is_exact(tensor.shape)
    if tensor.items is not None and tensor.exact and tensor.footprint is not None:
        return None if tensor.dtype == "variant" else f"a TensorArray's flow: it holds {tensor.items.nbytes:,} bytes"
    if shaped and tensor.dtype is not None and tensor.dtype not in BITS and tensor.items is None:
        return unsized(tensor)
    remedy = f"give --shape {shlex.quote(f'{name}=DIMS')}"
    if isinstance(unknown, NoRule) and not shaped:
        stale = " (its stored shape is for other input shapes)" if stored_is_stale else ""
        return f"{name}: {unknown}{stale}; {remedy}"
    if varies and not shaped and tensor.nbytes is not None:
        return f"{name} ({op.type}) depends on {varies}"
    if inherited := _first_note(node):
        return inherited
    if shaped and tensor.dtype is None:
        return unsized(tensor)
    why = str(unknown or "") or f"depends on {varies or 'run-time values'}"
    return f"{name} ({op.type}) {why}" + ("" if tensor.nbytes is not None else f"; {remedy}")


def unsized(tensor: Tensor) -> str:
    """The note for a tensor whose size is unknown through no other's fault."""
    if tensor.dtype is None:
        return f"{tensor.name}: the file does not give its type; give --dtype {shlex.quote(f'{tensor.name}=TYPE')}"
    if tensor.dtype not in BITS:
        return f"{tensor.name} is a {tensor.dtype}, which has no fixed size"
    return f"{tensor.name} has no shape; give --shape {shlex.quote(f'{tensor.name}=DIMS')}"


def _first_note(node: Node) -> str | None:
    operands = (node.tensors[name] for name in node.op.reads)
    return next((t.note for t in operands if t.note and not (t.items and t.exact) and t.dtype != "string"), None)
