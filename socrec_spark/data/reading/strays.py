"""Ratings far outside the scale that the others keep to, such as -999 for "not rated"."""

from collections.abc import Callable, Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from socrec_spark.errors import InputError
from socrec_spark.graph.values import SCALE_ENDS, STRAY, STRAY_GAP


def stray_measure(rating: Column) -> Column:
    """One aggregate, whose value `stray_bound` takes."""
    size = F.when(F.abs(rating) < float("inf"), F.abs(rating))
    beyond = [F.when(size > end, size) for end in SCALE_ENDS]
    return F.array(*(F.struct(F.count(size), F.count(far), F.min(far)) for far in beyond))


def stray_bound(measured: Sequence[tuple[int, int, float]]) -> int | None:
    """The absolute value above which ratings are strays, or None if there are none."""
    for end, (ratings, beyond, nearest) in zip(SCALE_ENDS, measured, strict=True):
        if 0 < beyond < ratings / 4 and nearest >= STRAY_GAP * end:
            return end
    return None


def refuse_strays(rows: DataFrame, among: Callable[[], DataFrame], largest: float) -> None:
    """For DataFrames, which no reader has checked. `largest` is the largest absolute `value`."""
    if largest < STRAY_GAP * SCALE_ENDS[0]:
        return
    bound = stray_bound(among().agg(stray_measure(F.col("value"))).collect()[0][0])
    if bound and (strays := rows.where(F.abs("value") > bound).take(1)):
        raise InputError(f"interactions: {tuple(strays[0])}: {STRAY}")
