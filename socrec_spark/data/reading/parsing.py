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
# The parser takes this for the end of its input, and puts what follows into the next row.
END_OF_INPUT = "\uffff"
# Stand-ins for a stray quote and for that character. Unicode keeps them free for such uses.
_MASKS = "\ufdd0\ufdd1"


def csv_schema(shape: Shape) -> str:
    return ", ".join(f"{name} string" for name in (*cell_names(shape), MISFIT))


def cell_names(shape: Shape) -> list[str]:
    return [f"cell{place}" for place in range(shape.fields)]


def csv_options(delimiter: str, escape: str = '"') -> dict[str, str]:
    return {
        "sep": delimiter.replace("\\", "\\\\"),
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
    return line.contains('"') & (occurrences(line, '"') % 2 == 1)


def occurrences(line: Column, part: str) -> Column:
    without = F.replace(line, F.lit(part), F.lit(""))
    return (F.octet_length(line) - F.octet_length(without)) / len(part.encode())


def needs_care(line: Column, delimiter: str) -> Column:
    """Whether the parser's usual settings might misread the line."""
    has_stray_quote = line.contains('"') & line.rlike(_up_to_stray_quote(delimiter))
    return (
        has_stray_quote
        | line.contains('\\"')
        | line.contains(END_OF_INPUT)
        | _has_wide_blanks(line)
    )


def parse(rows: DataFrame, shape: Shape, *, with_care: bool) -> DataFrame:
    """The rows of a `RawTable`, from `file` and `text`."""
    delimiter, line, schema = shape.delimiter, F.col("line"), csv_schema(shape)
    cells = {column: F.coalesce(f"cells.cell{place}", F.lit("")) for column, place in shape.places}
    if with_care:
        masked = F.regexp_replace(line, _up_to_stray_quote(delimiter), "$1" + _MASKS[0])
        masked = F.replace(masked, F.lit(END_OF_INPUT), F.lit(_MASKS[1]))
        parsed = F.when(
            escapes_by_backslash(line, delimiter),
            F.from_csv(masked, schema, csv_options(delimiter, escape="\\")),
        ).otherwise(F.from_csv(masked, schema, csv_options(delimiter)))
        for column, cell in cells.items():
            cells[column] = F.btrim(F.translate(cell, _MASKS, '"' + END_OF_INPUT), F.lit(BLANKS))
    else:
        parsed = F.from_csv(line, schema, csv_options(delimiter))
    rows = rows.withColumn("line", _tidied(delimiter, with_care)).withColumn("cells", parsed)
    chosen = (F.trim(cell).alias(column) for column, cell in cells.items())
    fault = width_fault(line, F.col(f"cells.{MISFIT}"), shape, with_care=with_care)
    return rows.select("file", "text", F.coalesce(line_fault(), fault).alias("fault"), *chosen)


def _up_to_stray_quote(delimiter: str) -> str:
    """A pattern for a quote that begins a cell but does not wrap it, as in "Weird Al" Yankovic."""
    (before, after), end = cell_bounds(delimiter), literal(delimiter)
    earlier_cell = f'(?>{before}{QUOTED}{after}|(?!{before}").*?(?={end})){end}'
    return rf'(?s)\G((?:{earlier_cell})*+{before})(?!{QUOTED}{after})"'


def _has_wide_blanks(line: Column) -> Column:
    return line.contains("\ufeff") | line.contains("\u00a0")


def _tidied(delimiter: str, with_care: bool) -> Column:
    """`text` less the blanks that the parser would take for content."""
    line, (before, after) = F.col("text"), cell_bounds(delimiter)
    if with_care:
        tight = F.regexp_replace(line, f'(?<="){after}|{before}(?=")', "")
        line = F.when(_has_wide_blanks(line), tight).otherwise(line)
    if delimiter != SPACES:
        return line
    line = F.btrim(line, F.lit(BLANKS))
    single = F.regexp_replace(line, rf"({QUOTED}(?![^ \t])|[^ \t]++)[ \t]++", "$1 ")
    return F.when(line.contains("\t") | line.contains("  "), single).otherwise(line)


def width_fault(line: Column, misfit: Column, shape: Shape, *, with_care: bool) -> Column:
    """Why `line` does not have the cells that it should. `misfit` is as the parser left it."""
    before, after = cell_bounds(shape.delimiter)
    # With an x for the content of each quoted cell, every delimiter that is left is a real one.
    outline = F.regexp_replace(line, f'{before}(?!""{after}){QUOTED}{after}', "x")
    fields = F.split(outline, literal(shape.delimiter))
    size = F.size(fields)
    surplus = F.array_join(F.slice(fields, shape.width + 1, size), "")
    is_usual = misfit.isNull() & F.lit(shape.fields == shape.width)
    fits = is_usual | ((size >= shape.width) & ~surplus.rlike(r'[^\s"]'))
    fault = F.when(~fits, F.format_string(f"{shape.width} fields expected, found %d", size))
    if not with_care:
        return fault
    is_open = has_odd_quotes(line) & leaves_quote_open(outline, shape.delimiter)
    # Beside cells that are properly quoted, an open quote shows where a file was cut off.
    is_cut_off = (outline != line) & F.lit(shape.delimiter != "\t")
    return F.when(is_open & (is_cut_off | ~fits), OPEN_QUOTE).otherwise(fault)
