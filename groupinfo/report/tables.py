"""The four whole tables, as DataFrames, CSV and text."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from rich.cells import cell_len

from groupinfo.report.document import Record, group_record, step_records, tensor_records
from groupinfo.report.names import printable
from groupinfo.report.screen import NO_MATH
from groupinfo.study import Study

if TYPE_CHECKING:
    import pandas as pd

# The kinds of column, under pandas' names for them.
NUMBER, FLAG, WORD, TEXT, LIST = "Int64", "bool", "category", "string", "object"

_FORMULA_STARTS = ("=", "+", "-", "@")
_USUAL = {"exact": True, "shape_arithmetic": False, "note": None, "reason": None}
"""A column that holds nothing else is left out of a text table."""
_LONG = 40
_WIDEST_PADDING = 72
_NOTEBOOK_ROWS = 60


class Table(Struct, frozen=True):
    columns: dict[str, str]
    """The kind of each column."""
    records: Sequence[Record]

    def values(self, column: str) -> list[Any]:
        return [record[column] for record in self.records]

    def frame(self) -> pd.DataFrame:
        import pandas as pd

        kinds = {column: TEXT if kind == WORD else kind for column, kind in self.columns.items()}
        return pd.DataFrame({column: pd.Series(self.values(column), dtype=kind) for column, kind in kinds.items()})

    def csv(self) -> str:
        stream = io.StringIO()
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(self.columns)
        writer.writerows(zip(*(map(_csv_cell, self.values(column)) for column in self.columns)))
        return stream.getvalue()

    def html(self) -> str:
        """For a notebook, where a dollar sign must not start a formula."""
        import pandas as pd

        cells = pd.DataFrame({column: list(map(text_cell, self.values(column))) for column in self.columns})
        return cells.to_html(index=False, border=0, max_rows=_NOTEBOOK_ROWS, classes=NO_MATH)

    def text(self) -> str:
        """Names are whole, and long ones come last. Padded here, as rich takes a minute over 100,000 rows."""
        short_columns, long_columns = list[list[str]](), list[list[str]]()
        for column, kind in self.columns.items():
            values = self.values(column)
            if column in _USUAL and all(value is _USUAL[column] for value in values):
                continue
            cells = [column, *(text_cell(value) or "-" for value in values)]
            widths = list(map(cell_len, cells))
            widest = min(max(widths), _WIDEST_PADDING)
            pad = str.rjust if kind == NUMBER else str.ljust
            padded = [pad(cell, widest + len(cell) - width) for cell, width in zip(cells, widths)]
            (long_columns if widest > _LONG else short_columns).append(padded)
        rows = zip(*short_columns, *long_columns)
        return "".join("  ".join(row).rstrip() + "\n" for row in rows)


def _csv_cell(value: object) -> object:
    if isinstance(value, list):
        return printable(json.dumps(value, ensure_ascii=False))
    if isinstance(value, str):
        # A spreadsheet takes the apostrophe to mean that the cell is no formula.
        return f"'{printable(value)}" if value.lstrip().startswith(_FORMULA_STARTS) else printable(value)
    return value


def text_cell(value: object) -> str:
    match value:
        case str():
            return printable(value)
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case [str(), *_]:
            return printable(", ".join(map(str, value)))
        case list():
            return f"[{','.join('?' if dim is None else str(dim) for dim in value)}]"
    return f"{value:,}"


def groups(study: Study) -> Table:
    records = []
    for group in study.groups:
        record = group_record(group, study.plan)
        zero_copy = sum(member["zero_copy"] for member in record["members"])
        records.append(record | {"members": len(group.members), "zero_copy_members": zero_copy})
    columns = {"name": TEXT, "kind": WORD, "bytes": NUMBER, "exact": FLAG, "members": NUMBER}
    return Table(columns | {"zero_copy_members": NUMBER, "copied_bytes": NUMBER, "shape_arithmetic": FLAG}, records)


def members(study: Study) -> Table:
    columns = {"group": TEXT, "name": TEXT, "bytes": NUMBER, "exact": FLAG, "input": TEXT, "input_bytes": NUMBER}
    records = [
        {"group": group.name, **member}
        for group in study.groups
        for member in group_record(group, study.plan)["members"]
    ]
    return Table(columns | {"zero_copy": FLAG, "reason": TEXT}, records)


def tensors(study: Study) -> Table:
    columns = {"name": TEXT, "shape": LIST, "dtype": WORD, "bytes": NUMBER, "exact": FLAG, "offset": NUMBER}
    return Table(columns | {"first_step": NUMBER, "last_step": NUMBER, "note": TEXT}, tensor_records(study))


def steps(study: Study) -> Table:
    columns = {"step": NUMBER, "name": TEXT, "op": WORD, "live_bytes": NUMBER, "inputs": LIST, "outputs": LIST}
    return Table(columns, [{"step": index, **record} for index, record in enumerate(step_records(study))])


TABLES: dict[str, Callable[[Study], Table]] = {table.__name__: table for table in (groups, members, tensors, steps)}
