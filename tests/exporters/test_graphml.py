import networkx as nx
import pytest

import groupinfo
from groupinfo.report.names import printable
from tests.support.small_models import AWKWARD_NAMES, fork, joining, mystery


@pytest.fixture
def read_back(tmp_path):
    def read_back(model):
        groupinfo.analyze(model).export(tmp_path / "graph.graphml")
        return nx.read_graphml(tmp_path / "graph.graphml")

    return read_back


def test_networkx_reads_sizes_offsets_and_groups(read_back):
    graph = read_back(fork())
    assert set(graph.edges) == set(groupinfo.load(fork()).edges)
    assert (graph.graph["arena_bytes"], graph.graph["complete"]) == (256, True)
    joined = graph.nodes["joined"]
    assert {
        "type": "Concat",
        "bytes": 192,
        "shape": "[1,48]",
        "step": 2,
        "group_kind": "concat",
    }.items() <= joined.items()
    assert graph.nodes["b"]["offset"] == joined["offset"] + 128
    assert graph.edges["a", "joined"] == {"tensor": "a", "bytes": 128, "group": "joined", "zero_copy": True}


def test_a_plan_with_unknown_sizes_is_left_out(read_back):
    graph = read_back(mystery())
    assert graph.graph["complete"] is False and "arena_bytes" not in graph.graph
    assert not nx.get_node_attributes(graph, "offset")
    assert nx.get_node_attributes(graph, "bytes") == {"x": 64, "plain": 64}


def test_names_stay_text_and_stay_apart(read_back):
    names = [*AWKWARD_NAMES, "\x01", r"\x01"]
    graph = read_back(joining(names))
    assert sorted(graph.nodes[node]["label"] for node in graph.predecessors("joined")) == sorted(map(printable, names))
