"""What every reader is given."""

from dataclasses import dataclass
from pathlib import Path

from groupinfo.schemas import FileBytes


@dataclass(frozen=True, slots=True)
class Source:
    data: FileBytes
    path: Path | None = None
    """The file, beside which any external weights lie. None for a message in memory."""
    signature: str | None = None
    """Which of the model's entry points to read."""
