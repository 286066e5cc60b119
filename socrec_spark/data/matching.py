"""Lists of ids against the ids that a model knows: how many match, and which nearly do."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from socrec_spark.data.cleaning import as_text
from socrec_spark.errors import InputError
from socrec_spark.recorder import Recorder


def ids_in(frame: DataFrame, column: str) -> DataFrame:
    """One column, `id`, as text."""
    return frame.select(as_text(frame, column).alias("id"))


def match_ids(
    asked: DataFrame,
    known: DataFrame,
    *,
    label: str,
    space: str,
    recorder: Recorder,
    exact_ids: bool,
    must_match: bool = False,
) -> None:
    """Count the ids of the list `label` that are known. Both frames have one column of text.

    Spreadsheets drop leading zeros and databases change case. An id that has suffered this
    matches nothing, so that a denied item would be listed: it is refused.
    """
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
    matched, unmatched, near, pair = spellings.agg(
        F.coalesce(F.sum(F.size(F.array_intersect("asked", "known"))), F.lit(0)),
        F.coalesce(F.sum(F.size(unknown)), F.lit(0)),
        F.count_if(is_near),
        F.min(F.when(is_near, example)),
    ).collect()[0]
    recorder.count(label, **{f"{space}s_matched": matched, f"{space}s_unknown": unmatched})
    if near and not exact_ids:
        raise InputError(
            f"{label}: {near:,} {space} id(s) match only without leading zeros or letter case, "
            f"such as {pair[0]} for {pair[1]}. Save the ids as text, spelled as in the training "
            "rows, or pass --exact-ids (in Python, exact_ids=True) if they really differ"
        )
    if must_match and not matched:
        raise InputError(
            f"{label}: none of its {unmatched:,} {space} id(s) is in the training rows: "
            "does it use the same ids?"
        )


def _ids(condition: Column) -> Column:
    return F.collect_set(F.when(condition, F.col("id")))
