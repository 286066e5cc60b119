"""The lines of text files as a DataFrame."""

import codecs
from typing import Any

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.functions import pandas_udf

from socrec_spark.compat import is_utf8
from socrec_spark.data.reading.files import load
from socrec_spark.data.reading.head import LINE_END, MAX_LINE_BYTES
from socrec_spark.storage.paths import Location

# Faults that no allowance of bad rows covers.
UNDECODABLE = "undecodable bytes"
TOO_LONG = "a line past the limit"


def read_lines(files: list[Location], encoding: str, file: Column) -> DataFrame:
    """`file` as given, and `text`, which is null where it could not be decoded."""
    # Where a line end is not one byte, as in UTF-16, only a whole file can be cut into lines.
    is_wide = "\n".encode(encoding) != b"\n" and charset(encoding) != "utf-8"
    raw = load(files[0].spark.read.format("text").option("wholetext", is_wide), files)
    if charset(encoding) == "utf-8":
        return raw.select(file.alias("file"), F.col("value").alias("text"))
    text = decoded(F.col("value").cast("binary"), encoding)
    return raw.select(file.alias("file"), F.explode_outer(F.split(text, LINE_END)).alias("text"))


def file_column(files: list[Location]) -> Column:
    """Each row's file. Once asked for it, Spark copies it into every row, used or not."""
    only = F.lit(files[0].hadoop_path.toUri().toString())
    return (F.col("_metadata.file_path") if len(files) > 1 else only).alias("file")


def charset(encoding: str) -> str:
    """Spark's name for an encoding that Python knows."""
    name = codecs.lookup(encoding).name.removesuffix("-sig").replace("iso8859", "iso-8859")
    return "us-ascii" if name == "ascii" else name.replace("-le", "le").replace("-be", "be")


def decoded(data: Column, encoding: str) -> Column:
    """Spark 4 decodes few charsets, and Spark 3 replaces what it cannot, so Python does it."""

    def decode(data: bytes) -> str | None:
        try:
            return data.decode(encoding)
        except UnicodeError:
            return None

    def decode_all(batch: pd.Series) -> pd.Series:
        return batch.map(decode)

    function: Any = pandas_udf(decode_all, "string")  # type: ignore[call-overload]
    text: Column = function.asNondeterministic()(data)
    return text


def line_fault() -> Column:
    """Why `text` cannot be a row at all; a `when` that the caller may continue."""
    text = F.col("text")
    return F.when(text.isNull() | ~is_utf8(text), UNDECODABLE).when(
        F.octet_length(text) > MAX_LINE_BYTES, TOO_LONG
    )


def holds_more_than(characters: str, text: Column) -> Column:
    """Whether `text` is more than an empty row. Few lines pay for more than their first byte."""
    suspect = F.substring(text, 1, 1).isin("", *characters)
    return text.isNull() | ~suspect | (F.btrim(text, F.lit(characters)) != "")
