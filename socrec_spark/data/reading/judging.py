"""Turning raw rows into typed ones, each with the reason why it is bad, if it is."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from socrec_spark.data.reading import values
from socrec_spark.data.reading.stages import RawTable
from socrec_spark.graph.values import STRAY
from socrec_spark.schema import Contract
from socrec_spark.settings.sources import Source

# The first whole numbers that these types cannot tell from their successors.
_EXACT_BELOW: dict[T.DataType, float] = {T.FloatType(): 2.0**24, T.DoubleType(): 2.0**53}


def judge(
    raw: RawTable, source: Source, contract: Contract, stray_bound: int | None = None
) -> DataFrame:
    """The contract's columns that the input has, and `reason`, `file` and `text`.

    Beside each optional column, `has_NAME` says whether its cell holds anything at all.
    """
    kinds = {field.name: field.dataType for field in raw.rows.schema}
    optional = [column for column in contract.optional if column in kinds]
    parsed = raw.rows.select(
        "*",
        *(
            (
                values.to_seconds(kinds[column], raw.notation)
                if column == "time"
                else values.to_number(column, kinds[column], raw.notation)
            ).alias(f"parsed_{column}")
            for column in optional
        ),
    )
    reason = F.when(F.col("fault").isNotNull(), F.col("fault"))
    results = []
    for column in contract.ids:
        if column == "name":
            results.append(F.col(column).cast("string"))
            continue
        results.append(F.col(column))
        for condition, why in _id_faults(column, kinds[column], source):
            reason = reason.when(condition, why)
    for column in optional:
        number = F.col(f"parsed_{column}")
        # NaN is greater than infinity to Spark.
        unusable = number.isNull() | (F.abs(number) >= float("inf"))
        if column == "time":
            reason = reason.when(
                unusable,
                f"the time is missing or in no form that we know (see {source.flag('date_format')}"
                f", or ignore it with {source.flag('columns')} time=_)",
            )
            number = values.rescaled(number, kinds[column], raw.notation)
        else:
            reason = reason.when(unusable, f"the {column} is not a finite number").when(
                values.is_ambiguous(column, kinds[column], raw.notation),
                f"the mark in the {column} could be for decimals or thousands "
                f"(pass {source.flag('decimal')} point or comma)",
            )
        if column == "value" and stray_bound:
            reason = reason.when(F.abs(number) > stray_bound, STRAY)
        is_filled = F.col(column).isNotNull()
        if isinstance(kinds[column], T.StringType):
            is_filled &= F.trim(column) != ""
        results += [number.alias(column), is_filled.alias(f"has_{column}")]
    return parsed.select(*results, reason.alias("reason"), "file", "text")


def _id_faults(column: str, kind: T.DataType, source: Source) -> list[tuple[Column, str]]:
    cell = F.col(column)
    missing = cell.isNull()
    mangled = None
    if isinstance(kind, T.StringType):
        missing |= cell == ""
        mangled = cell.contains("+") & cell.rlike(r"^\d([.,]\d+)?[eE]\+\d\d$")
    elif kind in _EXACT_BELOW:
        missing |= F.isnan(cell)
        mangled = F.abs(cell) >= _EXACT_BELOW[kind]
    faults = [(missing, f"the {column} id is missing")]
    if mangled is not None and not source.exact_ids:
        why = f"the {column} id was saved as a float, which loses digits (see --exact-ids)"
        faults.append((mangled, why))
    return faults
