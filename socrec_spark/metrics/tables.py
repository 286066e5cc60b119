"""The metrics inside a plan, where a measurement under `broadcast` costs no Spark job."""

from socrec_spark.algebra.memo import memoised
from socrec_spark.algebra.scorer import Scorer
from socrec_spark.algebra.tables import ITEM, Edge, Table
from socrec_spark.graph.network import Network
from socrec_spark.metrics import formulas
from socrec_spark.settings.metrics import ERROR_METRICS

Errors = dict[str, float]

_NDCG = formulas.LIST_FORMULAS["ndcg"]


def mean_ndcg(ranks: Table, truth: Table, top: int) -> float:
    """Over the sources of `truth`, which has weights of 1."""
    worth = _over_best_gain(truth, top)
    gains = ranks.map(lambda edge: edge.weight_in(worth) * _NDCG.gain(edge, edge.weight, None))
    return gains.summary.total / truth.sums.summary.size


@memoised
def _over_best_gain(truth: Table, top: int) -> Table:
    return truth.map(lambda edge: 1 / _NDCG.best(edge, edge.source_sum(truth), top)).materialised()


def rating_errors(predicted: Table, truth: Table) -> Errors:
    def value(metric: str) -> float:
        def term(edge: Edge) -> object:
            return formulas.error_terms(edge, edge.weight, edge.weight_in(truth))[metric]

        return formulas.value_and_slope(metric, predicted.map(term).summary.mean)[0]

    return {metric: value(metric) for metric in ERROR_METRICS}


def ranking_scores(training: Network, scorer: Scorer, test: Table) -> Table:
    """Each test user's ranking score. `training` must know no item but its own."""
    liked, plan = training.liked, training.plan
    catalogue = plan.everyone(ITEM).summary.size
    depths = plan.positions(scorer, test, liked).map(
        lambda edge: (
            formulas.depth(edge.weight, catalogue - edge.source_sum(liked))
            / edge.source_sum(test.ones)
        )
    )
    return depths.sums


def hamming(ranks: Table, length: int) -> float | None:
    """Over the lists that reach `length`."""
    listed = ranks.where(
        lambda edge: (edge.weight <= length) & (edge.source_sum(ranks.ones) >= length)
    ).ones
    sharing = listed.transposed.sums.map(lambda edge: formulas.list_pairs(edge.weight))
    return formulas.hamming(sharing.summary.total, listed.summary.size // length, length)
