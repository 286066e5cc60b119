"""The papers' metrics inside a plan, where those of `metrics` would cost a Spark job a fit."""

import math

from socrec_spark.algebra.scorer import Scorer
from socrec_spark.algebra.tables import ITEM, Table
from socrec_spark.graph.network import Network

Errors = dict[str, float]


def rating_errors(predicted: Table, truth: Table) -> Errors:
    errors = predicted.map(lambda edge: abs(edge.weight - edge.weight_in(truth)))
    squares = errors.map(lambda edge: edge.weight**2)
    return {"mae": errors.summary.mean, "rmse": math.sqrt(squares.summary.mean)}


def ranking_scores(training: Network, scorer: Scorer, test: Table) -> Table:
    """Each test user's ranking score. `training` must know no item but its own."""
    liked, plan = training.liked, training.plan
    catalogue = plan.everyone(ITEM).summary.size
    depths = plan.positions(scorer, test, liked).map(
        lambda edge: edge.weight / (catalogue - edge.source_sum(liked)) / edge.source_sum(test.ones)
    )
    return depths.sums


def hamming(ranks: Table, length: int) -> float | None:
    """Over the lists that reach `length`, if there are two."""
    listed = ranks.where(
        lambda edge: (edge.weight <= length) & (edge.source_sum(ranks.ones) >= length)
    ).ones
    lists = listed.summary.size // length
    shared = listed.transposed.sums.map(lambda edge: edge.weight * (edge.weight - 1)).summary.total
    return 1 - shared / (length * lists * (lists - 1)) if lists > 1 else None
