"""Choosing the reader for a source."""

import re

from pyspark.sql import DataFrame, SparkSession

from socrec_spark.data.reading.columnar import read_columnar
from socrec_spark.data.reading.delimited import read_delimited
from socrec_spark.data.reading.files import hadoop_options, list_files, load, read_heads
from socrec_spark.data.reading.head import Head
from socrec_spark.data.reading.json_lines import read_json_lines
from socrec_spark.data.reading.lines import charset
from socrec_spark.data.reading.stages import RawTable
from socrec_spark.data.reading.typed import read_typed, with_clock_zone
from socrec_spark.errors import InputError
from socrec_spark.schema import Contract
from socrec_spark.settings.sources import TABLE_PREFIX, Source
from socrec_spark.storage.paths import Location

_TEXT = ("text", "csv", "tsv")
_JSON = ("json", "jsonl")
_COLUMNAR = ("parquet", "orc")
_FILE_FILTERS = ("pathglobfilter", "modifiedbefore", "modifiedafter", "ignorecorruptfiles")
# Such a folder also holds files that are no longer part of the table.
_TABLE_LOGS = {"_delta_log": "delta", ".hoodie": "hudi"}


def open_source(spark: SparkSession, source: Source, contract: Contract) -> RawTable | None:
    """None if the source holds neither rows nor columns."""
    if source.path.startswith(TABLE_PREFIX):
        table = spark.read.options(**source.options).table(source.path.removeprefix(TABLE_PREFIX))
        return read_typed(table, source, contract)
    format_name = source.format or ("jdbc" if source.path.startswith("jdbc:") else None)
    is_ours = format_name in (None, *_COLUMNAR) or (
        format_name in (*_TEXT, *_JSON) and not source.options
    )
    if format_name and not is_ours:
        return read_typed(_load(spark, source, format_name), source, contract)

    files = list_files(spark, source)
    if not files:
        return None
    first, *others = files
    heads = read_heads(spark, [first])
    format_name = format_name or heads[first].typed_format()
    if format_name and format_name in _COLUMNAR:
        if source.format is None:
            _check_no_log(files[first], source)
        is_stream = files[first] != first and (files[first] / "_spark_metadata").exists()
        if is_stream or any(name.lower() in _FILE_FILTERS for name in source.options):
            # A stream's log, or these options, tell Spark which of the files to read.
            return read_typed(_load(spark, source, format_name), source, contract)
        return read_columnar(files, format_name, source, contract)
    if source.options:
        raise InputError(
            f"{source.flag('options')} needs {source.flag('format')} for {source.label}"
        )
    heads |= read_heads(spark, others) if others else {}
    if format_name in _JSON or (format_name is None and _holds_json([*heads.values()], source)):
        return read_json_lines(heads, source, contract)
    return read_delimited(heads, source, contract)


def _holds_json(heads: list[Head], source: Source) -> bool:
    first = next((line for head in heads for line in head.lines(source) if line.strip()), "")
    return bool(re.match(r'\s*\{\s*"[^"]*"\s*:', first))


def _load(spark: SparkSession, source: Source, format_name: str) -> DataFrame:
    reader = spark.read.format(format_name)
    if format_name == "jdbc":
        reader = reader.option("url", source.path).options(**source.options)
        # This option tells the times without a zone, but most of Spark's dialects shift them.
        kinds = reader.option("preferTimestampNTZ", True).load().dtypes
        frame = reader.option("preferTimestampNTZ", False).load()
        read_as = dict(frame.dtypes)
        clocks = [name for name, kind in kinds if kind != read_as[name]]
        return with_clock_zone(frame, clocks, "UTC")
    if format_name == "csv":
        reader = reader.options(
            header=source.header is not False,
            sep=source.separator or ",",
            encoding=charset(source.encoding),
            escape='"',
            mode="FAILFAST",
        )
    if format_name == "json":
        reader = reader.option("primitivesAsString", True)
    if format_name not in ("csv", "json", *_COLUMNAR):
        return reader.options(**source.options).load(None if source.path == "-" else source.path)
    files = list_files(spark, source)
    matches = list(dict.fromkeys(files.values())) or [Location(spark, source.path)]
    # Spark reads either the columns that key=value folders give, or all subfolders.
    below = {str(file).removeprefix(str(top)).rpartition("/")[0] for file, top in files.items()}
    is_nested = any(below) and not all("=" in folder for folder in below)
    reader = reader.options(**hadoop_options([*files]), recursiveFileLookup=is_nested)
    return load(reader.options(**source.options), matches)


def _check_no_log(folder: Location, source: Source) -> None:
    for log, name in _TABLE_LOGS.items():
        if folder.is_dir() and (folder / log).exists():
            raise InputError(
                f"{source.label} is a {name} table; pass {source.flag('format')} {name}"
            )
