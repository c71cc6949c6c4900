"""From a file, or a message in memory, to a `Model` in our vocabulary.

Each format is a module with `read(source: Source) -> Model`, imported only when a file of that format is met. A reader
may trust the file's structure: what a damaged one makes it raise becomes a `ModelError` here.
"""

import mmap
import struct
from difflib import get_close_matches
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Protocol

from google.protobuf.message import DecodeError, EncodeError
from msgspec.structs import replace

from groupinfo.collector import collector_paused
from groupinfo.errors import GroupInfoError, ModelError, UsageError, did_you_mean
from groupinfo.graph import Model
from groupinfo.readers.detection import format_of
from groupinfo.readers.source import Source
from groupinfo.schemas import FileBytes

_WITH_SIGNATURES = ("graphdef", "tflite")
_SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
_MODEL_SUFFIXES = (".pb", ".pbtxt", ".meta", ".onnx", ".tflite", ".mindir", ".ms")
_MAPPED_BYTES = 2**26
"""A larger file is mapped, since analysis never touches its weights. A copy is safer: the file may be overwritten."""
_SIGNS_OF_DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, struct.error)


class Message(Protocol):
    """A protobuf message, such as a `GraphDef` or an ONNX `ModelProto`."""

    def SerializeToString(self) -> bytes: ...


class _MappedFile(mmap.mmap):
    def __reduce__(self) -> tuple[object, ...]:
        """A model may keep its file for the writer, and should pickle whatever the size of that is."""
        return bytes, (self[:],)


@collector_paused()
def read(model: str | PathLike[str] | Message, signature: str | None = None) -> Model:
    if not isinstance(model, str | PathLike):
        return _read(Source(_serialized(model), None, signature))
    path = Path(model)
    if "\0" in str(path):
        raise UsageError(f"a path cannot hold a null character: {str(path)!r:.200}")
    try:
        file = _saved_model_in(path) if path.is_dir() else path
        return replace(_read(Source(_contents(file), file, signature)), path=path)
    except OSError as error:
        hint = _nearest_to(path) if isinstance(error, FileNotFoundError) else ""
        failure = ModelError(f"cannot be read: {error.strerror}{hint}")
        failure.file = path
        raise failure from error
    except GroupInfoError as error:
        error.file = error.file or path
        raise


def _serialized(message: Message) -> bytes:
    if not hasattr(message, "SerializeToString"):
        raise UsageError(f"a model is a path, a GraphDef or an ONNX ModelProto; got {type(message).__name__}")
    if type(message).__name__ == "GraphProto":
        raise UsageError("an ONNX graph does not say which operator set it uses; give the ModelProto that holds it")
    try:
        return message.SerializeToString()
    except (EncodeError, ValueError) as error:
        raise ModelError(f"the message cannot be serialised ({error}); save it, and give the path") from error


def _saved_model_in(folder: Path) -> Path:
    for name in _SAVED_MODEL_FILES:
        if (folder / name).exists():
            return folder / name
    hint = did_you_mean([str(folder / name) for name in _models_in(folder)[:3]])
    raise ModelError(f"this folder holds no {_SAVED_MODEL_FILES[0]}{hint}")


def _nearest_to(missing: Path) -> str:
    names = get_close_matches(missing.name, _models_in(missing.parent))
    return did_you_mean([str(missing.parent / name) for name in names])


def _models_in(folder: Path) -> list[str]:
    try:
        return sorted(path.name for path in folder.iterdir() if _looks_like_model(path))
    except OSError:  # They are only for a hint.
        return []


def _looks_like_model(path: Path) -> bool:
    return path.suffix.lower() in _MODEL_SUFFIXES or (path / _SAVED_MODEL_FILES[0]).exists()


def _contents(file: Path) -> FileBytes:
    size = file.stat().st_size
    if not file.is_file():
        raise ModelError("this is a device or a pipe, not a regular file")
    with file.open("rb") as stream:
        return _MappedFile(stream.fileno(), 0, access=mmap.ACCESS_READ) if size > _MAPPED_BYTES else stream.read()


def _read(source: Source) -> Model:
    if not source.data:
        raise ModelError("the file is empty" if source.path else "the message is empty")
    name = format_of(source.data)
    if source.signature is not None and name not in _WITH_SIGNATURES:
        raise UsageError(f"--signature does not apply: {name} models have no signatures")
    reader = import_module(f"groupinfo.readers.{name}")
    try:
        model: Model = reader.read(source)
    except DecodeError as error:
        raise ModelError(f"the file is cut off or damaged: it starts like {name}, but does not parse") from error
    except _SIGNS_OF_DAMAGE as error:
        raise ModelError(f"the file is damaged: its {name} graph makes no sense ({error!r:.200})") from error
    return model
