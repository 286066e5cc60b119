"""Every metric's formula, for NumPy arrays and Spark Columns alike.

`metrics.tables` applies them inside a plan, for auto, the gate and reproduce. `evaluation` applies
them to DataFrames, whose test rows may hold users and items that no plan knows.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from socrec_spark.algebra.tables import Arithmetic


class ListFormula(NamedTuple):
    """A user's value is Σ `gain` over the list's hits, divided by `best`.

    `gain` takes a hit's rank and its number among the hits. `best` takes the number of held-out
    items and the lists' length.
    """

    gain: Callable[[Arithmetic, Any, Any], Any]
    best: Callable[[Arithmetic, Any, int], Any]


def _discount(ops: Arithmetic, rank: Any) -> Any:
    return 1 / ops.math.log2(rank + 1)


def _ideal_gain(ops: Arithmetic, wanted: Any, top: int) -> Any:
    return ops.series(lambda rank: _discount(ops, rank), ops.clip(wanted, 1, top))


LIST_FORMULAS = {
    "precision": ListFormula(lambda *_: 1.0, lambda ops, wanted, top: top),
    "recall": ListFormula(lambda *_: 1.0, lambda ops, wanted, top: wanted),
    "ndcg": ListFormula(lambda ops, rank, hit: _discount(ops, rank), _ideal_gain),
    "map": ListFormula(
        lambda ops, rank, hit: hit / rank, lambda ops, wanted, top: ops.clip(wanted, 1, top)
    ),
    "hit_rate": ListFormula(lambda ops, rank, hit: ops.choose(hit == 1, 1.0, 0.0), lambda *_: 1),
}


def error_terms(ops: Arithmetic, predicted: Any, true: Any) -> dict[str, Any]:
    """What each pair adds to MAE and RMSE, equations (15) and (16) of the EISR paper."""
    return {"mae": ops.math.abs(predicted - true), "rmse": (predicted - true) * (predicted - true)}


def value_and_slope(metric: str, mean: float) -> tuple[float, float]:
    """A metric from the mean of its terms, and its derivative by that mean."""
    if metric != "rmse":
        return mean, 1.0
    # A perfect model has no error to vary.
    return (math.sqrt(mean), 0.5 / math.sqrt(mean)) if mean > 0 else (0.0, 0.0)


def depth(position: Any, candidates: Any) -> Any:
    """A held-out item's term of the ranking score, which is their mean for each user."""
    return position / candidates


def list_pairs(lists: Any) -> Any:
    """The ordered pairs among so many lists."""
    return lists * (lists - 1)


def hamming(pairs_sharing: float, lists: float, length: int) -> float | None:
    """The mean of 1 − overlap / length over pairs of full lists, if there are two.

    `pairs_sharing` is the sum over items of `list_pairs` of the lists that hold the item.
    """
    return 1 - pairs_sharing / (length * list_pairs(lists)) if lists > 1 else None
