"""Sizes against the frameworks' own, and arenas against the greedy planner, over the whole corpus."""

import os
import subprocess
import sys

from benchmarks.measure import GROUPINFO, print_table
from tests.runtimes.corpus import CORPUS, SHARED


def _totals(options):
    command = [sys.executable, SHARED / "tools/check_corpus.py", CORPUS, "--plans", "--", *options.split()]
    report = subprocess.run(command, env=os.environ | {"GROUPINFO": GROUPINFO}, capture_output=True, text=True)
    return f"`{options}`" if options else "none", report.stdout.splitlines()[-1]


def run() -> None:
    print_table(["options", "result"], map(_totals, ["", "--overlap", "--target npu"]))
