"""The notebooks run, and what is stored with them is fit to be read on a git host."""

import re

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import ROOT

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
assert NOTEBOOKS

pytestmark = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def pictures(notebook):
    return sum("image/png" in output.get("data", ()) for output in outputs(notebook))


def test_it_runs_with_no_warning_and_leaves_no_file(path):
    notebook, files = nbformat.read(path, as_version=4), set(path.parent.iterdir())
    stored = pictures(notebook)
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()
    assert [output.text for output in outputs(notebook) if output.get("name") == "stderr"] == []
    assert pictures(notebook) == stored > 0
    assert set(path.parent.iterdir()) == files


def test_it_is_stored_small_with_its_outputs_and_no_absolute_path(path):
    notebook = nbformat.read(path, as_version=4)
    assert path.stat().st_size < 400_000
    assert all(cell.outputs for cell in notebook.cells if cell.cell_type == "code")
    texts = [output.get("text") or output.data.get("text/plain", "") for output in outputs(notebook)]
    assert not [text for text in texts if re.search(r"""(?<![^\s'"(])/\w+/""", text)]
