"""A pattern that proves a line good, as most lines are, several times faster than parsing it.

It must accept nothing that `validation` would refuse, or that needs care in `parsing`.
"""

import re

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.data.reading.cells import literal
from socrec_spark.data.reading.friend_lists import LIST_MARKS
from socrec_spark.data.reading.layout import Shape
from socrec_spark.data.reading.lines import line_fault
from socrec_spark.data.reading.notation import Notation
from socrec_spark.data.reading.parsing import END_OF_INPUT
from socrec_spark.settings.sources import SPACES, Source

_DELIMITERS = (",", ";", "\t", "|", "::", SPACES)
_EPOCH = "[0-9]{1,19}+"
_ISO = (
    "(?:(?:19|20)[0-9][0-9]-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"
    "|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    "|(?:(?:19|20)(?:0[48]|[2468][048]|[13579][26])|2000)-02-29)"
    r"(?:[T ](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,6}+)?+"
    "(?:Z|[+-](?:0[0-9]|1[0-4]):[0-5][0-9])?+)?+"
)


def count_if_plain(
    lines: DataFrame, first_rows: list[str], shape: Shape, notation: Notation, source: Source
) -> int | None:
    """The number of lines, if each is surely a good row."""
    pattern, text = _row_pattern(first_rows, shape, notation, source), F.col("text")
    if pattern is None:
        return None
    # These two are not in the pattern, as Java tests a class of Latin-1 several times faster.
    is_odd = text.contains("\ufeff") | text.contains(END_OF_INPUT)
    is_plain = line_fault().isNull() & ~is_odd & text.rlike(f"^{pattern}")
    count, plain = lines.agg(F.count("*"), F.count(F.when(is_plain, 1))).collect()[0]
    return int(count) if count == plain else None


def _row_pattern(
    first_rows: list[str], shape: Shape, notation: Notation, source: Source
) -> str | None:
    """A pattern that `first_rows` fit, if there is one."""
    delimiter = shape.delimiter
    if delimiter not in _DELIMITERS or notation.time is not None:
        return None
    if delimiter == SPACES:
        start, between, end = r"[ \t]*+", r"[ \t]++", r"[ \t]*+"
    else:
        start, between = " *+", f" *+{literal(delimiter)} *+"
        end = f"(?:{between})*+ *+"
    columns = {place: column for column, place in shape.places}
    pattern = start
    for place in range(shape.width):
        column = columns.get(place)
        bare = _cell_patterns(column, delimiter, notation, source)
        quoted = [f'"{cell}"' for cell in _cell_patterns(column, None, notation, source)]
        either = f"(?:{'|'.join([*quoted, *bare])})"
        after = between if place + 1 < shape.width else end + r"(?![\s\S])"
        # A choice costs time, and most files quote an id or a number always or never.
        for cell in [*bare, *quoted, either] if column else [either]:
            if all(map(re.compile(pattern + cell + after).match, first_rows)):
                pattern += cell + after
                break
        else:
            return None
    return pattern


def _cell_patterns(
    column: str | None, delimiter: str | None, notation: Notation, source: Source
) -> list[str]:
    """The plain forms of a cell, the cheapest first. Inside quotes there is no delimiter."""
    stops = '"\\' + (" \t" if delimiter == SPACES else delimiter or "")
    if column is None and delimiter is None:
        return [f'[^{literal(stops)}]*+(?:""[^{literal(stops)}]*+)*+']
    if column is None:
        return [f"[^{literal(stops)}]{'++' if delimiter == SPACES else '*+'}"]
    if column == "time":
        return [_EPOCH, _ISO.replace("[T ]", "T") if delimiter == SPACES else _ISO]
    if column in ("value", "weight"):
        mark = notation.decimal or "."
        decimals = "++" if notation.decimal or notation.trusts_point else "{1,2}+"
        fraction = "" if mark == delimiter else f"(?:[{mark}][0-9]{decimals})?+"
        # Larger ratings may be strays.
        is_rating = column == "value" and source.values == "rating"
        rating = "(?:100|[0-9]{1,2}+)" if notation.reaches_hundred else "(?:10|[0-9])"
        return ["-?" + (rating if is_rating else "[0-9]{1,15}+") + fraction]
    # A plus sign may be a spreadsheet's 1.2E+11.
    stops += "+\u00a0" + "".join(map(chr, range(ord(" "))))
    stops += LIST_MARKS if column == "friend" else ""
    return [f"[^{literal(stops)} .]+", rf"[^{literal(stops)}]+(?<! )(?<!\.0)(?<!\.00)"]
