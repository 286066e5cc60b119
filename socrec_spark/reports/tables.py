"""A table of results, the same for a page and for a terminal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from numbers import Integral
from typing import Literal

from rich.cells import cell_len

from socrec_spark.reports.text import printable


@dataclass(frozen=True)
class Noted:
    """A number and a remark on it, such as "± 0.002" or an interval."""

    value: float
    note: str


Value = str | int | float | Noted | None
End = Literal["low", "high"]


@dataclass(frozen=True)
class Heading:
    title: str
    # Which end of the column to mark as the best.
    best: End | None = None
    # A format specification for floats.
    style: str = ",.4f"
    # Whether the column takes part in a table's `best_in_rows`.
    contends: bool = True


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    best: bool = False


@dataclass(frozen=True)
class FormattedColumn:
    title: str
    numeric: bool
    cells: list[Cell]


@dataclass(frozen=True)
class ReportTable:
    headings: Sequence[Heading | str]
    rows: Sequence[Sequence[Value]]
    caption: str = ""
    # For a table whose rivals are its columns: which end of each row to mark.
    best_in_rows: Sequence[End] = ()

    def columns(self) -> list[FormattedColumn]:
        headings = [Heading(one) if isinstance(one, str) else one for one in self.headings]
        best_of_rows = [
            _best([value for value, one in zip(row, headings, strict=True) if one.contends], end)
            for row, end in zip_longest(self.rows, self.best_in_rows)
        ]
        return [
            _formatted(heading, values, best_of_rows)
            for heading, *values in zip(headings, *self.rows, strict=True)
        ]

    def to_text(self) -> str:
        """Aligned plain text, with a star before each best value."""
        rows = zip(*map(_text_lines, self.columns()), strict=True)
        caption = [printable(self.caption)] if self.caption else []
        return "\n".join(caption + ["  ".join(row).rstrip() for row in rows])


def _plain(value: Value) -> str | float | None:
    return value.value if isinstance(value, Noted) else value


def _best(values: Sequence[Value], end: End | None) -> float | None:
    numbers = [one for one in map(_plain, values) if not isinstance(one, str | None)]
    contenders = [number for number in numbers if not math.isnan(number)]
    if end is None or len(contenders) < 2:
        return None
    return min(contenders) if end == "low" else max(contenders)


def _formatted(
    heading: Heading, values: Sequence[Value], best_of_rows: Sequence[float | None]
) -> FormattedColumn:
    best, cells = _best(values, heading.best), []
    for value, best_of_row in zip(values, best_of_rows, strict=True):
        text = _text(_plain(value), heading.style)
        # Texts are compared, so that numbers which look equal are marked alike.
        marked = [_text(one, heading.style) for one in (best, best_of_row) if one is not None]
        note = printable(value.note) if isinstance(value, Noted) else ""
        cells.append(Cell(text, note, text in marked))
    numeric = any(not isinstance(value, str | None) for value in values)
    return FormattedColumn(printable(heading.title), numeric, cells)


def _text(value: str | float | None, style: str) -> str:
    if isinstance(value, str):
        return printable(value)
    if value is None or math.isnan(value):
        return "-"
    return format(value, "," if isinstance(value, Integral) else style)


def _text_lines(column: FormattedColumn) -> list[str]:
    texts = [
        ("*" if cell.best else "") + cell.text + (f" {cell.note}" if cell.note else "")
        for cell in column.cells
    ]
    width = max(map(cell_len, [column.title, *texts]))

    def padded(text: str) -> str:
        gap = " " * (width - cell_len(text))
        return gap + text if column.numeric else text + gap

    return [padded(column.title), "-" * width, *map(padded, texts)]
