"""From a file, or a message in memory, to a `Model` in our vocabulary.

Each format is a module with `read(source: Source) -> Model`, imported only when a file of that format is met.
"""

from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from groupinfo.graph import Model
from groupinfo.readers.detection import detect
from groupinfo.readers.source import Source


def read(model: str | PathLike[str] | Any, signature: str | None = None) -> Model:
    if isinstance(model, str | PathLike):
        path = Path(model)
        file = path / "saved_model.pb" if path.is_dir() else path
        source = Source(file.read_bytes(), file, signature)
    else:
        path, source = None, Source(model.SerializeToString(), None, signature)
    reader = import_module(f"groupinfo.readers.{detect(source.data, source.path)}")
    found: Model = reader.read(source)
    return replace(found, path=path)
