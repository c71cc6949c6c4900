"""GraphDefs of any size, in the forms that strain a graph algorithm. Each function gives about so many operators."""

import math

from groupinfo.schemas.tensorflow import messages

_FLOAT, _INT32 = 1, 3


def _shape(dims):
    return {"dim": [{"size": dim} for dim in dims]}


class _Graph:
    def __init__(self):
        self.proto = messages.GraphDef(versions={"producer": 1000})

    def op(self, op_type, *inputs, **attributes):
        name = f"{op_type}_{len(self.proto.node)}"
        self.proto.node.add(name=name, op=op_type, input=inputs, attr=attributes)
        return name

    def float_op(self, op_type, *inputs, **attributes):
        return self.op(op_type, *inputs, T={"type": _FLOAT}, **attributes)

    def input(self, *dims):
        return self.op("Placeholder", dtype={"type": _FLOAT}, shape={"shape": _shape(dims)})

    def weight(self, *dims):
        content = b"\xcd\xcc\x4c\x3d" * math.prod(dims)
        tensor = {"dtype": _FLOAT, "tensor_shape": _shape(dims), "tensor_content": content}
        return self.op("Const", dtype={"type": _FLOAT}, value={"tensor": tensor})

    def integer(self, number):
        return self.op("Const", dtype={"type": _INT32}, value={"tensor": {"dtype": _INT32, "int_val": [number]}})

    def concat(self, members, axis):
        return self.float_op("ConcatV2", *members, axis, N={"i": len(members)})


def chain(operators, width=32):
    """Dense layers, one after the other. Each has a weight of its own, of `width` squared."""
    graph = _Graph()
    x = graph.input(1, width)
    for _ in range(operators // 2):
        x = graph.float_op("Relu", graph.float_op("MatMul", x, graph.weight(width, width)))
    return graph.proto


def fan_out(operators):
    """One input that all operators read, and one concat of them all."""
    graph = _Graph()
    x = graph.input(1, 16)
    graph.concat([graph.float_op("Tanh", x) for _ in range(operators - 1)], graph.integer(1))
    return graph.proto


def nested_concats(operators):
    """Each concat holds the one before, as in a DenseNet block."""
    graph = _Graph()
    x, axis = graph.input(1, 16), graph.integer(1)
    joined = graph.float_op("Relu", x)
    for _ in range(operators // 2):
        x = graph.float_op("Tanh", x)
        joined = graph.concat([joined, x], axis)
    return graph.proto


def unrolled_lstm(operators, units=32):
    """An LSTM with a copy of its cell for each time, from an unstacked sequence to a stacked one."""
    graph = _Graph()
    op, times = graph.float_op, operators // 13
    rows = op("Unpack", graph.input(times, 1, units), num={"i": times})
    kernel, bias, axis = graph.weight(2 * units, 4 * units), graph.weight(4 * units), graph.integer(1)
    state, cell, states = graph.input(1, units), graph.input(1, units), []
    for time in range(times):
        gates = op("BiasAdd", op("MatMul", graph.concat([f"{rows}:{time}", state], axis), kernel), bias)
        gates = op("Split", axis, gates, num_split={"i": 4})
        keep, admit, emit = (op("Sigmoid", f"{gates}:{index}") for index in range(3))
        cell = op("AddV2", op("Mul", keep, cell), op("Mul", admit, op("Tanh", f"{gates}:3")))
        state = op("Mul", emit, op("Tanh", cell))
        states.append(state)
    op("Pack", *states, N={"i": times})
    return graph.proto


FORMS = {"chain": chain, "fan-out": fan_out, "nested concats": nested_concats, "unrolled LSTM": unrolled_lstm}
