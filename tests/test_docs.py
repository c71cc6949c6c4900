"""The examples in the docs run, and print what is shown. In a shown output, a line of `...` stands for any lines."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from docs import operators
from tests.support import ROOT, SAMPLES

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def with_blocks(language):
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, language)], ids=lambda p: p.name)


@pytest.fixture
def run(tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "sample_graphs")
    environment = os.environ | {"PATH": PATH, "MPLBACKEND": "agg"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return lambda command: subprocess.run(command, cwd=tmp_path, env=environment, **options)


@with_blocks("console")
def test_commands_print_what_is_shown(page, run):
    for example in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, *shown = example.splitlines()
        result = run(["sh", "-c", command])
        assert result.returncode == 0 or (shown and set(shown) != {"..."}), result.stdout
        pattern = "".join("(.*\n)*?" if line == "..." else re.escape(line) + "\n" for line in shown)
        assert re.fullmatch(pattern, result.stdout), f"$ {command}\n{result.stdout}"


@with_blocks("python")
def test_python_examples_run(page, run):
    result = run([sys.executable, "-c", "\n".join(blocks(page, "python"))])
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_list_of_operators_is_current():
    assert operators.PAGE.read_text("utf-8") == operators.page(), "run: python -m docs.operators"
