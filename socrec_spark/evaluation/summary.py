"""Several models' per-user metrics side by side, from one Spark query that returns only sums."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from scipy.special import stdtrit

from socrec_spark.metrics.formulas import value_and_slope

# Each band of training degree, and the degree at which it starts.
DEGREE_BANDS = {"0": 0, "1-5": 1, "6-29": 6, "30+": 30}
EVERYONE, TRAINED = "all", "1+"
GROUPS = (EVERYONE, TRAINED, *DEGREE_BANDS)
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Difference:
    """A model's value less the baseline's, on the users whom both scored."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    value: float
    users: int
    # None for the baseline itself, and where under two users can be paired.
    difference: Difference | None = None


# By model, metric and group. A group without a test user is absent.
Summary = dict[str, dict[str, dict[str, Estimate]]]

# A paired user's terms: total less the baseline's, the baseline's total, and the two weights.
_TERMS = 4
_TERM_PAIRS = list(combinations_with_replacement(range(_TERMS), 2))


def summarise(rows: DataFrame, train: DataFrame, baseline: str | None = None) -> Summary:
    """Sum up stacked per-user rows (one table, or the union of several metrics' tables).

    `train` has one row per training pair, and gives each user's degree.
    """
    sums: dict[tuple[str, str, str], NDArray[np.float64]] = defaultdict(lambda: np.zeros(1))
    for model, metric, band, *numbers in sorted(_band_sums(rows, train, baseline).collect()):
        for group in (EVERYONE, band) if band == "0" else (EVERYONE, TRAINED, band):
            sums[model, metric, group] = sums[model, metric, group] + numbers

    summary: Summary = {}
    for model, metric, group in sorted(sums, key=lambda key: (key[1], GROUPS.index(key[2]))):
        estimate = _estimate(metric, sums[model, metric, group])
        summary.setdefault(model, {}).setdefault(metric, {})[group] = estimate
    return summary


def only(summary: Summary, models: Iterable[str], metrics: Sequence[str]) -> Summary:
    """These models and metrics, in this order."""
    found = {model: summary.get(model, {}) for model in models}
    return {
        model: {metric: own[metric] for metric in metrics if metric in own}
        for model, own in found.items()
    }


def values_of(summary: Summary, group: str = EVERYONE) -> dict[str, dict[str, float]]:
    """One group's plain values, by model and metric."""
    return {
        model: {name: groups[group].value for name, groups in metrics.items() if group in groups}
        for model, metrics in summary.items()
    }


def _band_sums(rows: DataFrame, train: DataFrame, baseline: str | None) -> DataFrame:
    degrees = train.groupBy("user").agg(F.count("*").alias("degree"))
    band = F.coalesce(
        *(
            F.when(F.coalesce("degree", F.lit(0)) >= start, name)
            for name, start in reversed(DEGREE_BANDS.items())
        )
    )
    # A window, where a join would compute the baseline's rows twice.
    is_baseline = F.col("model") == F.lit(baseline)
    theirs = F.max(F.when(is_baseline, F.struct("total", "weight"))).over(
        Window.partitionBy("user", "metric")
    )
    rows = rows.join(degrees, "user", "left").withColumn("theirs", F.when(~is_baseline, theirs))
    their_total, paired = F.col("theirs.total"), F.col("theirs").isNotNull()
    terms = [
        F.col("total") - their_total,
        their_total,
        F.when(paired, F.col("weight")),
        F.col("theirs.weight"),
    ]
    products = [terms[row] * terms[column] for row, column in _TERM_PAIRS]
    return rows.groupBy("model", "metric", band).agg(
        F.count("*"),
        F.sum("total"),
        F.sum("weight"),
        F.count("theirs"),
        *(F.coalesce(F.sum(term), F.lit(0.0)) for term in terms + products),
    )


def _estimate(metric: str, sums: NDArray[np.float64]) -> Estimate:
    users, total, weight, paired = sums[:4].tolist()
    value, _ = value_and_slope(metric, total / weight)
    if paired < 2:
        return Estimate(value, int(users))
    terms, products = np.split(sums[4:], [_TERMS])
    return Estimate(value, int(users), _difference(metric, int(paired), terms, products))


def _difference(
    metric: str, users: int, terms: NDArray[np.float64], products: NDArray[np.float64]
) -> Difference:
    """The delta method with users as the sample. At weight 1 it is the paired t interval."""
    excess, their_total, our_weight, their_weight = terms.tolist()
    our_mean, their_mean = (their_total + excess) / our_weight, their_total / their_weight
    ours, our_slope = value_and_slope(metric, our_mean)
    theirs, their_slope = value_and_slope(metric, their_mean)
    our_rate, their_rate = our_slope / our_weight, their_slope / their_weight
    # A user's influence on the difference is this combination of their terms.
    influence = [our_rate, our_rate - their_rate, -our_rate * our_mean, their_rate * their_mean]
    squares = math.fsum(
        influence[row] * influence[column] * product * (1 if row == column else 2)
        for (row, column), product in zip(_TERM_PAIRS, products, strict=True)
    )
    standard_error = math.sqrt(max(squares, 0.0) * users / (users - 1))
    margin = float(stdtrit(users - 1, (1 + CONFIDENCE) / 2)) * standard_error
    return Difference(ours - theirs, ours - theirs - margin, ours - theirs + margin)
