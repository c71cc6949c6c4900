import networkx as nx
import pytest

from groupinfo.errors import UsageError
from groupinfo.graph.networkx_graph import from_networkx, to_networkx
from tests.support.networks import Net


@pytest.fixture
def model():
    net = Net()
    a = net.op("add", net.input("x:0", (2, 4)), net.weight((4,), "w:0"), name="a")
    halves = net.op("split", a, results=2, axis=0, name="s")
    b = net.op("mul", *halves, name="b")
    return net.sized(net.op("relu", b, name="c", after=["a"]))


def test_edges_carry_the_bytes_that_pass(model):
    graph = to_networkx(model)
    assert dict(graph.nodes(data="kind")) == {
        "x": "input", "w": "constant", "a": "add", "s": "split", "b": "mul", "c": "relu",
    }  # fmt: skip
    assert {(u, v): size for u, v, size in graph.edges(data="bytes")} == {
        ("x", "a"): 32, ("w", "a"): 16, ("a", "s"): 32, ("s", "b"): 32, ("b", "c"): 16, ("a", "c"): 0,
    }  # fmt: skip


def test_a_whole_graph_gives_its_model_back(model):
    assert from_networkx(to_networkx(model).copy()) is model


def test_what_crosses_a_cut_becomes_an_input_or_an_output(model):
    part = from_networkx(to_networkx(model).subgraph(["s", "b"])).main
    assert ([op.name for op in part.ops], part.inputs, part.outputs) == (["s", "b"], ("a",), ("b",))


def test_a_foreign_graph_is_refused():
    with pytest.raises(UsageError, match=r"groupinfo\.load"):
        from_networkx(nx.path_graph(3, nx.DiGraph))
