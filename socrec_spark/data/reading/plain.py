"""A pattern that proves a line good, as most lines are, several times faster than parsing it.

It must accept nothing that `validation` would refuse, or that needs care in `parsing`.
"""

import re

from pyspark.sql import Column
from pyspark.sql import functions as F

from socrec_spark.data.reading.cells import BLANKS, literal
from socrec_spark.data.reading.friend_lists import LIST_MARKS
from socrec_spark.data.reading.layout import Shape
from socrec_spark.data.reading.lines import line_fault
from socrec_spark.data.reading.notation import Notation
from socrec_spark.settings.sources import SPACES, Source

# Left out of the patterns, since Java tests a class of Latin-1 characters several times faster.
_MARK = "\ufeff"
_DELIMITERS = (",", ";", "\t", "|", "::", SPACES)
_EPOCH_OR_ISO = (
    "[0-9]{1,19}+|"
    "(?:(?:19|20)[0-9][0-9]-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"
    "|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    "|(?:(?:19|20)(?:0[48]|[2468][048]|[13579][26])|2000)-02-29)"
    r"(?:[T ](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,6}+)?+"
    "(?:Z|[+-](?:0[0-9]|1[0-4]):[0-5][0-9])?+)?+"
)


def is_plain(shape: Shape, notation: Notation, source: Source, first_rows: list[str]) -> Column:
    """Whether `text` is surely a good row. Nothing is tried if one of `first_rows` is not."""
    pattern, text = _row_pattern(shape, notation, source), F.col("text")
    if shape.delimiter not in _DELIMITERS or not all(
        map(re.compile(pattern).fullmatch, first_rows)
    ):
        return F.lit(False)
    return line_fault().isNull() & ~text.contains(_MARK) & text.rlike(rf"^{pattern}\z")


def _row_pattern(shape: Shape, notation: Notation, source: Source) -> str:
    delimiter = shape.delimiter
    stop = r" \t" if delimiter == SPACES else literal(delimiter[0])
    columns = {place: column for column, place in shape.places}
    cells = []
    for place in range(shape.width):
        bare = _cell_pattern(columns.get(place), stop, delimiter, notation, source)
        quoted = _cell_pattern(columns.get(place), "", delimiter, notation, source)
        cells.append(f'(?:"(?:{quoted})"|{bare})')
    if delimiter == SPACES:
        return r"[ \t]*+" + r"[ \t]++".join(cells) + r"[ \t]*+"
    between = f"{literal(delimiter)} *+"
    return f" *+{f' *+{between}'.join(cells)} *+(?:{between})*+"


def _cell_pattern(
    column: str | None, stop: str, delimiter: str, notation: Notation, source: Source
) -> str:
    """For a cell that holds none of the characters in `stop`."""
    if column is None:
        return rf'[^"\\{stop}]' + ("++" if delimiter == SPACES else "*+")
    if column == "time":
        pattern = _EPOCH_OR_ISO.replace("[T ]", "T") if " " in stop else _EPOCH_OR_ISO
        return pattern if notation.time is None else "(?!)"
    if column in ("value", "weight"):
        mark = notation.decimal or "."
        decimals = "++" if notation.decimal or notation.trusts_point else "{1,2}+"
        fraction = "" if stop and mark == delimiter[0] else f"(?:[{mark}][0-9]{decimals})?+"
        # Larger ratings may be strays.
        is_rating = column == "value" and source.values == "rating"
        return ("-?(?:10|[0-9])" if is_rating else "-?[0-9]{1,15}+") + fraction
    # A plus sign may be a spreadsheet's 1.2E+11.
    odd = BLANKS.replace(_MARK, "").replace(" ", "") + '"\\+'
    odd += LIST_MARKS if column == "friend" else ""
    return rf"[^{literal(odd)}{stop}]++(?<! )(?<!\.0)(?<!\.00)"
