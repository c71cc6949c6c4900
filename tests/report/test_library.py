import json

import networkx as nx
import pandas as pd
import pytest
from matplotlib.figure import Figure

import groupinfo
from groupinfo.errors import OpenInputsError, UsageError
from groupinfo.units import format_size, parse_size
from tests.small_models import SAMPLES, branching, fork, mystery, saved


def test_the_public_names():
    assert all(getattr(groupinfo, name).__doc__ for name in dir(groupinfo))
    assert {"load", "analyze", "Analysis", "CGroupInfo", "GroupInfoError"} <= set(dir(groupinfo))
    assert not hasattr(groupinfo, "analyse")


def test_the_four_tables_of_a_graph():
    graph = groupinfo.load(fork(), shapes={"x": (2, 16)})
    assert isinstance(graph, nx.DiGraph) and nx.shortest_path(graph, "b", "y") == ["b", "joined", "y"]
    info = groupinfo.CGroupInfo(graph)
    assert info.group_size == {"joined": 384, "group_input": 128}
    assert info.group_members == {"joined": ["a", "b"], "group_input": ["x"]}
    assert info.group_members_size == {"joined": [256, 128], "group_input": [128]}
    assert info.group_members_input_size == {"x": 128}


def test_further_operator_types_form_groups():
    assert groupinfo.CGroupInfo(fork(), group_ops="MatMul").group_members["y"] == ["joined"]
    assert groupinfo.analyze(fork(), group_ops=["MatMul"]).groups.kind.tolist().count("custom") == 3


def test_a_path_a_message_and_a_graph_give_the_same(tmp_path):
    path = saved(fork(), tmp_path / "fork.onnx")
    first, *others = (groupinfo.analyze(model).to_dict() for model in (path, str(path), fork(), groupinfo.load(path)))
    assert others == [first] * 3 and json.loads(json.dumps(first)) == first


def test_a_graph_is_sized_again_for_new_shapes_but_a_part_of_one_is_not():
    graph = groupinfo.load(fork())
    assert groupinfo.analyze(graph, dims={"batch": 3}).groups.bytes[0] == 3 * 192
    part = graph.subgraph(["joined", "y"])
    assert groupinfo.analyze(part).steps.name.tolist() == ["joined", "y"]
    with pytest.raises(UsageError, match="a part of a graph"):
        groupinfo.analyze(part, dims={"batch": 3})


def test_sizes_are_integers_even_beside_unknown_ones():
    analysis = groupinfo.analyze(mystery())
    for frame in (analysis.groups, analysis.members, analysis.tensors, analysis.steps):
        assert {str(frame[column].dtype) for column in frame if column.endswith("bytes")} == {"Int64"}
    assert analysis.members.bytes.tolist() == [pd.NA, 64, 64]
    assert not analysis.complete and analysis.fits


def test_the_steps_inside_branches_are_in_the_document():
    [step] = groupinfo.analyze(branching()).to_dict()["plan"]["steps"]
    assert sorted(body[0]["op"] for body in step["bodies"]) == ["Relu", "Tanh"]


def test_open_inputs_are_explained_in_the_librarys_terms():
    with pytest.raises(OpenInputsError) as raised:
        groupinfo.load(fork(shape=(1, None, 16)))
    assert "shapes={" in raised.value.__notes__[0]


def test_a_plot_goes_on_the_given_axes_and_jupyter_gets_summary_and_picture():
    analysis, ax = groupinfo.analyze(SAMPLES / "fire.onnx"), Figure().add_subplot()
    assert analysis.plot(ax) is ax and ax.has_data()
    html = analysis._repr_html_()
    assert "fire1/concat" in html and '<img src="data:image/png;base64,iVBOR' in html


@pytest.mark.parametrize(
    ("text", "size"), [("262144", 262144), ("256KiB", 262144), ("1.5MB", 1500000), (" 2 kb", 2000)]
)
def test_sizes_are_parsed(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("budget", ["", "-1", "1e3", "256K", -1])
def test_what_is_no_size_is_refused(budget):
    with pytest.raises(UsageError, match="is not a size"):
        groupinfo.analyze(fork(), budget=budget)


def test_sizes_are_formatted():
    assert list(map(format_size, (912, 49152, 8297856, -2048))) == ["912 B", "48.0 KiB", "7.91 MiB", "-2.00 KiB"]


def test_a_part_of_a_graph_can_be_exported(tmp_path):
    groupinfo.analyze(groupinfo.load(fork()).subgraph(["a", "b", "joined"])).export(tmp_path / "part.ms")
    assert groupinfo.CGroupInfo(tmp_path / "part.ms").group_size == {"joined": 192, "group_input": 64}
