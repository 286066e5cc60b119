"""Finding where the table is in a text file, and which column is which."""

import re
from dataclasses import dataclass, field
from statistics import mode

from socrec_spark.data.reading import naming
from socrec_spark.data.reading.cells import BLANKS, Kind, kind_of, rows_in, split, width_of
from socrec_spark.data.reading.dialect import (
    COMMENT_MARKS,
    EXCEL_HINT,
    TOP_LINES,
    find_delimiter,
    usual_width,
)
from socrec_spark.errors import InputError
from socrec_spark.schema import Contract
from socrec_spark.settings.sources import SKIP, SPACES, Source

_SAMPLE_ROWS = 300
# As epoch seconds this is 1973; as a rating or a count it is absurd.
_LEAST_TIME = 10**8
_MISSING = re.compile(r"(?i)n/?a|nan|null|none|-?inf(inity)?|#.*|[-?]|\\N")


@dataclass(frozen=True)
class Shape:
    """All that is needed to cut up a row. Files of one shape are read together."""

    delimiter: str
    width: int
    # The usual number of fields: `width`, and the empty ones that trailing delimiters leave.
    fields: int
    places: tuple[tuple[str, int], ...]
    header_could_be_data: bool
    # The last character of a line's end.
    line_end: str = "\n"


@dataclass(frozen=True)
class Layout:
    shape: Shape
    header: list[str] | None
    # The comments, titles and header above the data.
    above: list[str]
    # The first rows of data, and their cells by column.
    rows: list[str] = field(repr=False)
    samples: dict[str, list[str]] = field(repr=False)


@dataclass(frozen=True)
class _Row:
    line: str
    cells: list[str]

    @property
    def is_marked(self) -> bool:
        return self.line.lstrip(BLANKS + '"').startswith(COMMENT_MARKS)

    @property
    def width(self) -> int:
        return width_of(self.cells)

    @property
    def kinds(self) -> list[Kind]:
        return [kind_of(cell) for cell in self.cells[: self.width]]


def find_layout(lines: list[str], source: Source, contract: Contract, file: str) -> Layout | None:
    """The layout of a file that begins with `lines`, or None if they hold no table."""
    lines = rows_in(lines)
    marked = next((n for n, line in enumerate(lines) if not line.startswith(COMMENT_MARKS)), 0)
    lines = lines[: marked + _SAMPLE_ROWS]
    if not lines:
        return None
    delimiter = find_delimiter(lines, source, contract, file)
    rows = [row for line in lines if (row := _Row(line, split(line, delimiter))).width]
    return _Finder(rows, delimiter, source, contract, file).layout() if rows else None


