"""Files whose quoted cells hold line breaks. Spark cannot split these, so it must be sure."""

import re
from functools import partial

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from socrec_spark.data.reading import parsing
from socrec_spark.data.reading.cells import BLANKS, INSIDE_QUOTES, cell_bounds, literal
from socrec_spark.data.reading.files import load
from socrec_spark.data.reading.layout import Shape
from socrec_spark.data.reading.lines import (
    charset,
    decoded,
    file_column,
    holds_more_than,
    line_fault,
)
from socrec_spark.recorder import log
from socrec_spark.settings.sources import Source
from socrec_spark.storage.paths import Location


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
        "either": opens & closes,
        "escaped": is_escaped,
        "doubled": text.contains('""') & text.rlike(rf'[^\\"\s{literal(delimiter)}]""'),
        "short": (parsing.occurrences(text, delimiter) < shape.width - 1) & (F.trim(text) != ""),
        "unusable": line_fault().isNotNull(),
        "irregular": parsing.needs_care(text, delimiter),
    }
    counts = (F.count(F.when(holds, 1)).alias(name) for name, holds in signs.items())
    return lines.agg(*counts).collect()[0]


def has_line_breaks(signs: Row, shape: Shape, source: Source) -> bool:
    """Whether the quotes that lines leave open pair up with those that other lines close."""
    ends = signs.opening + signs.closing - signs.either
    if signs.unusable or not ends or ends % 2 or abs(signs.opening - signs.closing) > signs.either:
        return False
    if not signs.short:
        # Every line could also be a row. Programs that write tabs seldom quote.
        if shape.delimiter == "\t":
            return False
        log.warning(
            f"{source.label}: lines that look like rows lie inside quotes, so they are read as "
            "part of one cell; if they are rows, remove the stray quotes"
        )
    return True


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
    )
    cells = [F.coalesce(name, F.lit("")) for name in parsing.cell_names(shape)]
    misfit, join = F.btrim(parsing.MISFIT, F.lit("\r\n")), partial(F.concat_ws, shape.delimiter)
    if is_carried:
        above = {row.encode(encoding).decode("latin-1") for row in above}
    content = F.coalesce(misfit, join(*cells))
    is_data = holds_more_than(BLANKS + shape.delimiter + '"', content) & ~_is_among(content, above)
    return (
        load(reader, files)
        .where(is_data)
        .select(
            file_column(files),
            as_text(F.coalesce(misfit, join(*(_written(cell, shape) for cell in cells)))).alias(
                "text"
            ),
            parsing.width_fault(
                F.coalesce(misfit, join(*[F.lit("x")] * shape.width, *cells[shape.width :])),
                misfit,
                shape,
                with_care=True,
            ).alias("fault"),
            *(F.btrim(as_text(cells[at]), F.lit(BLANKS)).alias(name) for name, at in shape.places),
        )
    )


def _is_among(content: Column, rows: set[str]) -> Column:
    """Whether a row is one of `rows`, but for the quotes and blanks that the parser has taken."""
    marks, found = '[\\s"\ufeff]', F.lit(False)
    for row in sorted(rows):
        # Few rows hold the word, and only those pay for the pattern.
        word = max(re.findall(r"\w*", row), key=len)
        bare = re.sub(marks, "", row, flags=re.ASCII)
        found |= content.contains(word) & (F.regexp_replace(content, marks, "") == bare)
    return found


def _written(cell: Column, shape: Shape) -> Column:
    quoted = F.concat(F.lit('"'), F.replace(cell, F.lit('"'), F.lit('""')), F.lit('"'))
    return F.when(cell.rlike(rf'^"|[\r\n]|{literal(shape.delimiter)}'), quoted).otherwise(cell)
