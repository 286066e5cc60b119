"""Parquet and ORC files. Spark would take one file's columns for all, and skip subfolders."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from socrec_spark.compat import hadoop_configuration, jvm_of
from socrec_spark.data.reading import naming, values
from socrec_spark.data.reading.files import hadoop_options, load, of_each, shown
from socrec_spark.data.reading.stages import RawTable
from socrec_spark.data.reading.typed import column_of, read_typed, with_clock_zone
from socrec_spark.schema import Contract
from socrec_spark.settings.sources import Source
from socrec_spark.storage.paths import Location

_NANOS_AS_LONG = "spark.sql.legacy.parquet.nanosAsLong"


@dataclass(frozen=True)
class _Footer:
    schema: str
    # The zone of an ORC file's clock times.
    zone: str | None = None
    has_rows: bool = True


def read_columnar(
    files: dict[Location, Location], format_name: str, source: Source, contract: Contract
) -> RawTable:
    """`files` as `list_files` gives them. Those with the same columns are read together."""
    groups: dict[tuple[_Footer, str, tuple[str, ...]], list[Location]] = defaultdict(list)
    footers = _footers(list(files), format_name)
    # pandas gives an empty day's columns any type, or none.
    filled = {file: footer for file, footer in footers.items() if footer.has_rows}
    for file, footer in (filled or footers).items():
        groups[(footer, *_partitioning(file, files[file], source))].append(file)
    parts = {
        shown(group[0]): read_typed(
            _load(group, format_name, footer, base, source), source, contract
        )
        for (footer, base, _), group in groups.items()
    }
    (first_file, first), *_ = parts.items()
    for name, part in parts.items():
        columns = [[c for c in contract.columns if c in p.rows.columns] for p in (first, part)]
        naming.check_same_columns(first_file, columns[0], name, columns[1], source)
    return replace(first, rows=reduce(DataFrame.unionByName, _of_one_type(list(parts.values()))))


def _footers(files: list[Location], format_name: str) -> dict[Location, _Footer]:
    jvm, conf = jvm_of(files[0].spark), hadoop_configuration(files[0].spark)
    for name, value in hadoop_options(files).items():
        conf.set(name, value)

    def of_parquet(file: Location) -> _Footer:
        reader = getattr(jvm, "org.apache.parquet.hadoop.ParquetFileReader")
        converter = getattr(jvm, "org.apache.parquet.format.converter.ParquetMetadataConverter")
        read = partial(reader.readFooter, conf, file.hadoop_path)
        schema = read(converter.SKIP_ROW_GROUPS).getFileMetaData().getSchema()
        # Parquet's own reader fails on the row groups of a file without columns.
        groups = read(converter.NO_FILTER).getBlocks() if schema.getFieldCount() else []
        return _Footer(schema.toString(), has_rows=any(group.getRowCount() for group in groups))

    def of_orc(file: Location) -> _Footer:
        orc = getattr(jvm, "org.apache.orc.OrcFile")
        reader = orc.createReader(file.hadoop_path, orc.readerOptions(conf))
        try:
            schema, zone = reader.getSchema().toString(), "UTC"
            # Spark writes an instant as the clock time of its own zone, which it records.
            by_spark = reader.hasMetadataValue("org.apache.spark.version")
            if by_spark and "timestamp" in schema and reader.getNumberOfRows():
                rows = reader.rows()
                zone = rows.readStripeFooter(reader.getStripes()[0]).getWriterTimezone() or zone
                rows.close()
            return _Footer(schema, zone, reader.getNumberOfRows() > 0)
        finally:
            reader.close()

    return of_each(files, of_parquet if format_name == "parquet" else of_orc)


def _partitioning(file: Location, match: Location, source: Source) -> tuple[str, tuple[str, ...]]:
    """The folder under which a file's `key=value` folders begin, and their keys."""
    root = str(Location(file.spark, source.options.get("basePath", match))).rstrip("/")
    folders = str(file).removeprefix(root).split("/")[1:-1]
    keyed = [place for place, folder in enumerate(folders) if "=" in folder]
    if not keyed:
        return "", ()
    keys = tuple(folder.partition("=")[0] for folder in folders[keyed[0] : keyed[-1] + 1])
    return "/".join([root, *folders[: keyed[0]]]), keys


def _load(
    files: list[Location], format_name: str, footer: _Footer, base: str, source: Source
) -> DataFrame:
    spark = files[0].spark
    reader = spark.read.format(format_name).options(**source.options)
    if base:
        reader.option("basePath", base)
    if "(NANOS" in footer.schema:
        # Given the schema, Spark needs the setting no longer.
        with _nanos_as_long(spark):
            reader.schema(load(reader, files).schema)
    frame = load(reader, files)
    for name in re.findall(r"(?m)^  \w+ int64 (.+) \(TIMESTAMP\(NANOS", footer.schema):
        micros = F.call_function("div", column_of(frame, name), F.lit(1000))
        frame = frame.withColumn(name, F.timestamp_micros(micros))
    clocks = [name for name, kind in frame.dtypes if kind == "timestamp"]
    return with_clock_zone(frame, clocks, footer.zone) if footer.zone else frame


@contextmanager
def _nanos_as_long(spark: SparkSession) -> Iterator[None]:
    before = spark.conf.get(_NANOS_AS_LONG, None)
    spark.conf.set(_NANOS_AS_LONG, True)
    try:
        yield
    finally:
        if before is None:
            spark.conf.unset(_NANOS_AS_LONG)
        else:
            spark.conf.set(_NANOS_AS_LONG, before)


def _of_one_type(parts: list[RawTable]) -> list[DataFrame]:
    """A union alone would turn the id 007 into 7 to match another file's numbers."""
    frames = [part.rows for part in parts]
    for column in frames[0].columns:
        kinds = [frame.schema[column].dataType for frame in frames]
        if len(set(kinds)) == 1 or all(isinstance(kind, T.IntegralType) for kind in kinds):
            continue
        for place, kind in enumerate(kinds):
            is_time = column == "time" and not isinstance(kind, (T.StringType, T.NumericType))
            cell = values.to_seconds(kind, parts[0].notation) if is_time else F.col(column)
            frames[place] = frames[place].withColumn(column, cell.cast("string"))
    return frames
