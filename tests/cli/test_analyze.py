import csv
import io
import json
import shlex

import pytest

import groupinfo
from tests.support import SAMPLES
from tests.support.small_models import fork, saved


def test_json_holds_the_contract(run):
    result = run("analyze", "fork.onnx", "--json")
    report = json.loads(result.stdout)
    assert (report["version"], result.stderr) == (1, "")
    assert {"format": "onnx", "inputs": ["x"], "outputs": ["y"], "weight_bytes": 3840}.items() <= report[
        "model"
    ].items()
    assert {t["name"]: t["bytes"] for t in report["tensors"]} == {"x": 64, "a": 128, "b": 64, "joined": 192, "y": 16}
    joined, inputs = report["groups"]
    assert (joined["kind"], joined["bytes"], joined["copied_bytes"], inputs["name"]) == (
        "concat",
        192,
        0,
        "group_input",
    )
    member = {"name": "a", "bytes": 128, "input": "x", "input_bytes": 64, "zero_copy": True, "reason": None}
    assert member.items() <= joined["members"][0].items()
    figures = {"arena_bytes": 256, "lower_bound_bytes": 256, "greedy_bytes": 384, "no_reuse_bytes": 464}
    assert {"target": "generic", "overlap": False, "complete": True, **figures}.items() <= report["plan"].items()
    last = {"name": "y", "op": "MatMul", "inputs": ["joined"], "outputs": ["y"], "live_bytes": 208}
    assert report["plan"]["steps"][-1] == last


def test_json_is_what_the_library_gives(run):
    printed = run("analyze", SAMPLES / "npu_sliced.pb", "--json", "--target", "npu", "--align", 64, "--keep-inputs")
    analysis = groupinfo.analyze(SAMPLES / "npu_sliced.pb", target="npu", align=64, keep_inputs=True)
    assert json.loads(printed.stdout) == analysis.to_dict()


def test_an_unknown_size_is_null_with_its_cause(run):
    report = json.loads(run("analyze", "mystery.onnx", "--json").stdout)
    odd = next(tensor for tensor in report["tensors"] if tensor["name"] == "odd")
    assert (odd["bytes"], odd["exact"], odd["offset"], report["plan"]["complete"]) == (None, False, None, False)
    assert "--shape odd=DIMS" in odd["note"]


@pytest.mark.parametrize(
    "option", ["--shape=x=3,16", "--shape=x=3x16", "--shape=x=[3, 16]", "--shape=x=(3, 16,)", "--dim=batch=3"]
)
def test_every_spelling_of_a_shape(run, option):
    assert json.loads(run("analyze", "fork.onnx", "--json", option).stdout)["tensors"][0]["shape"] == [3, 16]


def test_a_scalar_shape_and_a_type_size_an_unknown_result(run):
    words = "--shape", "odd=[]", "--dtype", "odd=int16", "--output", "odd"
    assert json.loads(run("analyze", "mystery.onnx", "--json", *words).stdout)["tensors"][-1]["bytes"] == 2


def test_open_inputs_come_with_a_command_that_works(run, tmp_path):
    saved(fork(shape=(1, None, 16)), tmp_path / "open size.onnx")
    message = run("analyze", "open size.onnx", "--json", code=2).stderr
    _, *words = shlex.split(message.splitlines()[-1].replace("N", "5"))
    assert json.loads(run(*words).stdout)["tensors"][0]["shape"] == [1, 5, 16]


@pytest.mark.parametrize(
    ("table", "column", "values"),
    [
        ("groups", "bytes", ["192", "64"]),
        ("members", "input_bytes", ["64", "64", ""]),
        ("tensors", "name", ["x", "a", "b", "joined", "y"]),
        ("steps", "op", ["MatMul", "MatMul", "Concat", "MatMul"]),
    ],
)
def test_tables_as_csv_and_as_text(run, table, column, values):
    result = run("analyze", "fork.onnx", "--table", table, "--csv")
    assert [row[column] for row in csv.DictReader(io.StringIO(result.stdout))] == values
    assert "leading dimension of x is 1" in result.stderr
    header, *rows = run("analyze", "fork.onnx", "--table", table).stdout.splitlines()
    assert column in header.split() and len(rows) == len(values)


