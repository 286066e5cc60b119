"""auto's score: factors, plus diffusion, plus friends' items, plus or minus popularity."""

from dataclasses import replace
from typing import Any, NamedTuple

from socrec_spark.algebra.scorer import Mix, Route, Scorer, Selection, capped
from socrec_spark.algebra.tables import ITEM, USER, Edge
from socrec_spark.graph.network import Network
from socrec_spark.models.diffusion import to_items, to_users
from socrec_spark.models.factorisation import Factors
from socrec_spark.models.friends import neighbours, popularity
from socrec_spark.models.trial import TRIAL_TOP
from socrec_spark.settings.model import ModelSettings

_SCALE_USERS = 512
# Up to about this many friends each adds in full; beyond, their say grows as the root.
_FEW_FRIENDS = 8


class Blend(NamedTuple):
    """What each part's raw score is multiplied by."""

    diffusion: float
    friends: float
    popularity: float


def weigh(network: Network, settings: ModelSettings, factors: Factors) -> Blend:
    """A weight of 1 makes a part's best scores as large as the factors' best, on average."""
    if not any(_weights(settings)):
        return Blend(0.0, 0.0, 0.0)
    # Factors that the ridge has crushed leave the other parts to be weighed against each other.
    unit = max(_typical_best(network, factors.scorer), 1e-6)
    sizes = (
        _size_of(part, network, settings) if weight else 0.0
        for part, weight in zip(Blend._fields, _weights(settings), strict=True)
    )
    return Blend(
        *(
            weight * unit / size if size else 0.0
            for weight, size in zip(_weights(settings), sizes, strict=True)
        )
    )


def _size_of(part: str, network: Network, settings: ModelSettings) -> float:
    alone = Blend(0, 0, 0)._replace(**{part: 1.0})
    key = "size", part, settings.spreading, settings.link_rule, settings.min_friends
    return network.derived(
        key, lambda: _typical_best(network, _without_factors(network, settings, alone))
    )


def _typical_best(network: Network, scorer: Scorer) -> float:
    some = network.derived(
        "some users", lambda: network.liked.sums.sample(_SCALE_USERS, 0).materialised()
    )
    best = network.plan.best(scorer, Selection(some, TRIAL_TOP, hidden=network.seen))
    return best.table("score").summary.mean


def blend_scorer(
    network: Network, settings: ModelSettings, factors: Factors, blend: Blend
) -> Scorer:
    return replace(_without_factors(network, settings, blend), factors=factors.scorer.factors)


def _weights(settings: ModelSettings) -> tuple[float, float, float]:
    return (
        settings.diffusion_weight or 0,
        settings.friends_weight or 0,
        settings.popularity_weight or 0,
    )


def _without_factors(network: Network, settings: ModelSettings, blend: Blend) -> Scorer:
    """Diffusion and friends both put mass on users, so they share the last pass."""
    caps, liked = (settings.max_degree, settings.max_neighbours), network.liked
    routes: list[Route] = []
    if blend.diffusion:
        routes.append(
            capped((liked.times(blend.diffusion), to_users(network, settings.spreading)[1]), *caps)
        )
    if blend.friends:
        friends = neighbours(network, settings)

        def say(edge: Edge) -> Any:
            # The last pass divides by a friend's items, and here each of them should count.
            return (
                edge.weight
                * edge.target_sum(liked)
                / edge.math.sqrt(1 + edge.source_sum(friends) / _FEW_FRIENDS)
            )

        routes.append(
            (
                network.derived((friends, "say"), lambda: friends.map(say).materialised()).times(
                    blend.friends
                ),
            )
        )
    walk = (
        capped((Mix(tuple(routes)), to_items(network, settings.spreading)), *caps) if routes else ()
    )
    prior = popularity(network).times(blend.popularity) if blend.popularity else None
    return Scorer(USER, ITEM, walk, prior=prior)
