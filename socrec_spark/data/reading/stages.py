"""A table on its way in: as its source has it, and once it has been checked."""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from socrec_spark.data.reading.naming import SocialHeader
from socrec_spark.data.reading.notation import Notation

# Column metadata on the users of a social table whose header gives its rows a direction.
FOLLOWERS = "socrec.followers"


@dataclass(frozen=True)
class RawTable:
    # The contract's columns as the source has them, and `file`, `text` and `fault`: where a
    # row is from, how to show it, and what is already known to be wrong with it.
    rows: DataFrame
    notation: Notation
    header: SocialHeader
    # The number of rows, if all are known to be good.
    proven_count: int | None = None

    def with_header_noted(self, rows: DataFrame) -> DataFrame:
        """`rows`, which come from this table, with what its header said."""
        if not self.header.followers:
            return rows
        return rows.withMetadata("user", rows.schema["user"].metadata | {FOLLOWERS: True})


@dataclass(frozen=True)
class CheckedTable:
    rows: DataFrame
    count: int
    bad_rows: DataFrame | None = None
    bad_count: int = 0
