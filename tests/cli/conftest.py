import pytest
from click.testing import CliRunner

from groupinfo.cli import program
from tests.support import small_models


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command line in a folder that holds fork.onnx and mystery.onnx, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    small_models.saved(small_models.fork(), tmp_path / "fork.onnx")
    small_models.saved(small_models.mystery(), tmp_path / "mystery.onnx")

    def run(*words, code=0):
        result = CliRunner().invoke(program, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run
