"""The cells of a file's first rows, and the patterns of quoting that Java can read as well."""

import re
from enum import Enum

from socrec_spark.settings.sources import SPACES

# Besides the usual: the byte-order marks in joined files, padding NULs, and DOS's end of file.
BLANKS = " \t\u00a0\ufeff\0\x1a"
INSIDE_QUOTES = r'[^"]*+(?:""[^"]*+)*+'
# A quote inside a quoted cell is doubled, or else it follows a backslash.
QUOTED = rf'(?:"{INSIDE_QUOTES}"|"[^"\\]*+(?:\\[\s\S][^"\\]*+)*+")'

_ROW = re.compile(rf"(?:(?<![^\s,;|:\ufeff]){QUOTED}(?![^\s,;|:])|[^\n])+")
_NUMBER = re.compile(
    r"[+-]?(\d{1,3}([,.\u00a0\u202f]\d{3})+|\d+|(?=[.,]\d))([.,]\d*)?([eE][+-]?\d+)?"
)
_DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{2,4}(?!\d)|\d\d?[ -][A-Za-z]{3,9}[ -]\d\d|\w+ \d\d?, \d{4}"
)


class Kind(Enum):
    EMPTY = "empty"
    NUMBER = "number"
    DATE = "date"
    TEXT = "text"

    @property
    def is_typed(self) -> bool:
        return self in (Kind.NUMBER, Kind.DATE)


def kind_of(cell: str) -> Kind:
    if not cell:
        return Kind.EMPTY
    if _NUMBER.fullmatch(cell):
        return Kind.NUMBER
    return Kind.DATE if _DATE.match(cell) else Kind.TEXT


def literal(text: str) -> str:
    """A pattern for `text` that Python and Java read alike."""
    return "".join(c if c.isalnum() or not c.isascii() else f"\\x{ord(c):02x}" for c in text)


def cell_bounds(delimiter: str) -> tuple[str, str]:
    """Patterns for what comes before a cell and after it. Neither consumes a delimiter."""
    # Between cells that spaces separate, a tab is one more separator.
    separator = r"[ \t]" if delimiter == SPACES else literal(delimiter)
    others = BLANKS.replace(" \t" if delimiter == SPACES else delimiter, "")
    blanks = f"[{literal(others)}]*+"
    return f"(?:^|(?<={separator})){blanks}", f"{blanks}(?={separator}|$)"


def rows_in(lines: list[str]) -> list[str]:
    """`lines`, joined where a quoted cell goes on in the next one, less the blank ones."""
    return [row for row in _ROW.findall("\n".join(lines)) if row.strip(BLANKS)]


def split(row: str, delimiter: str) -> list[str]:
    """A quote counts only if it wraps the whole cell, so `"Weird Al" Yankovic` stays as it is."""
    if delimiter == SPACES:
        cells = re.findall(rf"{QUOTED}(?![^ \t])|[^ \t]+", row.strip(BLANKS))
    else:
        before, after = cell_bounds(delimiter)
        cells = re.findall(
            rf"(?s){before}({QUOTED}|.*?){after}.{{{len(delimiter)}}}", row + delimiter
        )
    return [
        re.sub(r'["\\]"', '"', cell[1:-1]).strip(" ") if re.fullmatch(QUOTED, cell) else cell
        for cell in cells
    ]


def width_of(cells: list[str]) -> int:
    """How many cells there are, less the empty ones that trailing delimiters leave."""
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)
