"""Lists of ids against the ids that a model knows: how many match, and which nearly do."""

from collections.abc import Sequence
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from socrec_spark.data.cleaning import as_text
from socrec_spark.recorder import Recorder
from socrec_spark.scoring.ids import near_miss, none_known


def ids_in(frame: DataFrame, column: str) -> DataFrame:
    """One column, `id`, as text."""
    return frame.select(as_text(frame, column).alias("id"))


class IdMatches(NamedTuple):
    """Of a list's distinct ids. `near` match only loosely, and `example` is one with its like."""

    matched: int
    unknown: int
    near: int = 0
    example: Sequence[str] = ()

    def check(
        self, label: str, space: str, recorder: Recorder, exact_ids: bool, must_match: bool = False
    ) -> None:
        """Count them under `label`. Refuse a misspelled id, which would let a denied item pass."""
        recorder.count(
            label, **{f"{space}s_matched": self.matched, f"{space}s_unknown": self.unknown}
        )
        if self.near and not exact_ids:
            raise near_miss(label, space, self.near, self.example)
        if must_match and not self.matched:
            raise none_known(label, space, self.unknown)


def matches_in(asked: DataFrame, known: DataFrame) -> IdMatches:
    """Both frames have one column of text."""
    sides = (
        frame.toDF("id").withColumn("is_asked", F.lit(is_asked))
        for frame, is_asked in ((asked, True), (known, False))
    )
    spellings = (
        DataFrame.union(*sides)
        .dropna()
        .groupBy(F.lower(F.regexp_replace("id", "^0+(?=.)", "")))
        .agg(_ids(F.col("is_asked")).alias("asked"), _ids(~F.col("is_asked")).alias("known"))
    )
    unknown, unlisted = F.array_except("asked", "known"), F.array_except("known", "asked")
    is_near = (F.size(unknown) > 0) & (F.size(unlisted) > 0)
    example = F.array(F.array_min(unknown), F.array_min(unlisted))
    counts = spellings.agg(
        F.coalesce(F.sum(F.size(F.array_intersect("asked", "known"))), F.lit(0)),
        F.coalesce(F.sum(F.size(unknown)), F.lit(0)),
        F.count_if(is_near),
        F.min(F.when(is_near, example)),
    ).collect()[0]
    return IdMatches(*counts)


def _ids(condition: Column) -> Column:
    return F.collect_set(F.when(condition, F.col("id")))
