"""The fused layers of on-device runtimes, most of which keep their state in variables that they update."""

import math

from groupinfo.graph import Shape
from groupinfo.graph.dims import is_exact, larger
from groupinfo.ops.control import Caller
from groupinfo.ops.node import Node, require
from groupinfo.ops.registry import Result, Trait, operator


@operator("variable_handle", dtype=())
def _variable_handle(node: Node) -> list[Result]:
    """; variable (its name). The result is that variable, with the shape that the reader pins."""
    return []


@operator("call_once", Trait.STATEFUL, dtype=())
def _call_once(node: Caller) -> list[Result]:
    """One call, made in the first run only."""
    node.run(0, ())
    return []


def _check_state(node: Node, index: int, batch: int, width: int) -> None:
    held = math.prod(node.shape(index))
    require(not is_exact([batch]) or held == batch * width, f"its state does not fit a batch of {batch}")


@operator("stateful_lstm", Trait.STATEFUL)
@operator("stateful_rnn", Trait.STATEFUL)
def _stateful_layer(node: Node) -> list[Result]:
    """x, weights and state; directions (for each, where its recurrent weights and its output's state are among the
    operands), time_major, merged (the directions share one result)."""
    shape, widths = node.shape(), []
    batch = shape[1] if len(shape) == 3 and node.attr("time_major", False) else shape[0]
    for weights, state in node.attr("directions"):
        widths.append(node.shape(weights)[1])
        _check_state(node, state, batch, widths[-1])
    return [(*shape[:-1], width) for width in ([sum(widths)] if node.attr("merged", False) else widths)]


@operator("svdf", Trait.STATEFUL)
def _svdf(node: Node) -> Shape:
    """x, feature weights, time weights [filters, memory], bias, state; rank, activation."""
    batch, (filters, memory) = node.shape()[0], node.shape(2)
    _check_state(node, 4, batch, filters * memory)
    return batch, filters // node.attr("rank")


@operator("detection_postprocess", dtype=("float32",))
def _detection_postprocess(node: Node) -> list[Result]:
    """boxes, scores, anchors; vendor. Gives boxes, classes and scores, all padded, and their count."""
    options, batch = node.attr("vendor"), node.shape()[0]
    count = int(options["max_detections"]) * int(options["max_classes_per_detection"])
    return [(batch, count, 4), (batch, count), (batch, count), (1,)]


@operator("keyed_lookup", dtype=(2, "uint8"))
def _keyed_lookup(node: Node) -> list[Result]:
    """wanted, keys, rows. Gives a row for each wanted key, and whether it was found."""
    count = node.shape()[0]
    return [(count, *node.shape(2)[1:]), (count,)]


@operator("sparse_embedding", dtype=(3,))
def _sparse_embedding(node: Node) -> Shape:
    """ids, their indices, their weights, rows; shape (that of the ids, whose last axis is combined)."""
    return (*node.dims("shape")[:-1], *node.shape(3)[1:])


@operator("hash_projection", dtype=("int32",))
def _hash_projection(node: Node) -> Shape:
    """seeds [functions, bits], x, weights; projection (1 packs each function's bits into one number)."""
    functions, bits = node.shape()
    return (functions if node.attr("projection") == 1 else functions * bits,)


@operator("spread")
def _spread(node: Node) -> Shape:
    """x; dilations, value (which fills the gaps)."""
    return tuple((dim - 1) * step + 1 for dim, step in zip(node.shape(), node.ints("dilations"), strict=True))


@operator("reduce_window")
def _reduce_window(node: Node) -> Shape:
    """x, initial value; window, strides, dilations (each with an entry for every axis)."""
    axes = zip(node.shape(), *map(node.ints, ("window", "strides", "dilations")), strict=True)
    return tuple(larger(0, (dim - (size - 1) * step - 1) // stride + 1) for dim, size, stride, step in axes)
