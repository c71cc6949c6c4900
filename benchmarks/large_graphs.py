"""GraphDefs of any size, in the forms that strain a graph algorithm. Each function gives about so many operators."""

import numpy as np

from sample_graphs.builders.graphdef import FLOAT, Graph


class _Graph(Graph):
    """Its nodes have short names, and its concats share their axis."""

    def float_op(self, op_type, *inputs, **attributes):
        return self.node(op_type, *inputs, T=FLOAT, **attributes)

    def input(self, *dims):
        return self.placeholder(None, dims)

    def weight(self, *dims):
        return self.constant(np.full(dims, 0.05, "float32"), "float32")

    def join(self, members, axis):
        return self.float_op("ConcatV2", *members, axis, N=len(members))


def chain(operators, width=32):
    """Dense layers, one after the other. Each has a weight of its own, of `width` squared."""
    graph = _Graph()
    x = graph.input(1, width)
    for _ in range(operators // 2):
        x = graph.float_op("Relu", graph.float_op("MatMul", x, graph.weight(width, width)))
    return graph.message


def fan_out(operators):
    """One input that all operators read, and one concat of them all."""
    graph = _Graph()
    x = graph.input(1, 16)
    graph.join([graph.float_op("Tanh", x) for _ in range(operators - 1)], graph.constant(1))
    return graph.message


def nested_concats(operators):
    """Each concat holds the one before, as in a DenseNet block."""
    graph = _Graph()
    x, axis = graph.input(1, 16), graph.constant(1)
    joined = graph.float_op("Relu", x)
    for _ in range(operators // 2):
        x = graph.float_op("Tanh", x)
        joined = graph.join([joined, x], axis)
    return graph.message


def unrolled_lstm(operators, units=32):
    """An LSTM with a copy of its cell for each time, from an unstacked sequence to a stacked one."""
    graph = _Graph()
    op, times = graph.float_op, operators // 13
    rows = op("Unpack", graph.input(times, 1, units), num=times)
    kernel, bias, axis = graph.weight(2 * units, 4 * units), graph.weight(4 * units), graph.constant(1)
    state, cell, states = graph.input(1, units), graph.input(1, units), []
    for time in range(times):
        gates = op("BiasAdd", op("MatMul", graph.join([f"{rows}:{time}", state], axis), kernel), bias)
        gates = op("Split", axis, gates, num_split=4)
        keep, admit, emit = (op("Sigmoid", f"{gates}:{index}") for index in range(3))
        cell = op("AddV2", op("Mul", keep, cell), op("Mul", admit, op("Tanh", f"{gates}:3")))
        state = op("Mul", emit, op("Tanh", cell))
        states.append(state)
    op("Pack", *states, N=times)
    return graph.message


FORMS = {"chain": chain, "fan-out": fan_out, "nested concats": nested_concats, "unrolled LSTM": unrolled_lstm}
