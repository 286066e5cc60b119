"""Refusing work that is past a stated limit, before it starts."""

import math
from collections.abc import Callable
from numbers import Integral

from socrec_spark.errors import LimitError, SettingsError
from socrec_spark.settings.engine import EngineSettings
from socrec_spark.settings.links import MOST_TOP

# Sources whose lists are counted, to estimate the size of everybody's.
PAIR_SAMPLE = 128
# Lists up to this long grow with the users alone, and are never refused.
_ORDINARY_LENGTH = 1000
_FEW_PAIRS = 10_000_000


def checked_top(top: int) -> int:
    if not isinstance(top, Integral) or not 1 <= top <= MOST_TOP:
        raise SettingsError(f"top = {top!r}: must be a whole number from 1 to {MOST_TOP:,}")
    return int(top)


def check_steps(steps: float, settings: EngineSettings) -> None:
    if steps > settings.max_steps:
        raise LimitError(
            f"this walk would take about {steps:.1e} steps, and the limit is "
            f"{settings.max_steps:.1e}. Score fewer users (--users), keep mass from passing "
            "through hubs (--set max_degree=N), use a factor model (--model eisr-rank), "
            "or raise the limit (--set max_steps=N)"
        )


def list_length(
    lists: int, longest: int, sampled_length: Callable[[], float], settings: EngineSettings
) -> int:
    """The most that a list can hold, or where that is very many, the mean of a sample."""
    limit = settings.max_pairs
    if lists * longest <= min(limit, _FEW_PAIRS) or longest <= _ORDINARY_LENGTH:
        return longest
    length = sampled_length()
    if lists * length > limit:
        raise LimitError(
            f"these lists would hold about {lists * length:.1e} pairs, and the limit is "
            f"{limit:.1e}. Raise the threshold, keep fewer for each user (--top, pfnf_top, "
            "taste_top), or raise the limit (--set max_pairs=N)"
        )
    return math.ceil(length)
