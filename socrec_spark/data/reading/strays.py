"""Ratings far outside the scale that the others keep to, such as -999 for "not rated"."""

from collections.abc import Sequence

from pyspark.sql import Column
from pyspark.sql import functions as F

# Rating scales end at or below one of these, on either side of zero.
_SCALE_ENDS = (10, 100)
# A stray lies at least this many times as far out, with no value in between. Counts taper off.
_GAP = 4


def stray_measure(rating: Column) -> Column:
    """One aggregate, whose value `stray_bound` takes."""
    size = F.when(F.abs(rating) < float("inf"), F.abs(rating))
    beyond = [F.when(size > end, size) for end in _SCALE_ENDS]
    return F.array(*(F.struct(F.count(size), F.count(far), F.min(far)) for far in beyond))


def stray_bound(measured: Sequence[tuple[int, int, float]]) -> int | None:
    """The absolute value above which ratings are strays, or None if there are none."""
    for end, (ratings, beyond, nearest) in zip(_SCALE_ENDS, measured, strict=True):
        if 0 < beyond < ratings / 4 and nearest >= _GAP * end:
            return end
    return None
