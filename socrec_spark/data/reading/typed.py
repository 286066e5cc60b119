"""Sources that Spark reads with a schema: Parquet, ORC, catalog tables, JDBC and the rest."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from socrec_spark.compat import jvm_of
from socrec_spark.data.reading.lines import UNDECODABLE
from socrec_spark.data.reading.naming import (
    place_by_name,
    social_header,
    warn_if_value_unfound,
)
from socrec_spark.data.reading.notation import find_notation
from socrec_spark.data.reading.stages import RawTable
from socrec_spark.errors import InputError
from socrec_spark.schema import Contract
from socrec_spark.settings.sources import Source

_PLAIN = (T.StringType, T.CharType, T.VarcharType, T.NumericType)
_MOMENTS = (T.DateType, T.TimestampType, T.TimestampNTZType)
_FURTHER_TYPES: dict[str, tuple[type[T.DataType], ...]] = {
    "value": (T.BooleanType,),
    "weight": (T.BooleanType,),
    "time": _MOMENTS,
}


def column_of(frame: DataFrame, name: str) -> Column:
    return frame["`" + name.replace("`", "``") + "`"]


def with_clock_zone(frame: DataFrame, names: list[str], zone: str) -> DataFrame:
    """These columns' clock times as times in `zone`. Spark has read them in the JVM's zone."""
    jvm_zone = getattr(jvm_of(frame.sparkSession), "java.util.TimeZone").getDefault().getID()
    for name in names:
        clock = F.from_utc_timestamp(column_of(frame, name), jvm_zone)
        frame = frame.withColumn(name, F.to_utc_timestamp(clock, zone))
    return frame


def read_typed(frame: DataFrame, source: Source, contract: Contract) -> RawTable:
    fields = frame.schema.fields
    places = place_by_name(frame.columns, source, contract, source.label)
    warn_if_value_unfound(frame.columns, places, source, contract)
    cells = {}
    for column, place in places.items():
        name, kind = fields[place].name, fields[place].dataType
        cells[column] = F.col(f"_{place}")
        if column in contract.optional and isinstance(kind, T.NullType):
            del cells[column]
            continue
        if column == "friend" and isinstance(kind, T.ArrayType):
            cells[column], kind = F.explode(cells[column]), kind.elementType
        if not isinstance(kind, (*_PLAIN, *_FURTHER_TYPES.get(column, (T.DateType,)))):
            raise InputError(
                f"{source.label}: {name} is of type {kind.simpleString()}, which cannot be the "
                f"{column}; convert it, or choose another with {source.flag('columns')}"
            )
    # By place, because a name may hold a dot, or be one that we are about to use.
    numbered = frame.toDF(*(f"_{place}" for place in range(len(fields))))
    chosen = numbered.select(*(cell.alias(name) for name, cell in cells.items()))
    text = F.concat_ws(",", *(F.coalesce(F.col(name).cast("string"), F.lit("")) for name in cells))
    fault: Column = F.lit(None).cast("string")
    if source.format == "csv":
        # Spark's CSV reader puts this character for bytes that it cannot decode.
        fault = F.when(text.contains("\ufffd"), UNDECODABLE)
    rows = chosen.select(
        "*", F.lit(source.label).alias("file"), text.alias("text"), fault.alias("fault")
    )
    is_text = "friend" in places and isinstance(fields[places["friend"]].dataType, T.StringType)
    header = social_header(frame.columns, places)
    header = header._replace(many_friends=is_text and header.many_friends)
    return RawTable(rows, find_notation({}, source), header)