class _Finder:
    def __init__(
        self, rows: list[_Row], delimiter: str, source: Source, contract: Contract, file: str
    ) -> None:
        self.rows, self.delimiter = rows, delimiter
        self.source, self.contract, self.file = source, contract, file
        plain = [row for row in rows if not row.is_marked] or rows
        self.width = usual_width([row.cells for row in plain])
        body = [row for row in plain if row.width == self.width]
        self.body = body[1:] or body
        self.kinds = [
            _usual_kind([row.cells[place] for row in self.body]) for place in range(self.width)
        ]

    def layout(self) -> Layout | None:
        start, names = self._find_header()
        if names is None:
            start = self._after_comments()
            if start == len(self.rows):
                return None
            if self.source.columns_by_name:
                raise self._error(
                    f"{self.source.flag('columns')} gives names, but the first row, "
                    f"{self.rows[start].line[:100]!r}, is no header that has them"
                )
            # A listed column may be empty all through the head.
            listed = min(len(self.source.columns_by_position), len(self.body[0].cells))
            width = max(self.width, listed)
            places = self._by_position(width)
        else:
            width = width_of(names)
            places = self._by_header(names[:width])
            while start < len(self.rows) and self._is_comment_below(self.rows[start], width):
                start += 1
        above = dict.fromkeys(row.line for row in self.rows[:start])
        could_be_data = names is not None and self._is_surely_data(_Row("", names))
        below = [row for row in self.rows[start:] if row.line.lstrip("\ufeff") not in above]
        data = [row for row in below if len(row.cells) >= width >= row.width]
        fields = mode([len(row.cells) for row in data] or [width])
        return Layout(
            Shape(self.delimiter, width, fields, tuple(places.items()), could_be_data),
            names,
            list(above),
            [row.line for row in below],
            {column: [row.cells[place] for row in data] for column, place in places.items()},
        )

    def _find_header(self) -> tuple[int, list[str] | None]:
        """The number of rows down to the header, and its names."""
        if self.source.header is False:
            return 0, None
        unmarked = [n for n, row in enumerate(self.rows) if not row.is_marked][:TOP_LINES]
        for number in unmarked:
            row = self.rows[number]
            if self._knows(row.cells):
                return number + 1, row.cells
            if self._is_surely_data(row) or (self.width == 1 and not self.source.header):
                break
        # NumPy and SNAP write the header as a comment.
        for number in reversed(range(unmarked[0] if unmarked else 1)):
            names = split(self.rows[number].line.lstrip("#% "), self.delimiter)
            if width_of(names) == self.width and self._knows(names):
                return number + 1, names
        for number in unmarked:
            row = self.rows[number]
            if row.width == self.width and not EXCEL_HINT.fullmatch(row.line):
                if self.source.header or self._is_unknown_header(row):
                    return number + 1, row.cells
                break
        return 0, None

    def _knows(self, names: list[str]) -> bool:
        return naming.names_all_ids(names, self.source, self.contract)

    def _is_surely_data(self, row: _Row) -> bool:
        return row.kinds == self.kinds and any(kind.is_typed for kind in self.kinds)

    def _is_unknown_header(self, row: _Row) -> bool:
        if _is_numbered(row.cells[: row.width]) and len(self.rows) > 1:
            return self._is_numbered_header(row)
        if any(kind.is_typed for kind in row.kinds):
            return False
        order = self.source.columns_by_position or self.contract.columns
        if any(
            kind.is_typed and cell and not _MISSING.fullmatch(cell)
            for kind, cell, column in zip(self.kinds, row.cells, order, strict=False)
            if column in self.contract.optional
        ):
            return True
        if self._stands_out(row):
            raise self._header_or_data(row)
        return False

    def _is_numbered_header(self, row: _Row) -> bool:
        """pandas heads unnamed columns 0,1,2. But many an edge list begins with 0,1."""
        if not row.cells[0] or Kind.TEXT in self.kinds[: len(self.contract.ids)]:
            return True
        if row.width > 2 and self.delimiter != SPACES:
            raise self._header_or_data(row)
        return False

    def _header_or_data(self, row: _Row) -> InputError:
        flag, negated = self.source.flag("header"), self.source.flag("header", negated=True)
        return self._error(
            f"the first row, {row.line[:100]!r}, could be a header or data; "
            f"pass {flag} or {negated}"
        )

    def _stands_out(self, row: _Row) -> bool:
        below = [other for other in self.body if other is not row]
        seen = {cell for other in below for cell in other.cells}
        if not below or any(cell in seen for cell in row.cells if cell):
            return False
        names = [cell for cell in row.cells if len(cell) > 1]
        return (
            bool(naming.candidates(names, self.source, self.contract))
            or any(re.search(r"(?i:[_ ](id|name))$|[a-z]I[dD]$", name) for name in names)
            or any(kind.is_typed for kind in self.kinds)
            or any(
                not re.search(r"[\d@]", cell)
                and all(re.search(r"[\d@]", other.cells[place]) for other in below)
                for place, cell in enumerate(row.cells[: self.width])
            )
        )

    def _after_comments(self) -> int:
        for number, row in enumerate(self.rows):
            if EXCEL_HINT.fullmatch(row.line):
                continue
            if not row.is_marked:
                return number
            is_id = re.match(r"[#%][^\s#%]", row.cells[0]) and row.width == self.width
            if is_id and row.kinds[1:] == self.kinds[1:] and self._may_start_with_mark():
                if self.source.header is False:
                    return number
                raise self._error(
                    f"{row.line[:100]!r} could be a comment or data; pass "
                    f"{self.source.flag('header', negated=True)} if it is data, "
                    f"or else put a space after the {row.cells[0][0]}"
                )
        return len(self.rows)

    def _may_start_with_mark(self) -> bool:
        """Among numbered users, `#1` is a row that was commented out."""
        return self.kinds[0] is Kind.TEXT

    def _is_comment_below(self, row: _Row, width: int) -> bool:
        return row.is_marked and (row.width != width or bool(re.match(r"\s*[#%]+\s", row.line)))

    def _by_header(self, names: list[str]) -> naming.Places:
        """Names that we do not know are taken in the usual order, unless one speaks against it."""
        source, contract = self.source, self.contract
        if source.columns is None and _is_numbered(names):
            # The unnamed column is pandas' index.
            return self._by_position(len(names), first=0 if names[0] else 1)
        if source.columns is None and not self._knows(names) and all(names):
            found = naming.candidates(names, source, contract)
            fits = len(contract.ids) <= len(names) <= len(contract.columns)
            if fits and all(at == [contract.columns.index(name)] for name, at in found.items()):
                return self._by_position(len(names))
        if source.columns_by_position:
            return self._by_position(len(names))
        return naming.place_by_name(names, source, contract, self.file)

    def _by_position(self, width: int, first: int = 0) -> naming.Places:
        source, contract = self.source, self.contract
        if (
            not source.columns
            and width - first > len(contract.columns)
            and not contract.ignores_extra
        ):
            raise InputError(
                f"{self.file} has {width} columns and no header that we know; {self._hint(first)}"
            )
        places = naming.place_by_position(width - first, source, contract, self.file)
        places = {column: first + place for column, place in places.items()}
        for column in contract.optional:
            # A list of columns is trusted, except that it cannot make weights of times.
            is_checked = source.columns is None or column == "weight"
            if is_checked and places.get(column, width) < self.width:
                cells = self._column(places[column])
                if any(cells) and _are_times(cells) != (column == "time"):
                    raise self._error(
                        f"column {places[column] + 1} holds {cells[0][:40]!r}, which does not "
                        f"look like a {column}; {self._hint(first)}"
                    )
        return places

    def _hint(self, first: int) -> str:
        """A list of columns that fits what they hold."""
        order = [SKIP] * first + list(self.contract.ids)
        others = {place: self._column(place) for place in range(len(order), self.width)}
        order += [SKIP] * len(others)
        times = [place for place, cells in others.items() if _are_times(cells)]
        if times and "time" in self.contract.optional:
            order[times[0]] = "time"
        numbers = [at for at in others if at not in times and self.kinds[at] is Kind.NUMBER]
        if numbers:
            # Ratings vary, unlike a flag, but take fewer values than a further id.
            variety = {place: len(set(others[place])) for place in numbers}
            place = min(numbers, key=lambda place: (variety[place] == 1, variety[place]))
            order[place] = self.contract.optional[0]
        return f"say which is which, as in {self.source.flag('columns')} {','.join(order)[:100]}"

    def _column(self, place: int) -> list[str]:
        return [row.cells[place] for row in self.body]

    def _error(self, message: str) -> InputError:
        return InputError(f"{self.file}: {message}")


def _usual_kind(cells: list[str]) -> Kind:
    kinds = [kind_of(cell) for cell in cells]
    return max(Kind, key=kinds.count)


def _is_numbered(names: list[str]) -> bool:
    numbers = [str(place) for place in range(len(names))]
    return names == numbers or (len(names) > 1 and names == ["", *numbers[:-1]])


def _are_times(cells: list[str]) -> bool:
    return 2 * sum(map(_is_time, cells)) > len(cells)


def _is_time(cell: str) -> bool:
    whole = re.match(r"\d{1,19}", cell)
    return kind_of(cell) is Kind.DATE or (whole is not None and int(whole[0]) >= _LEAST_TIME)
