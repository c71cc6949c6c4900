import json
import shlex
import shutil

import pytest

from tests.support import SAMPLES
from tests.support.small_models import fork, saved


def test_diff_gives_each_side_its_own_shapes(run):
    report = json.loads(
        run("diff", "fork.onnx", "fork.onnx", "--dim", "batch=2", "--new-dim", "batch=3", "--json").stdout
    )
    assert report["totals"]["no_reuse_bytes"] == {"before": 928, "after": 1392, "change": 464}


def test_diff_asks_for_the_shape_of_the_side_that_lacks_it(run, tmp_path):
    saved(fork(shape=(1, None, 16)), tmp_path / "open.onnx")
    message = run("diff", "fork.onnx", "open.onnx", code=2).stderr
    _, *words = shlex.split(message.splitlines()[-1].replace("N", "2"))
    assert "+192 B" in run(*words).stdout


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.html", b"<!")])
def test_plot_writes_the_format_of_the_name(run, tmp_path, name, start):
    assert run("plot", "fork.onnx", "-o", name).stdout.startswith(f"Wrote {name}")
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_failed_budget_is_drawn_but_not_exported(run, tmp_path):
    run("plot", "fork.onnx", "-o", "over.svg", "--steps", "1:", "--budget", 100, code=1)
    assert (tmp_path / "over.svg").exists()
    for name in ("over.h", "over.ms"):
        assert f"{name} was not written" in run("export", "fork.onnx", "-o", name, "--budget", 100, code=1).stderr
        assert not (tmp_path / name).exists()


def test_export_never_replaces_the_model_under_any_name(run, tmp_path):
    model = shutil.copy(SAMPLES / "detector_int8.tflite", tmp_path / "m.tflite")
    (tmp_path / "link.tflite").symlink_to(model)
    for name in ("m.tflite", "./m.tflite", "link.tflite"):
        assert "is the model being read" in run("export", "m.tflite", "-o", name, code=2).stderr
    assert model.read_bytes() == (SAMPLES / "detector_int8.tflite").read_bytes()


def test_a_tiled_export_reports_the_growth_of_the_file(run, tmp_path):
    model = SAMPLES / "detector_int8.tflite"
    said = run("export", model, "-o", "tiled.tflite", "--tile", "--budget", "80KiB").stdout
    tiling = json.loads(run("analyze", model, "--json", "--tile", "--budget", "80KiB").stdout)["tiling"]
    assert tiling["extra_file_bytes"] == (tmp_path / "tiled.tflite").stat().st_size - model.stat().st_size
    assert f"{tiling['extra_macs']:+,} multiply-accumulates" in said


def test_an_ms_export_reports_its_pipeline_and_the_vendors_nodes(run):
    said = " ".join(run("export", SAMPLES / "npu_sliced.pb", "-o", "out.ms").stdout.split())
    for words in ("before after", "subgraphs 1 1", "groups 2 2", "1 TransLayoutAfterSlice", "vendor's kernel"):
        assert words in said
    assert json.loads(run("analyze", "out.ms", "--json").stdout)["model"]["format"] == "ms"


def test_diff_points_to_the_options_for_one_side(run):
    message = run("diff", "fork.onnx", "mystery.onnx", "--dim", "batch=2", code=2).stderr
    assert "mystery.onnx: there is no input dimension named batch" in message and "--old-dim" in message


def test_diff_as_json_keeps_assumptions_and_causes(run):
    record = json.loads(run("diff", "fork.onnx", "mystery.onnx", "--json").stdout)
    assert record["old"]["assumptions"] == ["the open leading dimension of x is 1"]
    assert "Mystery has no size rule" in record["new"]["note"]
