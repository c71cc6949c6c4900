"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from groupinfo.errors import ExportError


@contextmanager
def atomic_output(path: Path, protected: Path | None = None) -> Iterator[BinaryIO]:
    """A stream whose contents replace `path` only if the block ends well. `protected` is the input, never replaced."""
    target = Path(os.path.realpath(path))  # `resolve` raises on a loop of links.
    partial = target.with_name(f".groupinfo-{os.urandom(6).hex()}.partial")
    try:
        if protected and target.exists() and protected.exists() and target.samefile(protected):
            raise ExportError(f"{path} is the model being read; choose another output")
        if target.exists() and not target.is_file():
            raise ExportError(f"cannot write {path}: it is not a regular file")
        if target.exists() and not os.access(target, os.W_OK):
            raise ExportError(f"cannot write {path}: it is read-only")
        stream = partial.open("xb")
        try:
            with stream:
                yield stream
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ExportError(f"cannot write {path}: {error.strerror}") from error
