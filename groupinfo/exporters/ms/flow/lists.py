"""Tensor lists as plain tensors with one more axis. A list that has held nothing yet is a scalar zero."""

import numpy as np
from msgspec.structs import replace

from groupinfo.exporters.ms.builder import Builder, dim, expressible, rank
from groupinfo.exporters.ms.rewriting import Replacement, rewrite
from groupinfo.graph import Call, Network, Tensor
from groupinfo.graph.dims import is_exact
from groupinfo.ops import Node
from groupinfo.ops.node import shape_of


def with_dense_lists(network: Network) -> Network:
    lists = {name: _dense(tensor) for name, tensor in network.tensors.items() if tensor.items}
    if not lists:
        return network
    return rewrite(replace(network, tensors={**network.tensors, **lists}), _on_dense_lists)


def _dense(tensor: Tensor) -> Tensor:
    if (items := tensor.items) is None:
        return tensor
    shape = () if items.shape is None else (items.count, *items.shape)
    return Tensor(tensor.name, items.dtype or "float32", shape, note=tensor.note)


def _filled_out(builder: Builder, x: Tensor, like: Tensor) -> Tensor:
    return builder.broadcast(builder.cast(x, like.dtype), shape_of(like)) if x.shape == () else x


def _with_whole_lists(builder: Builder, call: Call) -> Call:
    if call.body is None:
        return call
    pairs = zip(call.arguments, (call.body.tensors[name] for name in call.body.inputs))
    arguments = (_filled_out(builder, builder.tensors[name], _dense(x)).name if x.items else name for name, x in pairs)
    return replace(call, arguments=tuple(arguments))


def _in_order(node: Node, count: int) -> None:
    in_order = not node.given("indices") or node.ints("indices") == tuple(range(count))
    expressible(in_order, "it does not take the list's items in their order")


def _index(builder: Builder, node: Node) -> Tensor:
    return builder.reshape(builder.cast(node.param("index"), "int32"), ())


def _on_dense_lists(builder: Builder, node: Node) -> Replacement:
    op = node.op
    if op.calls:
        return replace(op, calls=tuple(_with_whole_lists(builder, call) for call in op.calls))
    if op.kind in ("new_list", "new_array"):
        # An array's handle says nothing that its token does not.
        result = node.output(len(op.outputs) - 1)
        expressible(is_exact(shape_of(result)), "the length of its list is not known before the model runs")
        return [_filled_out(builder, builder.constant(0, result.dtype), result)] * len(op.outputs)
    if op.kind in ("list_from_rows", "list_set_rows"):
        rows = node.input(1 if op.kind == "list_set_rows" else 0)
        _in_order(node, dim(node.output(), 0))
        expressible(dim(rows, 0) == dim(node.output(), 0), "it fills only a part of its list")
        return rows
    if op.kind == "list_get":
        return builder.emit("gather", node.input(), _index(builder, node), axis=0)
    if op.kind == "list_set":
        result = node.output()
        places = builder.constant(np.arange(dim(result, 0)).reshape(-1, *[1] * (rank(result) - 1)), "int32")
        chosen = builder.emit("equal", places, _index(builder, node))
        return builder.emit("select", chosen, node.input(1), builder.cast(node.input(), result.dtype))
    if op.kind == "list_stack":
        _in_order(node, dim(node.input(), 0))
        perm = list(range(1, rank(node.input())))
        perm.insert(node.axis(len(perm) + 1, 0), 0)
        return builder.transpose(node.input(), perm)
    return None
