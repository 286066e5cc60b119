"""JSON Lines. Every value is read as text, since inferring a type would change ids."""

import json

from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from socrec_spark.data.reading.cells import BLANKS
from socrec_spark.data.reading.head import Head
from socrec_spark.data.reading.lines import file_column, holds_more_than, line_fault, read_lines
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
from socrec_spark.storage.paths import Location

_BROKEN = "_socrec_broken"


def read_json_lines(heads: dict[Location, Head], source: Source, contract: Contract) -> RawTable:
    records = [
        record
        for head in heads.values()
        for line in head.lines(source)[:1000]
        if (record := _parse(line))
    ]
    if not records:
        raise InputError(f"{source.label} does not begin with JSON objects, one a line")
    names = list(dict.fromkeys(name for record in records for name in record))
    places = place_by_name(names, source, contract, source.label)
    warn_if_value_unfound(names, places, source, contract)
    keys = {column: names[place] for column, place in places.items()}
    schema = StructType([StructField(key, StringType()) for key in (*keys.values(), _BROKEN)])
    parsed = F.from_json("text", schema, {"columnNameOfCorruptRecord": _BROKEN})
    lines = read_lines([*heads], source.encoding, file_column([*heads])).where(
        holds_more_than(BLANKS, F.col("text"))
    )
    rows = lines.select("file", "text", parsed.alias("record")).select(
        "file",
        "text",
        line_fault().when(F.col("record")[_BROKEN].isNotNull(), "not a JSON object").alias("fault"),
        *(F.col("record")[key].alias(column) for column, key in keys.items()),
    )
    samples = {
        column: [str(record[key]) for record in records[:3000] if record.get(key) is not None]
        for column, key in keys.items()
    }
    return RawTable(rows, find_notation(samples, source), social_header(names, places))


def _parse(line: str) -> dict[str, object] | None:
    try:
        record = json.loads(line.lstrip(BLANKS), parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