@pytest.mark.parametrize(("budget", "code"), [("256", 0), ("255", 1), ("0.25KiB", 0), ("0.25KB", 1), ("0", 1)])
@pytest.mark.parametrize(
    "words",
    [("analyze",), ("analyze", "--json"), ("analyze", "--csv"), ("explain", "a"), ("diff", "fork.onnx")],
    ids=" ".join,
)
def test_the_budget_decides_the_exit_code(run, words, budget, code):
    result = run(words[0], "fork.onnx", *words[1:], "--budget", budget, code=code)
    assert ("exceeded" in result.output) == bool(code)


def test_a_failed_budget_says_how_much_and_where_and_leaves_json_alone(run):
    result = run("analyze", "fork.onnx", "--json", "--budget", 200, "--keep-order", code=1)
    assert json.loads(result.stdout)["budget"] == {"bytes": 200, "fits": False, "excess_bytes": 56}
    assert "256 bytes needed, 200 available, 56 over" in result.stderr
    assert "step 1, b (MatMul)" in result.stderr
    assert "--tile" not in result.stderr


def test_no_budget_holds_for_unknown_sizes(run):
    assert "cannot be shown to hold" in run("analyze", "mystery.onnx", "--budget", "1GiB", code=1).stdout


def test_a_failed_budget_points_a_tflite_to_tiling_which_meets_it(run):
    words = "analyze", SAMPLES / "detector_int8.tflite", "--budget", "80KiB"
    assert "--tile" in run(*words, code=1).stdout
    report = json.loads(run(*words, "--tile", "--json").stdout)
    assert report["tiling"]["before_bytes"] > 80 * 1024 >= report["tiling"]["after_bytes"]
    assert report["tiling"]["after_bytes"] == report["plan"]["arena_bytes"] + report["plan"]["persistent_bytes"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("analyze absent.pb", "absent.pb: cannot be read"),
        ("analyze", "Missing argument 'MODEL'"),
        ("analyse fork.onnx", "No such command"),
        ("analyze fork.onnx --shape x", "is not NAME=DIMS"),
        ("analyze fork.onnx --shape x=1,-1", "'-1' is not a dimension"),
        ("analyze fork.onnx --shape x=1,N", "'N' is not a dimension"),
        ("analyze fork.onnx --shape x=1,16 --shape x=2,16", "given twice"),
        ("analyze fork.onnx --shape x=1,17", "fork.onnx: the given shapes contradict"),
        ("analyze fork.onnx --shape joint=1", "did you mean joined"),
        ("analyze fork.onnx --budget plenty", "is not a size"),
        ("analyze fork.onnx --target gpu", "no target named gpu"),
        ("analyze fork.onnx --align 24", "power of two"),
        ("analyze fork.onnx --group-op Matmul", "did you mean MatMul"),
        ("analyze fork.onnx --json --csv", "neither --table nor --csv"),
        ("analyze fork.onnx --tile", ".tflite"),
        ("explain fork.onnx joint", "did you mean joined"),
        ("plot fork.onnx -o out.gif", ".png, .svg, .pdf or .html"),
        ("plot fork.onnx -o out.png --steps 3", "is not FIRST:LAST"),
        ("plot fork.onnx -o out.html --kind groups", "shows the whole model"),
        ("export fork.onnx -o out.txt", ".ms, .tflite, .h or .graphml"),
        ("export fork.onnx -o out.tflite", "read from a .tflite"),
        ("export fork.onnx -o absent/out.h", "cannot write absent/out.h"),
        ("export mystery.onnx -o out.h", "not complete"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_nothing_behind(run, tmp_path, words, cause):
    result = run(*words.split(), code=2)
    assert result.stdout == ""
    assert cause in result.stderr and result.stderr.count("\n") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fork.onnx", "mystery.onnx"]


def test_a_crash_is_not_taken_for_a_failed_budget(run, monkeypatch):
    monkeypatch.setattr("groupinfo.analysis.sized", None)
    assert "TypeError" in run("analyze", "fork.onnx", code=70).stderr
