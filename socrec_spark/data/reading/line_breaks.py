"""Files whose quoted cells hold line breaks. Spark cannot split these, so it must be sure."""

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from socrec_spark.data.reading import parsing
from socrec_spark.data.reading.cells import INSIDE_QUOTES, cell_bounds, literal
from socrec_spark.data.reading.files import load
from socrec_spark.data.reading.layout import Shape
from socrec_spark.data.reading.lines import charset, decoded, file_column, line_fault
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


def read_rows(files: list[Location], shape: Shape, encoding: str, is_escaped: bool) -> DataFrame:
    """As `read_lines`, but each `text` is a whole row."""
    # Latin-1 carries the bytes of the charsets that Spark lacks through its parser unchanged.
    is_unicode = charset(encoding).startswith(("utf-8", "utf-16", "utf-32"))
    reader = (
        files[0]
        .spark.read.format("csv")
        .schema(parsing.csv_schema(shape))
        .options(**parsing.csv_options(shape.delimiter, escape="\\" if is_escaped else '"'))
        .options(multiLine=True, encoding=charset(encoding if is_unicode else "latin-1"))
    )
    cells = (_written(F.col(name), shape.delimiter) for name in parsing.cell_names(shape))
    text = F.coalesce(F.btrim(parsing.MISFIT, F.lit("\r\n")), F.concat_ws(shape.delimiter, *cells))
    if not is_unicode:
        text = decoded(F.encode(text, "iso-8859-1"), encoding)
    return load(reader, files).select(file_column(files), text.alias("text"))


def _written(cell: Column, delimiter: str) -> Column:
    quoted = F.concat(F.lit('"'), F.replace(cell, F.lit('"'), F.lit('""')), F.lit('"'))
    needs_quotes = cell.isNull() | cell.rlike(rf'^"|[\r\n]|{literal(delimiter)}')
    return F.when(needs_quotes, F.coalesce(quoted, F.lit('""'))).otherwise(cell)
