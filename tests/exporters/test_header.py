"""The headers are compiled and run, and what the program prints is compared with the plan."""

import shutil
import subprocess

import pytest

import groupinfo
from sample_graphs.builders.onnx import Graph, model
from sample_graphs.builders.tflite import ModelBuilder
from tests.support.small_models import AWKWARD_NAMES, branching, fork, joining

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
TENSORS = """
for (const plan_tensor *t = plan_tensors(); t->name; t++)
    printf("%s|%zu|%zu|%zu|%zu\\t", t->name, t->offset, t->bytes, t->row_bytes, t->row_stride);
"""


@pytest.fixture
def printed(tmp_path):
    def printed(code, **analyses):
        for name, analysis in analyses.items():
            analysis.export(tmp_path / f"{name}.h")
        includes = "".join(f'#include "{name}.h"\n' * 2 for name in analyses)
        (tmp_path / "main.c").write_text(f"#include <stdio.h>\n{includes}int main(void) {{ {code} return 0; }}\n")
        subprocess.run(["cc", *STRICT, "main.c", "-o", "main"], cwd=tmp_path, check=True)
        return subprocess.check_output([tmp_path / "main"]).decode()

    return printed


def test_the_plans_of_two_models_go_together(printed):
    code = 'printf("%d %d %d %d", ONE_ARENA_BYTES, ONE_OFFSET_b - ONE_OFFSET_joined, ONE_STEP_COUNT, PLAN_2_ALIGNMENT);'
    plans = {"one": groupinfo.analyze(fork()), "2": groupinfo.analyze(fork(), align=64, overlap=True)}
    assert printed(code, **plans) == "256 128 4 64"


def test_names_come_out_of_the_program_as_they_went_in(printed):
    analysis = groupinfo.analyze(joining([*AWKWARD_NAMES, "a.b", "a/b", "é1"]))
    expected = "".join(f"{t['name']}|{t['offset']}|{t['bytes']}|0|0\t" for t in analysis.to_dict()["tensors"])
    assert printed(TENSORS, plan=analysis) == expected


@pytest.mark.parametrize("op_type", ["*/ #error /*", "a\n#error"])
def test_an_operator_that_is_left_out_stays_inside_the_comment(printed, tmp_path, op_type):
    file = ModelBuilder()
    x = file.main.input((1, 16))
    file.main.outputs.append(file.main.op(op_type, [x], file.main.like(x), custom=b""))
    (tmp_path / "model.tflite").write_bytes(file.build())
    assert printed('printf("%d", PLAN_STEP_COUNT);', plan=groupinfo.analyze(tmp_path / "model.tflite")) == "1"


def test_interleaved_rows_have_their_stride(printed):
    rows = printed(TENSORS, plan=groupinfo.analyze(fork(), dims={"batch": 2}, target="npu")).split()
    assert [row.split("|")[2:] for row in rows if row.startswith("a|")] == [["256", "128", "192"]]


def test_steps_inside_branches_follow_their_parent(printed):
    code = 'for (const plan_step *s = plan_steps(); s->name; s++) printf("%s %ld,", s->op, s->parent);'
    first, *inner = printed(code, plan=groupinfo.analyze(branching())).rstrip(",").split(",")
    assert (first, sorted(inner)) == ("If -1", ["Relu 0", "Tanh 0"])


def test_a_plan_of_nothing_compiles(printed):
    graph = Graph()
    analysis = groupinfo.analyze(model(graph.returning(graph.constant([1.0]))))
    assert printed('printf("%d", PLAN_TENSOR_COUNT);', plan=analysis) == "0"
