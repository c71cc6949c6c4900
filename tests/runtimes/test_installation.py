"""The package as users install it, away from the checkout. Needs `uv` and `micromamba`."""

import re
import subprocess
import sys

import pytest

from tests.support import ROOT, SAMPLES

USES = [
    "analyze inception.pb",
    "analyze residual.mindir --json",
    "plot fire.onnx -o layout.png",
    "plot fire.onnx -o report.html",
    "export inception.pb -o model.ms",
    "export detector_int8.tflite --tile -o planned.tflite",
    "export npu_sliced.pb -o plan.h",
]


def run(*command, folder=None):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def installed(folder, *requirements, python=sys.executable):
    """The `bin` folder of a new environment."""
    run("uv", "venv", "--python", python, folder / "environment")
    run("uv", "pip", "install", "--python", folder / "environment", "--compile-bytecode", *requirements)
    return folder / "environment/bin"


def check_uses(programs, folder):
    for use in USES:
        command, sample, *options = use.split()
        printed = run(programs / "groupinfo", command, SAMPLES / sample, *options, folder=folder)
        assert (folder / options[-1]).stat().st_size if "-o" in options else "concat" in printed.lower()


def test_from_a_wheel(tmp_path):
    run("uv", "build", "--out-dir", tmp_path, ROOT)
    check_uses(installed(tmp_path, *tmp_path.glob("*.whl")), tmp_path)
    assert list(tmp_path.glob("environment/**/groupinfo/py.typed"))


@pytest.fixture
def repository(tmp_path):
    """The checkout as one commit. Its own history may be shallow, as in CI, and uv cannot fetch from that."""
    run("git", "init", "--bare", path := tmp_path / "groupinfo.git")
    git = ("git", "--git-dir", path, "--work-tree", ROOT, "-c", "user.name=test", "-c", "user.email=test@example.com")
    run(*git, "add", "--all")
    run(*git, "commit", "--message", "All")
    return path


def test_from_a_git_url(repository, tmp_path):
    check_uses(installed(tmp_path, f"git+{repository.as_uri()}"), tmp_path)


def test_the_first_command_of_the_readme(repository, tmp_path):
    run("git", "clone", repository, tmp_path / "clone")
    command = re.search(r"^```sh\n(.*)", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)[1]
    assert "Arena" in run("sh", "-c", command, folder=tmp_path / "clone")


def check_tests(programs):
    run(programs / "pytest", "-p", "no:cacheprovider", "--deselect", "tests/test_mutations.py", folder=ROOT)


def test_on_the_oldest_dependencies(tmp_path):
    check_tests(installed(tmp_path, "--resolution", "lowest-direct", "--editable", f"{ROOT}[test]"))


def test_on_the_newest_python_and_dependencies(tmp_path):
    run("micromamba", "create", "-y", "-p", tmp_path / "newest", "-c", "conda-forge", "python>=3.15")
    check_tests(installed(tmp_path, f"{ROOT}[test]", python=tmp_path / "newest/bin/python"))


@pytest.mark.parametrize("ours_first", [True, False])
def test_beside_tensorflow_and_onnx(ours_first):
    ours = "import groupinfo; sizes = [groupinfo.analyze(name).arena_bytes for name in ('inception.pb', 'fire.onnx')]"
    theirs = (
        "import onnx, tensorflow as tf;"
        "messages = tf.compat.v1.GraphDef.FromString(open('inception.pb', 'rb').read()), onnx.load('fire.onnx')"
    )
    both = "print(sizes == [groupinfo.analyze(message).arena_bytes for message in messages])"
    lines = [ours, theirs] if ours_first else [theirs, ours]
    assert run(sys.executable, "-c", "\n".join([*lines, both]), folder=SAMPLES).strip() == "True"
