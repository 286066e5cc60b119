"""Strengths derived from the data, for the parameters that are left unset."""

import math
from typing import Any, NamedTuple

from socrec_spark.algebra.tables import Edge, Table
from socrec_spark.graph.network import Network
from socrec_spark.settings.model import ModelSettings

# Friends together pull on the average user this hard, beside the ridge's pull toward zero.
EXPLICIT_PULL = 0.5
IMPLICIT_PULL = 0.25

# These three were chosen on validation rows of the public data sets; all lie in flat optima.
_RATING_NOISE_SHARE = 0.7
_IMPLICIT_NOISE_SHARE = 0.3
_CONFIDENCE_SHARE = 0.4


class Spread(NamedTuple):
    factor_reg: float
    user_bias_reg: float
    item_bias_reg: float


def rating_spread(ratings: Table) -> Spread:
    """Split the ratings' variance among users, items and noise, by analysis of variance.

    A bias's best ridge is the noise's variance over its own. A ridge on factors drops every
    singular value below it, so it should lie near the largest one that noise alone would give.
    """
    count, mean = ratings.summary.size, ratings.summary.mean
    squares = ratings.map(lambda edge: (edge.weight - mean) ** 2).summary.total
    variance = squares / count or 1.0
    effects = [_effect(side, mean, squares, variance) for side in (ratings, ratings.transposed)]
    noise = max(variance - sum(effects), variance / 4)
    return Spread(
        _RATING_NOISE_SHARE * math.sqrt(noise) * noise_norm(ratings),
        *(noise / effect for effect in effects),
    )


def noise_norm(table: Table) -> float:
    """About the largest singular value of unit noise on a table's edges."""
    return sum(math.sqrt(typical_degree(side)) for side in (table, table.transposed))


def typical_degree(table: Table) -> float:
    """The degree at the source of the average edge."""
    return table.ones.sums.map(lambda edge: edge.weight**2).summary.total / table.summary.size


def _effect(ratings: Table, mean: float, squares: float, variance: float) -> float:
    """The variance that the sources explain."""

    def explained(edge: Edge) -> Any:
        count = edge.source_sum(ratings.ones)
        return (edge.weight - count * mean) ** 2 / count

    between = ratings.sums.map(explained).summary
    within = (squares - between.total) / max(ratings.summary.size - between.size, 1)
    return min(max(variance - within, variance / 100), variance / 2)


def typical_value(network: Network) -> float:
    """The geometric mean of the positive values."""
    positive = network.likes.where(lambda edge: edge.weight > 0)
    return math.exp(positive.map(lambda edge: edge.math.log(edge.weight)).summary.mean)


def evidence(network: Network, settings: ModelSettings, typical: float) -> Table:
    """What each interaction's confidence is in proportion to.

    The logarithm keeps one obsession from drowning a user's other items. Damping discounts what
    says little: an item that everybody has, or a user who has everything.
    """
    liked = network.liked

    def weight(edge: Edge) -> Any:
        weight = edge.math.log1p(edge.clip(edge.weight, 0, math.inf) / typical)
        if settings.item_damping:
            weight = weight / edge.target_sum(liked.transposed) ** settings.item_damping
        if settings.user_damping:
            weight = weight / edge.source_sum(liked) ** settings.user_damping
        return weight

    key = "evidence", typical, settings.item_damping or 0, settings.user_damping or 0
    return network.derived(key, lambda: network.likes.map(weight).materialised())


def implicit_strengths(network: Network, confidence: float | None) -> tuple[float, float]:
    """The confidence, and the ridge that goes with it.

    The emptier the matrix, the less an absent pair says, so confidence grows as the root of the
    absent pairs for each present one. The ridge then follows the weighted noise, as for ratings.
    """
    liked = network.liked
    if confidence is None:
        cells = liked.sums.summary.size * liked.transposed.sums.summary.size
        confidence = _CONFIDENCE_SHARE * math.sqrt(cells / liked.summary.size)
    return confidence, _IMPLICIT_NOISE_SHARE * (1 + confidence) * network.derived(
        "noise", lambda: noise_norm(liked)
    )
