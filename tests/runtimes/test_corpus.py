"""The installed command on every real model, against the sizes that its framework gave and the targets for plans."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.runtimes.corpus import CORPUS, SHARED


def ratios(*options):
    """Greedy / arena and arena / bound. The checker fails on a wrong size or group, or an unsafe plan."""
    command = [sys.executable, SHARED / "tools/check_corpus.py", CORPUS, "--plans", "--", *options]
    environment = os.environ | {"GROUPINFO": str(Path(sys.executable).with_name("groupinfo"))}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return map(float, re.search(r"greedy / arena ([\d.]+), arena / bound ([\d.]+)", run.stdout).groups())


def test_default_plans():
    saving, slack = ratios()
    assert saving >= 1.25
    assert slack <= 1.01


def test_plans_with_overlap():
    saving, _ = ratios("--overlap")
    assert saving >= 1.45


def test_npu_plans():
    saving, _ = ratios("--target", "npu")
    assert saving >= 1.25
