"""Size every tensor of a neural network, find its buffer groups and plan one memory arena."""

from importlib import import_module
from typing import TYPE_CHECKING

from groupinfo.errors import GroupInfoError

if TYPE_CHECKING:
    from groupinfo.analysis import Analysis, analyze
    from groupinfo.cgroupinfo import CGroupInfo
    from groupinfo.loading import load

__all__ = ["Analysis", "CGroupInfo", "GroupInfoError", "analyze", "load"]

# Imported on first use, so that `groupinfo --help` does not wait for numpy.
_HOMES = {"Analysis": "analysis", "CGroupInfo": "cgroupinfo", "analyze": "analysis", "load": "loading"}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
