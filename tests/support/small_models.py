"""ONNX models so small that their figures can be worked out on paper."""

import numpy as np

from sample_graphs.builders.onnx import Graph, model

AWKWARD_NAMES = [
    "</script>",
    "=1+1",
    "$x^$",
    "[red]",
    "*/",
    "\x1b[31mred\x07",
    "卷积/输出",
    'a"b\\??/',
    "two\nlines",
    "<b>&amp;",
]


def _dense(graph, operand, features, name):
    return graph.node("MatMul", operand, np.zeros(features, np.float32), name=name)


def fork(width=32, names=("a", "b", "joined"), shape=("batch", 16)):
    """x (64 bytes) feeds a (128) and b (64), which are joined (192) and reduced to y (16). The weights are 3,840 bytes.

    Planned, a and b are written into the concat while x is alive: 256 bytes. With the concat copied it is 384.
    """
    graph = Graph()
    x = graph.input("x", shape)
    members = _dense(graph, x, (16, width), names[0]), _dense(graph, x, (16, 16), names[1])
    joined = graph.node("Concat", *members, name=names[2], axis=-1)
    return model(graph.returning(_dense(graph, joined, (width + 16, 4), "y")))


def skip():
    """skip (256 bytes) waits while wide (1,024) becomes narrow (256): 1,536 bytes at step 2."""
    graph = Graph()
    kept = _dense(graph, graph.input("x", (1, 64)), (64, 64), "skip")
    narrow = _dense(graph, _dense(graph, kept, (64, 256), "wide"), (256, 64), "narrow")
    return model(graph.returning(graph.node("Add", narrow, kept, name="y")))


def mystery():
    """x (64 bytes) passes through an operator that nobody knows, and is joined with a copy of itself."""
    graph = Graph()
    x = graph.input("x", (1, 16))
    members = graph.node("acme.Mystery", x, name="odd"), graph.node("Relu", x, name="plain")
    return model(graph.returning(graph.node("Concat", *members, name="joined", axis=1)))


def joining(names):
    """One concat, `joined`, with a member of 64 bytes for each name."""
    graph = Graph()
    x = graph.input("x", (1, 16))
    members = [graph.node("Relu", x, name=name) for name in names]
    return model(graph.returning(graph.node("Concat", *members, name="joined", axis=1)))


def branching():
    """`choice` runs `yes/relu` or `no/tanh` on x."""
    graph, yes, no = Graph(), Graph("yes"), Graph("no")
    x, flag = graph.input("x", (1, 16)), graph.input("flag", (), "bool")
    yes.returning(yes.node("Relu", x, name="yes/relu"))
    no.returning(no.node("Tanh", x, name="no/tanh"))
    return model(graph.returning(graph.node("If", flag, name="choice", then_branch=yes, else_branch=no)))


def saved(message, path):
    path.write_bytes(message.SerializeToString())
    return path
