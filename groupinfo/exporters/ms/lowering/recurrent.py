"""Recurrent layers, unrolled over time. The inputs of all steps go through the first weights at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from groupinfo.exporters.ms.builder import Builder, dim, dims, expressible
from groupinfo.exporters.ms.lowering.movement import cut_along, split
from groupinfo.exporters.ms.lowering.registry import lowers
from groupinfo.graph import Tensor
from groupinfo.ops import Node

_LONGEST = 1024
_WEIGHTS, _RECURRENCE, _BIAS, _LENGTHS, _FIRST_STATE, _FIRST_CELL, _PEEPHOLES = range(1, 8)
_USUAL_ACTIVATIONS = {"rnn": ("tanh",), "gru": ("sigmoid", "tanh"), "lstm": ("sigmoid", "tanh", "tanh")}


class _Cell(NamedTuple):
    """One direction's recurrent weights."""

    builder: Builder
    recurrence: Tensor
    bias: Tensor
    resets_product: bool

    def product(self, state: Tensor, first_gate: int, gates: int) -> Tensor:
        size = dim(state, 1)
        weights, bias = (
            cut_along(self.builder, x, 0, first_gate * size, gates * size) for x in (self.recurrence, self.bias)
        )
        return self.builder.emit("add", self.builder.emit("matmul", state, weights, transpose_b=True), bias)

    def rnn(self, x: Tensor, state: Tensor) -> list[Tensor]:
        return [self.builder.emit("tanh", self.builder.emit("add", x, self.product(state, 0, 1)))]

    def gru(self, x: Tensor, state: Tensor) -> list[Tensor]:
        op, size = self.builder.emit, dim(state, 1)
        for_gates, for_new = split(self.builder, x, 1, (2 * size, size))
        keep, reset = split(
            self.builder, op("sigmoid", op("add", for_gates, self.product(state, 0, 2))), 1, (size,) * 2
        )
        if self.resets_product:
            recalled = op("mul", reset, self.product(state, 2, 1))
        else:
            recalled = self.product(op("mul", reset, state), 2, 1)
        new = op("tanh", op("add", for_new, recalled))
        return [op("add", new, op("mul", keep, op("sub", state, new)))]

    def lstm(self, x: Tensor, state: Tensor, cell: Tensor) -> list[Tensor]:
        op, size = self.builder.emit, dim(state, 1)
        gates, new = split(self.builder, op("add", x, self.product(state, 0, 4)), 1, (3 * size, size))
        let_in, let_out, keep = split(self.builder, op("sigmoid", gates), 1, (size,) * 3)
        cell = op("add", op("mul", keep, cell), op("mul", let_in, op("tanh", new)))
        return [op("mul", let_out, op("tanh", cell)), cell]


def _stacked(builder: Builder, parts: Sequence[Tensor]) -> Tensor:
    return builder.emit("stack", *parts, axis=0) if len(parts) > 1 else builder.reshape(parts[0], (1, *dims(parts[0])))


def _direction(builder: Builder, node: Node, x: Tensor, index: int, backwards: bool) -> list[Tensor]:
    """The state at every step, and the last states."""
    (steps, batch, width), (_, rows, size) = dims(x), dims(node.input(_RECURRENCE))

    def own(operand: int, shape: tuple[int, ...], axis: int = 0) -> Tensor:
        if not node.has(operand):
            return builder.constant(np.zeros(shape), x.dtype)
        return builder.reshape(cut_along(builder, node.input(operand), axis, index, 1), shape)

    input_bias, bias = split(builder, own(_BIAS, (2 * rows,)), 0, (rows, rows))
    cell = _Cell(builder, own(_RECURRENCE, (rows, size)), bias, node.attr("linear_before_reset", False))
    step: Callable[..., list[Tensor]] = getattr(cell, node.op.kind)
    product = builder.emit(
        "matmul", builder.reshape(x, (steps * batch, width)), own(_WEIGHTS, (rows, width)), transpose_b=True
    )
    inputs = split(builder, builder.emit("add", product, input_bias), 0, (batch,) * steps)
    firsts = (_FIRST_STATE, _FIRST_CELL) if node.op.kind == "lstm" else (_FIRST_STATE,)
    states, history = [own(operand, (batch, size), int(node.attr("batch_first", False))) for operand in firsts], []
    for row in reversed(inputs) if backwards else inputs:
        states = step(row, *states)
        history.append(states[0])
    return [_stacked(builder, history[::-1] if backwards else history), *states]


@lowers("rnn gru lstm", "direction batch_first activations linear_before_reset")
def _recurrent(builder: Builder, node: Node) -> list[Tensor]:
    batch_first, usual = node.attr("batch_first", False), _USUAL_ACTIVATIONS[node.op.kind]
    x = builder.transpose(node.input(), (1, 0, 2) if batch_first else (0, 1, 2))
    directions = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[node.attr("direction")]
    activations = tuple(name.lower() for name in node.attr("activations", ()))
    expressible(activations in ((), usual * len(directions)), "its activations are not the usual ones")
    expressible(not node.has(_PEEPHOLES), "it has peepholes")
    expressible(dim(x, 0) <= _LONGEST, f"it has more than {_LONGEST} steps to unroll")
    if node.has(_LENGTHS):
        lengths = node.input(_LENGTHS).data
        expressible(lengths and (lengths.array() == dim(x, 0)).all(), "its sequences may differ in length")
    passes = [_direction(builder, node, x, index, backwards) for index, backwards in enumerate(directions)]
    history, *states = (_stacked(builder, parts) for parts in zip(*passes))
    if batch_first:
        return [builder.transpose(history, (2, 1, 0, 3)), *(builder.transpose(state, (1, 0, 2)) for state in states)]
    return [builder.transpose(history, (1, 0, 2, 3)), *states]
