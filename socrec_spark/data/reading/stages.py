"""A table on its way in: as its source has it, and once it has been checked."""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from socrec_spark.data.reading.notation import Notation


@dataclass(frozen=True)
class RawTable:
    # The contract's columns as the source has them, and `file`, `text` and `fault`: where a
    # row is from, how to show it, and what is already known to be wrong with it.
    rows: DataFrame
    notation: Notation
    # Whether the friend column has a name such as `friends`.
    names_many_friends: bool = False
    # The number of rows, if all are known to be good.
    proven_count: int | None = None


@dataclass(frozen=True)
class CheckedTable:
    rows: DataFrame
    count: int
    bad_rows: DataFrame | None = None
    bad_count: int = 0
