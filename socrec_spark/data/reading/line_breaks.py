"""Files whose quoted cells hold line breaks. Spark cannot split these, so it must be sure."""

import re
from functools import partial

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from socrec_spark.data.reading import parsing
from socrec_spark.data.reading.cells import BLANKS, INSIDE_QUOTES, QUOTED, cell_bounds, literal
from socrec_spark.data.reading.files import load
from socrec_spark.data.reading.layout import Shape
from socrec_spark.data.reading.lines import (
    charset,
    decoded,
    file_column,
    holds_more_than,
    line_fault,
)
from socrec_spark.errors import InputError
from socrec_spark.recorder import log
from socrec_spark.settings.sources import SPACES, Source
from socrec_spark.storage.paths import Location

# No allowance of bad rows covers this, since any number of rows may lie in the one.
ROWS_INSIDE_QUOTES = "rows inside quotes"


def count_signs(lines: DataFrame, shape: Shape) -> Row:
    """How many lines show each sign of the way that quotes are used."""
    text, delimiter = F.col("text"), shape.delimiter
    is_escaped = parsing.escapes_by_backslash(text, delimiter)
    line = F.when(is_escaped, F.regexp_replace(text, r"\\.", "x")).otherwise(text)
    opens = parsing.leaves_quote_open(line, delimiter)
    closes = parsing.has_odd_quotes(line) & line.rlike(
        f'^{INSIDE_QUOTES}"{cell_bounds(delimiter)[1]}'
    )
    signs = {
        "opening": opens,
        "closing": closes,
        "partial": (opens | closes) & ~text.rlike(f"^{_row_pattern(shape)}$"),
        "escaped": is_escaped,
        "doubled": text.contains('""') & text.rlike(rf'[^\\"\s{literal(delimiter)}]""'),
        "unusable": line_fault().isNotNull(),
        "irregular": parsing.needs_care(text, delimiter),
    }
    counts = (F.count(F.when(holds, 1)).alias(name) for name, holds in signs.items())
    return lines.agg(*counts).collect()[0]


def has_line_breaks(signs: Row, source: Source) -> bool:
    """Whether some lines leave a quote open, others close one, and not all of them are rows."""
    if signs.unusable or not signs.opening or not signs.closing:
        return False
    if not signs.partial:
        log.warning(
            f"{source.label}: quotes open on one line and close on another, but each of those "
            "lines is a whole row, and is read as one. "
            f"If they are cells, pass {_by_quotes(source)}"
        )
    return bool(signs.partial)


def rows_inside_quotes(file: str, text: str, source: Source) -> InputError:
    return InputError(
        f"{file}: {text[:200]!r} could be one row with a line break, or several with a stray "
        f"quote; remove the stray quote, or if it is one row, pass {_by_quotes(source)}"
    )


def _by_quotes(source: Source) -> str:
    return f"{source.flag('format')} csv {source.flag('options')} multiLine=true"


def _row_pattern(shape: Shape) -> str:
    """What a line looks like that could be a row: the right cells, with numbers in their places."""
    mark = r"[ \t]" if shape.delimiter == SPACES else literal(shape.delimiter)
    # In prose a space follows a comma, and in a table it seldom does.
    start, rest = "(?! )" if shape.delimiter == "," else " *+", rf"(?:(?!{mark})[^\r\n])*+"
    filled = rf"{start}(?!{mark})\S{rest}"
    number = rf'{start}"?[-+]?[0-9][0-9.{"" if shape.delimiter == "," else ","}]*+"? *+'
    columns = {place: column for column, place in shape.places}
    kinds = {None: start + rest, "name": start + rest, "value": number, "weight": number}
    cells = (kinds.get(columns.get(place), filled) for place in range(shape.fields))
    return mark.join(f"(?:{cell}|{QUOTED})" if cell != number else cell for cell in cells)


def read_rows(
    files: list[Location], above: set[str], shape: Shape, encoding: str, is_escaped: bool
) -> DataFrame:
    """The rows of a `RawTable`, less empty ones and those `above` the data."""
    # Latin-1 carries the bytes of the charsets that Spark lacks through its parser unchanged.
    is_carried = not charset(encoding).startswith(("utf-8", "utf-16", "utf-32"))

    def as_text(cell: Column) -> Column:
        return decoded(F.encode(cell, "iso-8859-1"), encoding) if is_carried else cell

    reader = (
        files[0]
        .spark.read.format("csv")
        .schema(parsing.csv_schema(shape))
        .options(**parsing.csv_options(shape.delimiter, escape="\\" if is_escaped else '"'))
        .options(multiLine=True, encoding=charset("latin-1" if is_carried else encoding))
        # Left to itself, the parser takes the first line end that it meets for the only one.
        .option("lineSep", shape.line_end)
    )
    cells = [F.coalesce(name, F.lit("")) for name in parsing.cell_names(shape)]
    misfit, join = F.btrim(parsing.MISFIT, F.lit("\r\n")), partial(F.concat_ws, shape.delimiter)
    if is_carried:
        above = {row.encode(encoding).decode("latin-1") for row in above}
    content = F.coalesce(misfit, join(*cells))
    is_data = holds_more_than(BLANKS + shape.delimiter + '"', content) & ~_is_among(content, above)
    line = F.coalesce(misfit, join(*[F.lit("x")] * shape.width, *cells[shape.width :]))
    row = _row_pattern(shape)
    has_rows = content.rlike(rf"^{row}(?:\r\n?+|\n){row}(?![^\r\n])")
    for name, place in shape.places:
        # A title may break, but an id or a number that does has swallowed a row.
        has_rows |= F.lit(name != "name") & misfit.isNull() & cells[place].rlike(r"\S\s*\n\s*\S")
    fault = F.when(content.contains(shape.line_end) & has_rows, ROWS_INSIDE_QUOTES).otherwise(
        parsing.width_fault(line, misfit, shape, with_care=True)
    )
    text = F.coalesce(misfit, join(*(_written(cell, shape) for cell in cells)))
    return (
        load(reader, files)
        .where(is_data)
        .select(
            file_column(files),
            as_text(text).alias("text"),
            fault.alias("fault"),
            *(F.btrim(as_text(cells[at]), F.lit(BLANKS)).alias(name) for name, at in shape.places),
        )
    )


def _is_among(content: Column, rows: set[str]) -> Column:
    """Whether a row is one of `rows`, but for the quotes and blanks that the parser has taken."""
    marks, found = '[\\s"\\\\\ufeff]', F.lit(False)
    for row in sorted(rows):
        # Few rows hold the word, and only those pay for the pattern.
        word = max(re.findall(r"\w*", row), key=len)
        bare = re.sub(marks, "", row, flags=re.ASCII)
        found |= content.contains(word) & (F.regexp_replace(content, marks, "") == bare)
    return found


def _written(cell: Column, shape: Shape) -> Column:
    quoted = F.concat(F.lit('"'), F.replace(cell, F.lit('"'), F.lit('""')), F.lit('"'))
    return F.when(cell.rlike(rf'^"|[\r\n]|{literal(shape.delimiter)}'), quoted).otherwise(cell)
