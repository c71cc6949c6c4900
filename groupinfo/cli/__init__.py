"""The `groupinfo` command."""

import atexit
import gc
import io
import os
import signal
import sys

from groupinfo.cli.commands import program


def main() -> None:
    """Set this process up for one short run, and run the command line."""
    # A model's records live until the end, so looking for garbage among them is wasted time, at exit too.
    gc.disable()
    atexit.register(gc.freeze)
    # numpy's BLAS starts a thread for each core on import, and nothing here multiplies large matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Unwind when terminated too, so that a half-written file is removed.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    program(prog_name="groupinfo")
