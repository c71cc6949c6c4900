import copy
import inspect
import json
import pickle
import tomllib

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import groupinfo
from groupinfo.errors import ExportError, OpenInputsError, UsageError
from groupinfo.units import format_size, parse_size
from tests.support import SAMPLES
from tests.support.small_models import branching, fork, mystery, saved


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


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
@pytest.mark.parametrize(
    "name", ["inception.pb", "fire.onnx", "detector_int8.tflite", "residual.mindir", "segmenter.ms"]
)
def test_a_graph_and_an_analysis_can_be_copied_and_pickled(name, clone):
    graph = groupinfo.load(SAMPLES / name)
    analysis = groupinfo.analyze(graph, progress=lambda *_: None)
    assert groupinfo.analyze(clone(graph)).to_dict() == clone(analysis).to_dict() == analysis.to_dict()


def test_a_pickled_graph_takes_new_shapes_but_has_no_weights(tmp_path):
    graph = pickle.loads(pickle.dumps(groupinfo.load(fork(width=512))))
    analysis = groupinfo.analyze(graph, dims={"batch": 3})
    assert analysis.groups["bytes"].tolist() == [3 * 528 * 4, 3 * 16 * 4]
    with pytest.raises(ExportError, match="a pickle holds no weights"):
        analysis.export(tmp_path / "model.ms")
    assert not list(tmp_path.iterdir())


def test_an_error_crosses_to_another_process(tmp_path):
    with pytest.raises(OpenInputsError) as caught:
        groupinfo.analyze(saved(fork(shape=(1, "width")), tmp_path / "open.onnx"))
    arrived = pickle.loads(pickle.dumps(caught.value))
    assert "open.onnx: these inputs need a shape" in str(arrived) and arrived.options["--dim"] == ["width=N"]


@pytest.mark.parametrize("shape", ["2x16", "[2, 16]", np.array([2, 16]), [2, 16]], ids=repr)
def test_arguments_may_be_text_or_come_from_numpy(shape):
    analysis = groupinfo.analyze(fork(), {"x": shape}, dtypes={"x": np.float32}, align=np.int64(64), overlap=np.False_)
    assert [group["bytes"] for group in json.loads(json.dumps(analysis.to_dict()))["groups"]] == [384, 128]


@pytest.mark.parametrize("shapes", [(2, 16), {0: (2, 16)}, {"x": 2}, {"x": "2 by 16"}], ids=repr)
def test_shapes_in_another_form_are_refused(shapes):
    with pytest.raises(UsageError):
        groupinfo.analyze(fork(), shapes)


def test_a_graph_does_not_follow_later_changes_to_its_arguments():
    dims = {"batch": 2}
    graph = groupinfo.load(fork(), dims=dims)
    dims["batch"] = 5
    assert groupinfo.analyze(graph, outputs="joined").groups["bytes"].tolist() == [384, 128]


def test_a_type_that_contradicts_the_file_is_an_assumption():
    said = groupinfo.analyze(fork(shape=(1, 16)), dtypes={"x": "int8"}).to_dict()["model"]["assumptions"]
    assert said == ["x is int8, although the file says float32"]


def test_two_models_are_neither_merged_nor_compared_by_mistake():
    with pytest.raises(UsageError, match="is from another model"):
        groupinfo.analyze(nx.compose(groupinfo.load(fork()), groupinfo.load(mystery())))
    with pytest.raises(UsageError, match="compared with another"):
        groupinfo.analyze(fork()).diff("other.onnx")


def test_the_version():
    assert groupinfo.__version__ == tomllib.loads((SAMPLES.parent / "pyproject.toml").read_text())["project"]["version"]


def test_a_concat_that_is_named_like_the_input_group_is_not_lost():
    info = groupinfo.CGroupInfo(fork(names=("a", "b", "group_input")))
    assert info.group_size == {"group_input": 192, "group_input_": 64}


def test_a_graph_is_not_cut_inside_a_branch():
    with pytest.raises(UsageError, match="no tensor outside a branch or a loop named yes/relu"):
        groupinfo.analyze(branching(), outputs="yes/relu")


def test_signatures_can_be_inspected_as_a_notebook_does():
    methods = [
        method
        for kind in (groupinfo.Analysis, groupinfo.CGroupInfo)
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if not name.startswith("_")
    ]
    firsts = {next(iter(inspect.signature(call).parameters)) for call in (groupinfo.load, groupinfo.analyze, *methods)}
    assert firsts == {"model", "self"}
