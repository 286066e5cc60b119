"""What an interaction's value means."""

from typing import Any

from socrec_spark.algebra.tables import Arithmetic, Part
from socrec_spark.settings.data import ValueKind

# Counts that cancel, such as 0.1 + 0.2 − 0.3, may leave a trace above 0.
LEAST_TOTAL = 1e-9
# Rating scales end at or below one of these, on either side of zero.
SCALE_ENDS = (10, 100)
# A stray lies at least this many times as far out, with no value in between. Counts taper off.
STRAY_GAP = 4
STRAY = (
    "the rating is far outside the scale of the others "
    "(if the values are counts, pass --values count)"
)


def is_stray(rating: float, largest: float) -> bool:
    """For one new rating, where `largest` is the largest absolute one so far."""
    return any(largest <= end and abs(rating) >= STRAY_GAP * end for end in SCALE_ENDS)


def count_as_rating(ops: Arithmetic, count: Any) -> Any:
    """Equation (14) of the EISR paper: ⌊log10(count)⌋ + 1, held within 1 to 5."""
    return ops.clip(ops.math.floor(ops.math.log10(count)) + 1, 1, 5)


def as_ratings(pairs: Part, values: ValueKind) -> Part:
    if values != "count":
        return pairs
    return pairs.map(lambda edge: count_as_rating(edge, edge.weight)).materialised()
