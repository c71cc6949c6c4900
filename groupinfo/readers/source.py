"""What every reader is given."""

from pathlib import Path

from msgspec import Struct

from groupinfo.schemas import FileBytes


class Source(Struct, frozen=True):
    data: FileBytes
    path: Path | None = None
    """The file, beside which any external weights lie. None for a message in memory."""
    signature: str | None = None
    """Which of the model's entry points to read."""
