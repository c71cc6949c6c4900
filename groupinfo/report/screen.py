"""A short report as labelled paragraphs and small tables, for a terminal or a notebook."""

import io
import re
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from groupinfo.report.names import printable, shorten

WIDTH = 80
NO_MATH = "tex2jax_ignore mathjax_ignore"
"""The CSS classes that keep MathJax off an element."""

_LABEL_WIDTH = 9
_INDENT = 2
_GUTTER = 2
_NARROWEST_NAME = 16
_TRAILING_SPACE = re.compile(r" +(?=(?: |\x1b\[[\d;]*m)*$)", re.MULTILINE)


class Name(NamedTuple):
    """A table cell that may be shortened to make the table fit."""

    text: str
    indent: int = 0
    style: str = ""


type Cell = str | Text | Name


class Screen:
    """Prints as plain text, and displays as such in Jupyter. Nothing that it is given is read as markup."""

    def __init__(self) -> None:
        self._parts: list[RenderableType] = []

    def title(self, text: str) -> None:
        self._parts.append(Text(printable(text), "bold"))

    def gap(self) -> None:
        self._parts.append(Text())

    def say(self, label: str, text: str, style: str = "") -> None:
        """A paragraph beside its label. An empty label continues the one before."""
        self._hang(Text(label, "bold"), _LABEL_WIDTH, Text(printable(text), style))

    def note(self, text: str, mark: str = "") -> None:
        """A line under a table, or with a `mark` a footnote."""
        self._hang(Text(" " * _INDENT + mark), _INDENT + len(mark) + bool(mark), Text(printable(text)))

    def table(self, align: str, rows: Sequence[Sequence[Cell]], header: Sequence[str] = ()) -> None:
        """`align` has `<` or `>` for each column. A column of names takes the room that the others leave."""
        if not rows:
            return
        names = [cell for row in rows for cell in row if isinstance(cell, Name)]
        columns = zip(header, *rows) if header else zip(*rows)
        beside = [_width(column) for column in columns if not any(isinstance(cell, Name) for cell in column)]
        room = WIDTH - _INDENT - sum(beside) - _GUTTER * (len(align) - 1) - max((n.indent for n in names), default=0)
        short = shorten((name.text for name in names), max(room, _NARROWEST_NAME))

        def text(cell: Cell) -> Text:
            if isinstance(cell, Name):
                return Text(" " * cell.indent + short[cell.text], cell.style)
            return cell if isinstance(cell, Text) else Text(printable(cell))

        grid = Table.grid(padding=(0, _GUTTER, 0, 0))
        for side in align:
            grid.add_column(justify="left" if side == "<" else "right", overflow="fold", min_width=1)
        if header:
            grid.add_row(*map(text, header), style="dim")
        for row in rows:
            grid.add_row(*map(text, row))
        self._parts.append(Padding.indent(grid, _INDENT))

    def followed_by(self, other: Screen) -> Screen:
        both = Screen()
        both._parts = [*self._parts, Text(), *other._parts]
        return both

    def text(self, colour: bool = False) -> str:
        stream = io.StringIO()
        console = Console(
            file=stream,
            width=WIDTH,
            color_system="standard" if colour else None,
            force_jupyter=False,
            legacy_windows=False,
        )
        console.print(*self._parts)
        return _TRAILING_SPACE.sub("", stream.getvalue()).strip("\n")

    def _hang(self, label: Text, indent: int, text: Text) -> None:
        grid = Table.grid()
        grid.add_column(width=indent)
        grid.add_column(overflow="fold")
        grid.add_row(label, text)
        self._parts.append(grid)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return f'<pre class="{NO_MATH}">{escape(self.text())}</pre>'


def _width(column: Sequence[Cell]) -> int:
    return max(cell_len(printable(str(cell))) for cell in column)
