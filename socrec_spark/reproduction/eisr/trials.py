"""Models' errors on one random split."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from socrec_spark.algebra.scorer import Scorer
from socrec_spark.algebra.splitting import Splitter
from socrec_spark.algebra.tables import Table
from socrec_spark.graph.network import Network
from socrec_spark.metrics.tables import Errors, rating_errors
from socrec_spark.models.fitted import fit
from socrec_spark.settings.model import Parameters

Predictor = Callable[[Table], Table]


def split(network: Network, percentage: int, seed: int) -> tuple[Network, Table]:
    """The training network, and the test ratings."""
    splitter = Splitter(percentage / 100, 1.0)
    training = network.with_interactions(splitter.training(network.interactions, seed))
    return training, splitter.test(network.ratings, seed)


def errors_of(
    models: Sequence[Parameters], percentage: int, seed: int, network: Network, fit_too: bool
) -> list[Errors]:
    """The models share the split's similarities. `fit_too` adds the RMSE on the training rows."""
    training, test = split(network, percentage, seed)
    found = []
    for model in models:
        predict = predictor(training, model)
        errors = rating_errors(predict(test), test)
        if fit_too:
            ratings = training.ratings
            errors["training_rmse"] = rating_errors(predict(ratings), ratings)["rmse"]
        found.append(errors)
    return found


def predictor(training: Network, model: Parameters) -> Predictor:
    fitted = fit(training, model)
    if not fitted.model.predicts_ratings:
        return lambda pairs: _by_diffusion(training, fitted.scorer, pairs)
    return lambda pairs: training.plan.scores(fitted.scorer, pairs).map(
        lambda edge: fitted.model.on_scale(edge, edge.weight)
    )


def _by_diffusion(training: Network, scorer: Scorer, pairs: Table) -> Table:
    """The mean of the user's ratings, each weighted by the mass that its item sends to this one.

    Where no mass arrives it is the user's plain mean, and for a user without ratings everybody's.
    """
    plan, ratings, liked = training.plan, training.ratings, training.liked
    rated = plan.scores(replace(scorer, walk=(ratings, *scorer.walk[1:])), pairs)
    usual = pairs.map(
        lambda edge: edge.choose(
            edge.source_sum(liked) > 0,
            edge.source_sum(ratings) / edge.source_sum(liked),
            ratings.summary.mean,
        )
    )
    return plan.scores(scorer, pairs).map(
        lambda edge: edge.choose(
            edge.weight > 0, edge.weight_in(rated) / edge.weight, edge.weight_in(usual)
        )
    )
