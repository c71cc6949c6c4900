"""Turning whatever stops a command into one message and an exit code."""

import re
import shlex
import sys
from typing import Any

import click

from groupinfo.errors import GroupInfoError, OpenInputsError
from groupinfo.exporters import OverBudgetError
from groupinfo.report.names import printable

OVER_BUDGET = 1
REFUSED = 2
OUR_FAULT = 70
# What a shell reports for a process that the signal ended.
INTERRUPTED = 130
PIPE_CLOSED = 141


class Refusal(click.ClickException):
    def __init__(self, message: str, exit_code: int = REFUSED) -> None:
        super().__init__("\n".join(map(printable, message.split("\n"))))
        self.exit_code = exit_code  # type: ignore[misc]


class Program(click.Group):
    """Left alone, Ctrl-C, a closed pipe and a crash would all exit with 1, which here means a budget that fails."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["command line"] = ["groupinfo", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            message, command = error.format_message(), (error.ctx or ctx).command_path
            raise Refusal(
                f"{message}{'' if message.endswith(('.', '?', ')')) else '.'} See '{command} --help'."
            ) from error
        except OpenInputsError as error:
            raise Refusal(f"{error}\n{_command_to_paste(ctx.meta['command line'], error)}") from error
        except OverBudgetError as error:
            raise Refusal(str(error), OVER_BUDGET) from error
        except GroupInfoError as error:
            raise Refusal(str(error)) from error
        except MemoryError as error:
            raise Refusal("this machine ran out of memory") from error
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            ctx.exit(PIPE_CLOSED)
        except click.exceptions.Exit:
            raise
        except Exception:
            sys.excepthook(*sys.exc_info())
            ctx.exit(OUR_FAULT)


def _command_to_paste(words: list[str], error: OpenInputsError) -> str:
    missing = [word for option, values in error.options.items() for value in values for word in (option, value)]
    whole = [value.endswith("=DIMS") for values in error.options.values() for value in values]
    blanks = "N" if not any(whole) else f"{'' if all(whole) else 'N and '}DIMS (as in 1,224,224,3, or [] for a scalar)"
    return f"Put your sizes in place of each {blanks}, and run:\n  {' '.join(map(_quoted, [*words, *missing]))}"


def _quoted(word: str) -> str:
    """A message spells control characters out, and only inside `$'...'` does a shell read them back."""
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + printable(re.sub(r"['\\]", r"\\\g<0>", word)) + "'"
