"""Running code in a process of its own, with a cap on its time and memory."""

import os
import resource
import subprocess
import sys

from tests.support import ROOT


def run_capped(*arguments, seconds=30, memory=2**31):
    """The output of `python ARGUMENTS`, which must succeed. The time is the CPU's, so a busy machine does no harm."""

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))

    run = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=ROOT,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=cap,
        capture_output=True,
        text=True,
        timeout=20 * seconds,
    )
    assert run.returncode == 0, f"exit {run.returncode}\n{run.stdout[-2000:]}\n{run.stderr[-3000:]}"
    return run.stdout
