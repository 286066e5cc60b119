"""Finding an input's files and reading their first bytes, with no Spark job."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from pyspark.sql import DataFrame, DataFrameReader, SparkSession

from socrec_spark.compat import hadoop_configuration, jvm_of
from socrec_spark.data.reading.head import HEAD_BYTES, MAX_LINE_BYTES, Head
from socrec_spark.errors import InputError
from socrec_spark.secrets import public_address
from socrec_spark.settings.sources import Source
from socrec_spark.storage.inputs import HIDDEN_NAMES, matches_of
from socrec_spark.storage.paths import Location

_THREADS = 8
_Found = TypeVar("_Found")


def list_files(spark: SparkSession, source: Source) -> dict[Location, Location]:
    """Each file with content, and the match of the path or glob that it is, or lies under."""
    location = Location(spark, source.path)
    matches = matches_of(location)
    if not matches:
        raise InputError(f"{source.label}: no such file or folder")
    if location.name.startswith(HIDDEN_NAMES) and matches == [location] and not location.is_dir():
        raise InputError(
            f"{source.label}: Spark reads no file whose name starts with _ or a dot; rename it"
        )
    files = {}
    for match in matches:
        if match != location and match.name.startswith(HIDDEN_NAMES):
            continue
        if match.is_dir():
            for name, size in match.files().items():
                if size and not any(part.startswith(HIDDEN_NAMES) for part in name.split("/")):
                    files[match / name] = match
        elif match.size():
            files[match] = match
    return files


def hadoop_options(files: list[Location]) -> dict[str, str]:
    """What Hadoop needs to open `files`."""
    if not any(file.has_no_checksum for file in files):
        return {}
    unchecked = "org.apache.hadoop.fs.RawLocalFileSystem"
    return {"fs.file.impl": unchecked, "fs.file.impl.disable.cache": "true"}


def load(reader: DataFrameReader, files: list[Location]) -> DataFrame:
    """Exactly these files, whatever their names hold."""
    reader = reader.options(**hadoop_options(files))
    if len(files) == 1:
        # With this option and several paths that look like globs, Spark repeats the files.
        return reader.option("__globPaths__", False).load(str(files[0]))
    for file in files:
        if file.escaped != str(file) and ":" in file.hadoop_path.toUri().getPath():
            raise InputError(
                f"{shown(file)}: Spark cannot read several files whose paths hold both a colon "
                "and one of *?[]{}; rename them"
            )
    return reader.load([file.escaped for file in files])


def shown(file: Location) -> str:
    return public_address(str(file)).removeprefix("file:")


def of_each(files: list[Location], read: Callable[[Location], _Found]) -> dict[Location, _Found]:
    """On an object store each small read is mostly waiting, so several run at once."""
    if len(files) == 1:
        return {files[0]: read(files[0])}
    with ThreadPoolExecutor(_THREADS) as pool:
        return dict(zip(files, pool.map(read, files), strict=True))


def read_heads(spark: SparkSession, files: list[Location]) -> dict[Location, Head]:
    codecs = getattr(jvm_of(spark), "org.apache.hadoop.io.compress.CompressionCodecFactory")(
        hadoop_configuration(spark)
    )

    def read_head(file: Location) -> Head:
        stream = file.file_system.open(file.hadoop_path)
        try:
            if codec := codecs.getCodec(file.hadoop_path):
                stream = codec.createInputStream(stream)
            wanted = HEAD_BYTES
            data = bytes(stream.readNBytes(wanted))
            if len(data) == wanted and data.count(b"\n") + data.count(b"\r") < 40:
                wanted += MAX_LINE_BYTES
                data += bytes(stream.readNBytes(MAX_LINE_BYTES))
        finally:
            stream.close()
        return Head(shown(file), data, is_whole=len(data) < wanted)

    return of_each(files, read_head)
