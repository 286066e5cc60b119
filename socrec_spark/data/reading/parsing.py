"""Handing the rows of delimited text to Spark's CSV parser."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from socrec_spark.data.reading.cells import BLANKS, INSIDE_QUOTES, QUOTED, cell_bounds, literal
from socrec_spark.data.reading.layout import Shape
from socrec_spark.data.reading.lines import line_fault
from socrec_spark.settings.sources import SPACES

OPEN_QUOTE = "a quote that is not closed"
# Where the parser leaves a row that has more or fewer fields than the schema.
MISFIT = "misfit"
_NO_QUOTE = "\uffff"


def csv_schema(shape: Shape) -> str:
    return ", ".join(f"{name} string" for name in (*cell_names(shape), MISFIT))


def cell_names(shape: Shape) -> list[str]:
    return [f"cell{place}" for place in range(shape.fields)]


def csv_options(delimiter: str, quote: str = '"', escape: str = '"') -> dict[str, str]:
    return {
        "sep": delimiter.replace("\\", "\\\\"),
        "quote": quote,
        "escape": escape,
        "ignoreLeadingWhiteSpace": "true",
        "ignoreTrailingWhiteSpace": "true",
        "columnNameOfCorruptRecord": MISFIT,
    }


def escapes_by_backslash(line: Column, delimiter: str) -> Column:
    r"""Whether the line has a \" that is not just a backslash at the end of a quoted cell."""
    before, after = cell_bounds(delimiter)
    fits_doubled = rf'(?:{before}"{INSIDE_QUOTES}"{after}|[^"])*+$'
    return line.contains('\\"') & line.rlike(
        rf'^(?!{fits_doubled})[\s\S]*?\\"(?:(?!"|{after})|"{after})'
    )


def leaves_quote_open(line: Column, delimiter: str) -> Column:
    before, _ = cell_bounds(delimiter)
    return has_odd_quotes(line) & line.rlike(rf'{before}"{INSIDE_QUOTES}$')


def has_odd_quotes(line: Column) -> Column:
    return line.contains('"') & (F.regexp_count(line, F.lit('"')) % 2 == 1)


def parse(rows: DataFrame, shape: Shape, *, is_plain: bool) -> DataFrame:
    """The rows of a `RawTable`, from `file` and `text`. Plain rows need no care."""
    delimiter, line = shape.delimiter, F.col("line")
    before, after = cell_bounds(delimiter)

    def cells(**quoting: str) -> Column:
        return F.from_csv(line, csv_schema(shape), csv_options(delimiter, **quoting))

    # Quotes that wrap no cell, as in 12" or "Heat, are characters like any other.
    is_unquoted = line.contains('"') & ~line.rlike(before + QUOTED + after)
    parsed = cells()
    if not is_plain:
        parsed = (
            F.when(is_unquoted, cells(quote=_NO_QUOTE, escape=_NO_QUOTE))
            .when(escapes_by_backslash(line, delimiter), cells(escape="\\"))
            .otherwise(parsed)
        )

    def cell(place: int) -> Column:
        content = F.coalesce(F.col(f"cells.cell{place}"), F.lit(""))
        return F.trim(content) if is_plain else F.btrim(content, F.lit(BLANKS))

    rows = rows.withColumn("line", _tidied(delimiter, is_plain)).withColumn("cells", parsed)
    fault = F.lit(None).cast("string") if is_plain else _fault(shape, is_unquoted)
    chosen = (cell(place).alias(column) for column, place in shape.places)
    return rows.select("file", "text", fault.alias("fault"), *chosen)


def _tidied(delimiter: str, is_plain: bool) -> Column:
    """`text` less the blanks that the parser would take for content."""
    line = F.col("text")
    if not is_plain:
        is_odd = line.contains("\ufeff") | line.contains("\u00a0")
        beside_quote = '(?<=")[\u00a0\ufeff]++{1}|{0}(?=")'.format(*cell_bounds(delimiter))
        line = F.when(is_odd, F.regexp_replace(line, beside_quote, "")).otherwise(line)
    if delimiter != SPACES:
        return line
    line = F.btrim(line, F.lit(BLANKS))
    single = F.regexp_replace(line, rf"({QUOTED}(?![^ \t])|[^ \t]++)[ \t]++", "$1 ")
    return F.when(line.contains("\t") | line.contains("  "), single).otherwise(line)


def _fault(shape: Shape, is_unquoted: Column) -> Column:
    line, (before, after) = F.col("line"), cell_bounds(shape.delimiter)
    # With an x for the content of each quoted cell, every delimiter that is left is a real one.
    outline = F.regexp_replace(line, f'{before}(?!""{after}){QUOTED}{after}', "x")
    fields = F.split(outline, literal(shape.delimiter))
    size = F.size(fields)
    surplus = F.array_join(F.slice(fields, shape.width + 1, size), "")
    is_usual = F.col(f"cells.{MISFIT}").isNull() & F.lit(shape.fields == shape.width)
    fits = is_usual | ((size >= shape.width) & ~surplus.rlike(r'[^\s"]'))
    is_open = has_odd_quotes(line) & leaves_quote_open(outline, shape.delimiter)
    return (
        line_fault()
        .when(is_open & ~(is_unquoted & fits), OPEN_QUOTE)
        .when(~fits, F.format_string(f"{shape.width} fields expected, found %d", size))
    )
