"""Models' errors on one random split."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from socrec_spark.algebra.tables import Table
from socrec_spark.graph.network import Network
from socrec_spark.models.diffusion import diffusion_scorer
from socrec_spark.models.factorisation import as_rating
from socrec_spark.models.fitted import fit
from socrec_spark.reproduction.measures import Errors, rating_errors
from socrec_spark.settings.model import ModelSettings

Predictor = Callable[[Table], Table]


def split(network: Network, percentage: int, seed: int) -> tuple[Network, Table]:
    """The training network, and the test ratings."""
    share = percentage / 100
    training = network.interactions.where(lambda edge: edge.draw(seed) < share)
    test = network.ratings.where(lambda edge: edge.draw(seed) >= share)
    return network.with_interactions(training), test


def errors_of(
    models: Sequence[ModelSettings], percentage: int, seed: int, network: Network, fit_too: bool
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


def predictor(training: Network, model: ModelSettings) -> Predictor:
    if model.family == "diffusion":
        return lambda pairs: _by_diffusion(training, model, pairs)
    factors = fit(training, model).factors
    assert factors is not None
    return lambda pairs: training.plan.scores(factors.scorer, pairs).map(
        lambda edge: as_rating(edge, model, factors.terms)
    )


def _by_diffusion(training: Network, model: ModelSettings, pairs: Table) -> Table:
    """The mean of the user's ratings, each weighted by the mass that its item sends to this one.

    Where no mass arrives it is the user's plain mean, and for a user without ratings everybody's.
    """
    plan, ratings, liked = training.plan, training.ratings, training.liked
    scorer = diffusion_scorer(training, model)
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
