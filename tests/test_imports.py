"""Data flows one way: no stage imports a later one."""

import ast

import pytest

from tests.support import ROOT

PACKAGE = ROOT / "groupinfo"

STAGES = [
    "errors", "collector", "limits", "units", "graph", "schemas", "ops", "readers", "inference", "groups", "loading",
    "planning", "study", "tiling", "advice", "report", "exporters", "cgroupinfo", "analysis", "cli", "__main__",
    "__init__",
]  # fmt: skip


def stage_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imported_by(path):
    """The full names that a module imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, path
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_within(folder):
    for path in sorted(folder.rglob("*.py")):
        yield from ((path, name.split(".")[1:]) for name in imported_by(path) if name.startswith("groupinfo."))


def test_no_stage_imports_a_later_one():
    backward = [
        (path, name) for path, name in imports_within(PACKAGE) if STAGES.index(name[0]) > STAGES.index(stage_of(path))
    ]
    assert not backward


@pytest.mark.parametrize("stage", ["inference", "planning", "tiling", "report", "exporters"])
def test_only_loading_knows_the_readers(stage):
    assert not [(path, name) for path, name in imports_within(PACKAGE / stage) if name[0] == "readers"]


def test_the_verifier_shares_no_logic_with_the_planner():
    shared = {name[1] for _, name in imports_within(PACKAGE / "planning/verifier") if name[0] == "planning"}
    assert shared == {"plan", "targets", "verifier"}
