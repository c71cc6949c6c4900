"""Weights that a model keeps in other files. Only an export opens them, and only inside the model's folder."""

from collections.abc import Callable
from pathlib import Path

from groupinfo.errors import ModelError
from groupinfo.graph import ON_DISK, Array, Data


def external_data(
    model: Path | None, location: str, offset: int, length: int | None, decode: Callable[[bytes], Array]
) -> Data:
    """`length` bytes (None: all the rest) from `offset` in the file at `location`, relative to the model's folder."""

    def load() -> Array:
        try:
            return decode(_read(_inside_folder(model, location), offset, length))
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise ModelError(f"the weights in {location} cannot be read: {cause}") from error

    return Data(load, ON_DISK)


def _inside_folder(model: Path | None, location: str) -> Path:
    if model is None:
        raise ValueError("the model is in memory, and so has no folder; give its path instead")
    path = (model.parent / location).resolve()
    # A download cache links the model and its weights alike into one other folder.
    if not any(path.is_relative_to(folder) for folder in (model.parent.resolve(), model.resolve().parent)):
        raise ValueError("the file is outside the model's folder")
    return path


def _read(path: Path, offset: int, length: int | None) -> bytes:
    size = path.stat().st_size
    if not path.is_file():
        raise ValueError("it is not a regular file")
    end = size if length is None else offset + length
    if not 0 <= offset <= end <= size:
        raise ValueError(f"the file has {size:,} bytes, and the model asks for those from {offset:,} to {end:,}")
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(end - offset)
