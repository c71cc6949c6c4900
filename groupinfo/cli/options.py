"""The options that every command takes. Their Python names are the arguments of `groupinfo.analyze`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from groupinfo.errors import UsageError
from groupinfo.units import parse_dim, parse_shape, parse_size

type _Command = Callable[..., Any]
type _Decorator = Callable[[_Command], _Command]


def _assignments(flag: str, name: str, metavar: str, parse: Callable[[str], object], help: str) -> _Decorator:
    """A repeatable `NAME=VALUE` option that arrives as a dictionary."""

    def collect(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, object]:
        found: dict[str, object] = {}
        for text in texts:
            key, _, written = text.rpartition("=")  # A tensor's name may hold an equals sign.
            if not key or not written:
                raise click.BadParameter(f"{text!r} is not {metavar}")
            try:
                value = parse(written)
            except UsageError as error:
                raise click.BadParameter(f"in {text!r}, {error}") from error
            if found.setdefault(key, value) != value:
                raise click.BadParameter(f"{key!r} is given twice, with different values")
        return found

    return click.option(flag, name, metavar=metavar, multiple=True, callback=collect, help=help)


def shape_option(flag: str, name: str, help: str) -> _Decorator:
    return _assignments(flag, name, "NAME=DIMS", parse_shape, help)


def dim_option(flag: str, name: str, help: str) -> _Decorator:
    return _assignments(flag, name, "NAME=N", parse_dim, help)


def _size(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    try:
        return None if text is None else parse_size(text)
    except UsageError as error:
        raise click.BadParameter(str(error)) from error


def step_range(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int | None, ...] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,30})?[:-](\d{1,30})?", text, re.ASCII)):
        raise click.BadParameter(f"{text!r} is not FIRST:LAST")
    return tuple(None if end is None else int(end) for end in match.groups())


def output_option(help: str) -> _Decorator:
    return click.option("-o", "file", metavar="FILE", type=Path, required=True, help=help)


_OPTIONS = (
    shape_option("--shape", "shapes", "The shape of an input or any other tensor, as in x=1,224,224,3."),
    dim_option("--dim", "dims", "The value of a named dimension, as in batch=8."),
    _assignments("--dtype", "dtypes", "NAME=TYPE", str, "The type of a tensor, where the file gives none."),
    click.option("--output", "outputs", metavar="NAME", multiple=True, help="Keep only what this tensor needs."),
    click.option("--signature", metavar="NAME", help="The entry point of a SavedModel or a .tflite."),
    click.option("--group-op", "group_ops", metavar="OP", multiple=True, help="Let this operator type form groups."),
    click.option(
        "--target",
        metavar="generic|npu|tflm",
        help="What the plan may assume of the runtime. Default: tflm for a .tflite, else generic.",
    ),
    click.option(
        "--overlap",
        is_flag=True,
        help="Let an output overwrite the consumed part of its input. "
        "Only for single-threaded kernels that run front to back.",
    ),
    click.option("--keep-order", is_flag=True, help="Run the operators in the file's order."),
    click.option("--keep-inputs", is_flag=True, help="Never overwrite the caller's inputs."),
    click.option("--align", type=int, default=16, metavar="N", help="Align offsets to N bytes. Default: 16."),
    click.option("--tile", is_flag=True, help="First cut the operators around the peak into strips (.tflite only)."),
    click.option("--budget", metavar="SIZE", callback=_size, help="Exit with 1 unless it fits: 262144, 256KiB, 1.5MB."),
)


def analysis_options(command: _Command) -> _Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
