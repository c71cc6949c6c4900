"""Writing to the terminal: reports, and the progress of long jobs."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import click

from groupinfo.errors import ExportError

if TYPE_CHECKING:
    import rich.progress

    from groupinfo.report.screen import Screen
    from groupinfo.study import Progress


def write(text: str, err: bool = False) -> None:
    try:
        click.echo(text, nl=False, err=err)
    except OSError as error:
        # Python flushes stdout once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise ExportError(f"cannot write the output: {error.strerror}") from error


def show(screen: Screen, err: bool = False) -> None:
    """Click drops the colours again unless it writes to a terminal."""
    if text := screen.text(colour=not os.environ.get("NO_COLOR")):
        write(text + "\n", err)


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """A bar on stderr, if that is a terminal. It appears with the first report, and is gone when the block ends."""

    @cache
    def started() -> rich.progress.Progress:
        from rich.console import Console
        from rich.progress import Progress

        bar = Progress(console=Console(stderr=True), transient=True)
        bar.start()
        return bar

    def report(stage: str, done: int, total: int) -> None:
        bar = started()
        if bar.tasks and bar.tasks[0].description != stage:
            bar.remove_task(bar.task_ids[0])
        bar.update(
            bar.task_ids[0] if bar.tasks else bar.add_task(stage, total=None), completed=done, total=total or None
        )

    try:
        yield report if sys.stderr and sys.stderr.isatty() else None
    finally:
        if started.cache_info().currsize:
            started().stop()
