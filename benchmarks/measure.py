"""Timing whole processes side by side, and printing the results as Markdown."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

GROUPINFO = str(Path(sys.executable).with_name("groupinfo"))

type Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    mebibytes: float

    def cells(self) -> tuple[str, str]:
        return f"{self.seconds:.2f} s", f"{self.mebibytes:.0f} MiB"


def measure(command: Command) -> Cost:
    """The wall time and peak resident memory of one run."""
    # A child's peak starts at its parent's size, so a small process in between does the starting and the measuring.
    with tempfile.NamedTemporaryFile("r") as figures:
        run = subprocess.run([sys.executable, "-S", __file__, figures.name, *command], capture_output=True)
        if run.returncode:
            raise RuntimeError(f"{command} failed:\n{run.stderr.decode()[-2000:]}")
        return Cost(*map(float, figures.read().split()))


def side_by_side(*commands: Command, runs: int = 5) -> list[Cost]:
    """The lowest cost of each command, as a busy moment only adds to it. They take turns, so that it hits all alike."""
    rounds = [[measure(command) for command in commands] for _ in range(runs)]
    return [Cost(*map(min, zip(*costs))) for costs in zip(*rounds)]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header)):
        print("|", " | ".join(row), "|")
    for cells in rows:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()


if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
    Path(sys.argv[1]).write_text(f"{time.perf_counter() - start} {usage.ru_maxrss / 1024}")
    sys.exit(os.waitstatus_to_exitcode(status))
