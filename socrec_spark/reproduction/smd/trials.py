"""What is measured on one fold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from socrec_spark.algebra.scorer import Scorer, Selection
from socrec_spark.algebra.splitting import Splitter
from socrec_spark.algebra.tables import Table
from socrec_spark.errors import InputError
from socrec_spark.graph.network import Network
from socrec_spark.metrics.tables import hamming, ranking_scores
from socrec_spark.models.diffusion import DiffusionParameters
from socrec_spark.models.registry import MODELS, parameters_of
from socrec_spark.models.trial import TRIAL_TOP, Trial, hill_climb
from socrec_spark.reproduction.portable import known_to, portable
from socrec_spark.reproduction.smd.published import FOLDS, SMALL_DEGREE
from socrec_spark.settings.model import Parameters

TENTHS = tuple(tenth / 10 for tenth in range(11))

# Groups of users, by the least and the most of their training items.
EVERYONE, SMALL = "all", f"under {SMALL_DEGREE}"
SMALL_BANDS = {"1": (1, 1), "2": (2, 2), "3-5": (3, 5), "6-10": (6, 10), "11-19": (11, 19)}
SMALL_BANDS[f"20-{SMALL_DEGREE - 1}"] = 20, SMALL_DEGREE - 1
BANDS = {**SMALL_BANDS, f"{SMALL_DEGREE}+": (SMALL_DEGREE, math.inf)}
_GROUPS = {EVERYONE: (1, math.inf), SMALL: (1, SMALL_DEGREE - 1), **BANDS}


@dataclass(frozen=True)
class Fold:
    number: int
    seed: int
    # About how many test users are scored; None for all of them.
    users: int | None

    def of(self, network: Network) -> tuple[Network, Table]:
        """The training network, and the test pairs whose user and item it knows."""
        return self._split(network, self.seed)

    def validation(self, network: Network) -> tuple[Network, Table]:
        """The same, cut from the fold's training rows."""
        return self._split(self.of(network)[0], self.seed + 1)

    def _split(self, network: Network, seed: int) -> tuple[Network, Table]:
        splitter, pairs = Splitter.fold(self.number, FOLDS), network.seen
        training = portable(splitter.training(pairs, seed), network.social.friendships, "event")
        test = known_to(training, splitter.test(pairs, seed))
        if self.users is not None:
            test = test.sample(self.users, self.seed + 2 + self.number)
        if not test.summary.size:
            raise InputError(f"there are too few interactions for {FOLDS} folds")
        return training, test


def model(name: str, **given: float) -> Parameters:
    return parameters_of(name, given)


def scores_by_degree(
    fold: Fold, models: Sequence[Parameters], network: Network
) -> list[dict[str, float]]:
    """Each model's ranking score in every group that has a test user."""
    training, test = fold.of(network)
    return [_by_group(training, _scores(training, settings, test)) for settings in models]


def choose(fold: Fold, network: Network) -> dict[str, dict[str, float]]:
    """The parameters of SMD1 and SMD2, by climbing from the defaults on validation rows."""
    training, held_out = fold.validation(network)

    @cache
    def quality(p: float, q: float) -> float:
        return -round(_scores(training, model("smd2", p=p, q=q), held_out).summary.mean, 9)

    usual = DiffusionParameters()
    # With q = 1, SMD2 is SMD1.
    alone = hill_climb(lambda p: quality(p, 1.0), TENTHS, usual.p)
    q = hill_climb(lambda q: quality(alone, q), TENTHS, usual.q)
    both = hill_climb(lambda p: quality(p, q), TENTHS, alone)
    return {"SMD1": {"p": alone}, "SMD2": {"p": both, "q": q}}


def list_qualities(
    fold: Fold, models: Sequence[Parameters], lengths: Sequence[int], network: Network
) -> list[dict[str, float]]:
    """Each model's Hamming distance by length, its NDCG, and the share of pairs that it misses."""
    training, test = fold.of(network)
    plan, found = training.plan, []
    for settings in models:
        scorer = _scorer(training, settings)
        ranks = plan.best(scorer, Selection(test, max(lengths), hidden=training.liked))
        table = ranks.table("rank")
        distances = {str(length): hamming(table, length) for length in lengths}
        unreached = plan.scores(scorer, test).map(lambda edge: edge.weight == 0)
        found.append(
            {length: distance for length, distance in distances.items() if distance is not None}
            | {"unreached": unreached.summary.mean}
            | {f"ndcg@{TRIAL_TOP}": Trial(test, training.liked).ndcg(plan, scorer)}
        )
    return found


def fold_counts(fold: Fold, network: Network) -> dict[str, int]:
    training, test = fold.of(network)
    held_out = network.interactions.summary.size - training.interactions.summary.size
    scored = test.summary.size
    return {"users": test.sums.summary.size, "pairs": scored, "left_out": held_out - scored}


def _scorer(training: Network, settings: Parameters) -> Scorer:
    return MODELS[settings.model].fit(training, settings).scorer(training)


def _scores(training: Network, settings: Parameters, test: Table) -> Table:
    return ranking_scores(training, _scorer(training, settings), test)


def _by_group(training: Network, scores: Table) -> dict[str, float]:
    def within(least: float, most: float) -> Table:
        liked = training.liked
        return scores.where(
            lambda edge: (edge.source_sum(liked) >= least) & (edge.source_sum(liked) <= most)
        )

    summaries = {group: within(*degrees).summary for group, degrees in _GROUPS.items()}
    return {group: summary.mean for group, summary in summaries.items() if summary.size}
