"""The friends' signal: what a user's friends and implicit friends have, and what everybody has."""

from socrec_spark.algebra.scorer import Scorer
from socrec_spark.algebra.tables import ITEM, USER, Table
from socrec_spark.graph.network import Network
from socrec_spark.graph.pfnf import implicit_friendships
from socrec_spark.models.trial import Trial, hill_climb
from socrec_spark.settings.model import ModelSettings

_SHRINKAGES = [2.0**power for power in range(-1, 11)]
_USUAL_SHRINKAGE = 16.0
_TRIAL_USERS = 4000


def popularity(network: Network) -> Table:
    """Its sums are the share of users who like each item."""
    liked = network.liked
    return network.derived(
        "popularity",
        lambda: liked.transposed.sums.times(1 / (liked.sums.summary.size or 1)).materialised(),
    )


def popular_scorer(network: Network) -> Scorer:
    return Scorer(USER, ITEM, prior=popularity(network))


def with_enough_friends(network: Network, edges: Table, min_friends: int) -> Table:
    """`edges`, from those users alone who follow at least `min_friends` people with items.

    With fewer, a user's list would show what one person has.
    """
    if min_friends == 1:
        return edges
    having = _friends_with_items(network)
    return edges.where(lambda edge: edge.source_sum(having) >= min_friends)


def describe_min_friends(network: Network, min_friends: int, where: str) -> list[str]:
    too_few = _friends_with_items(network).where(lambda edge: edge.weight < min_friends)
    if not too_few.summary.size:
        return []
    return [
        f"{too_few.summary.size:,} users have fewer than {min_friends} friends with items, so "
        f"those friends do not count in {where} (min_friends)"
    ]


def _friends_with_items(network: Network) -> Table:
    return network.derived(
        "friends with items",
        lambda: _to_likers(network, network.social.followed).ones.sums.materialised(),
    )


def _to_likers(network: Network, edges: Table) -> Table:
    return edges.where(lambda edge: edge.target_sum(network.liked) > 0)


def neighbours(network: Network, settings: ModelSettings) -> Table:
    """From each user to those of their friends, explicit or implicit, who like an item.

    The average friend counts 1. Implicit friends together count the root of the number of
    friends: as much as a lone friend, and little beside many.
    """

    def gather() -> Table:
        social = network.social
        followed, friends = social.followed, social.influences.ones
        explicit = with_enough_friends(network, _to_likers(network, followed), settings.min_friends)
        implicit = _to_likers(network, implicit_friendships(social, settings.link_rule))
        implicit = implicit.materialised().row_normalised()
        implicit = implicit.map(lambda edge: edge.weight * edge.math.sqrt(edge.source_sum(friends)))
        return (
            explicit.times(1 / (followed.summary.mean or 1)).disjoint_union(implicit).materialised()
        )

    return network.derived(("circle", settings.link_rule, settings.min_friends), gather)


def friends_scorer(network: Network, settings: ModelSettings, shrinkage: float) -> Scorer:
    """The friends who have an item, as if `shrinkage` strangers had joined them."""
    walk = neighbours(network, settings), network.liked
    return Scorer(USER, ITEM, walk, prior=popularity(network).times(shrinkage))


def shrinkage_for(network: Network, settings: ModelSettings) -> float:
    """As set, or else what best finds known users' items from their friends alone."""

    def search() -> float:
        truth = network.liked.from_sources_of(neighbours(network, settings))
        trial = Trial(truth.sample(_TRIAL_USERS, settings.seed).materialised(), hidden=None)

        def quality(shrinkage: float) -> float:
            return trial.ndcg(network.plan, friends_scorer(network, settings, shrinkage))

        with network.plan.recorder.as_one_phase("friends"):
            return hill_climb(quality, _SHRINKAGES, _USUAL_SHRINKAGE)

    return settings.shrinkage or network.derived(
        ("shrinkage", settings.link_rule, settings.min_friends, settings.seed), search
    )
