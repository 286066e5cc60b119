"""Numbers and times from whatever a source holds. What cannot be read becomes null."""

import re

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from socrec_spark.data.reading.notation import GROUP_SPACES, UNITS, Notation, number_pattern

_ISO = r"^\d{4}-\d\d?-\d\d?([T ]\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([A-Z+-][\w:/+-]*)?)?$"


def to_number(name: str, kind: T.DataType, notation: Notation) -> Column:
    cell = F.col(name)
    if not isinstance(kind, T.StringType):
        return cell.cast("double")
    if notation.decimal is None:
        # Only 1,234 and 1.234 fit both, and they are what `is_ambiguous` finds.
        marked = F.coalesce(_with_mark(name, "."), _with_mark(name, ","))
    else:
        marked = _with_mark(name, notation.decimal)
    if notation.decimal == ",":
        swapped = F.expr(f"try_cast(replace({name}, ',', '.') as double)")
        return F.when(cell.contains(".") | ~_is_bare(cell), marked).otherwise(swapped)
    plain = F.expr(f"try_cast({name} as double)")
    return F.when(cell.contains(",") | ~_is_bare(cell), marked).otherwise(plain)


def is_ambiguous(name: str, kind: T.DataType, notation: Notation) -> Column:
    """Whether a number's one mark could be for decimals or for thousands."""
    if notation.decimal or not isinstance(kind, T.StringType):
        return F.lit(False)
    cell, marks = F.col(name), "," if notation.trusts_point else ",."
    return (F.octet_length(cell) > 4) & cell.rlike(rf"^[+-]?[1-9]\d{{0,2}}[{marks}]\d{{3}}$")


def to_seconds(kind: T.DataType, notation: Notation) -> Column:
    """`time` as seconds since 1970, in UTC unless it has a zone of its own."""
    cell = F.col("time")
    if isinstance(kind, T.TimestampType):
        return cell.cast("double")
    if isinstance(kind, T.DateType):
        return F.unix_date(cell) * 86400.0
    if isinstance(kind, T.TimestampNTZType):
        return _instant(F.concat(cell.cast("string"), F.lit("Z")))
    is_text = isinstance(kind, T.StringType)
    number = (
        F.expr("try_cast(replace(time, ',', '.') as double)") if is_text else cell.cast("double")
    )
    if notation.time in UNITS:
        unit, origin = UNITS[notation.time]
        return (number - origin) * unit if unit >= 1 else number / round(1 / unit)
    if notation.time is not None:
        return _by_pattern(cell.cast("string"), notation.time)
    if not is_text:
        return number
    # Whole numbers are parsed fastest, but each failure to do so is slow.
    may_be_whole = ~cell.contains("-") & ~cell.contains(".")
    return F.coalesce(
        F.when(may_be_whole, F.expr("double(try_cast(time as long))")),
        F.when(F.substring(cell, 5, 1) == "-", _iso(cell)).when(
            F.right(cell, F.lit(1)) <= "9", number
        ),
    )


def rescaled(time: Column, kind: T.DataType, notation: Notation) -> Column:
    """Epoch times beyond the year 5000 are in milli-, micro- or nanoseconds."""
    if notation.time is not None or not isinstance(kind, (T.StringType, T.NumericType)):
        return time
    size = F.abs(time)
    # The bound spares 9999-12-31, which databases write for "no end".
    is_seconds = (size < 1e11) | time.between(253402128000, 253402387200)
    return time / F.when(is_seconds, 1.0).when(size < 1e14, 1e3).when(size < 1e17, 1e6).otherwise(
        1e9
    )


def _is_bare(cell: Column) -> Column:
    """Whether Java's parser can be trusted with it: it reads `4d` and `5f` as numbers."""
    return (F.octet_length(cell) <= 4) & (F.substring(cell, -1, 1) <= "9")


def _with_mark(name: str, decimal: str) -> Column:
    group = ("." if decimal == "," else ",") + GROUP_SPACES
    number = F.expr(f"try_cast(translate({name}, '{decimal}{group}', '.') as double)")
    return F.when(F.trim(name).rlike(number_pattern(decimal)), number)


def _instant(text: Column) -> Column:
    return F.try_to_timestamp(text).cast("double")


def _iso(cell: Column) -> Column:
    """Spark needs seconds before a zone, and takes the session's zone where there is none."""
    spelled_out = F.regexp_replace(cell, r"^[\d-]+$", "$0 00:00")
    spelled_out = F.regexp_replace(spelled_out, r"^[\d-]+.\d+:\d\d(?!:)", "$0:00")
    spelled_out = F.regexp_replace(F.translate(spelled_out, ",", "."), r"^[\d-]+.[\d:.]+$", "$0Z")
    return _instant(
        F.when(F.octet_length(cell) == 10, F.concat(cell, F.lit(" 00:00:00Z")))
        .when(cell.like("____-__-_____:__:__"), F.concat(cell, F.lit("Z")))
        .when(cell.like("____-__-_____:__:__%Z"), cell)
        .when(cell.rlike(_ISO), spelled_out)
    )


def _by_pattern(cell: Column, pattern: str) -> Column:
    if not re.search("[VzOXxZ]", re.sub("'[^']*'", "", pattern)):
        cell, pattern = F.concat(cell, F.lit("@Z")), pattern + "'@'X"
    return F.try_to_timestamp(cell, F.lit(pattern)).cast("double")
