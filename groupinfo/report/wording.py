"""The phrases that more than one report uses."""

from groupinfo.graph import Model, Op, Tensor
from groupinfo.graph.dims import format_shape
from groupinfo.report.names import shorten
from groupinfo.units import format_size


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(nbytes: int | None, exact: bool = True) -> str:
    """`48.0 KiB`, `<=48.0 KiB` or `unknown`."""
    return "unknown" if nbytes is None else ("" if exact else "<=") + format_size(nbytes)


def tensor_size(tensor: Tensor) -> str:
    return size(tensor.nbytes, tensor.exact)


def precise_size(nbytes: int) -> str:
    """`48.0 KiB (49,152 bytes)`."""
    return count(nbytes, "byte") if nbytes < 1024 else f"{format_size(nbytes)} ({nbytes:,} bytes)"


def change(difference: int) -> str:
    return f"{'+' if difference > 0 else ''}{format_size(difference)}"


def percent(part: int, whole: int) -> str:
    """Never `0%` for something."""
    share = 100 * part / whole if whole else 0
    return "<0.1%" if 0 < share < 0.1 else f"{share:.1f}".removesuffix(".0") + "%"


def type_and_shape(tensor: Tensor) -> str:
    return f"{tensor.dtype or '?'} {format_shape(tensor.shape)}"


def brief(name: str, width: int = 40) -> str:
    """One name, short enough for a sentence."""
    return shorten([name], width)[name]


def operator(op: Op, width: int = 40) -> str:
    return f"{brief(op.name, width)} ({brief(op.type)})"


def model_name(model: Model) -> str:
    return model.path.name or str(model.path) if model.path else "a model in memory"
