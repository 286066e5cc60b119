"""The paper's sample of users, and what PFNF adds to their network."""

from dataclasses import dataclass

import numpy as np

from socrec_spark.algebra.arrays.tables import arrays_of
from socrec_spark.algebra.tables import Table
from socrec_spark.errors import InputError
from socrec_spark.graph.network import Network
from socrec_spark.graph.pfnf import implicit_friendships, link_scores
from socrec_spark.graph.social import Social
from socrec_spark.kernels.arrays import Array
from socrec_spark.models.friends import SocialParameters
from socrec_spark.reproduction.portable import portable
from socrec_spark.settings.links import LinkRule, Measure

DRAWN_LINKS = 20


@dataclass(frozen=True)
class LinkCounts:
    threshold: float
    # Pairs with a score above 0, above the threshold, and among either end's default list.
    possible: int
    kept: int
    by_default: int


@dataclass(frozen=True)
class Neighbourhood:
    user: str
    friends: list[str]
    implicit_count: int
    best_implicit: list[str]
    # From the user's friends to those best implicit friends.
    bridges: list[tuple[str, str]]


def with_friends(network: Network, least: int) -> Network:
    """The users with at least so many friends, their ratings, and the friendships among them."""
    friends = network.social.friendships.ones
    ratings = network.interactions.where(lambda edge: edge.source_sum(friends) >= least)
    among = friends.where(
        lambda edge: (edge.source_sum(friends) >= least) & (edge.target_sum(friends) >= least)
    )
    if not ratings.summary.size or not among.summary.size:
        raise InputError(f"no two friends have ratings and at least {least} friends each")
    return portable(ratings, among, network.values)


def link_parameters(measure: Measure, threshold: float) -> dict[str, object]:
    return {"pfnf_measure": measure, "pfnf_threshold": threshold, "normalize": True}


def count_links(social: Social, measure: Measure, wanted: int) -> LinkCounts:
    """Choose P for `wanted` pairs. `social` remembers the links, for all the fits that follow."""
    scores = arrays_of(link_scores(social, _rule(measure, 0.0))).matrix.data
    # Each pair is scored from both ends.
    threshold = threshold_for(scores, 2 * wanted)
    rules = _rule(measure, threshold), SocialParameters(pfnf_measure=measure).link_rule
    kept, by_default = (implicit_friendships(social, rule).summary.size // 2 for rule in rules)
    return LinkCounts(threshold, len(scores) // 2, kept, by_default)


def threshold_for(scores: Array, wanted: int) -> float:
    """The cut, at 0 or midway between two scores, with the nearest count above it."""
    if len(scores) <= wanted:
        return 0.0
    values, counts = np.unique(scores, return_counts=True)
    from_each = np.cumsum(counts[::-1])[::-1]
    lowest_kept = int(np.argmin(abs(from_each - wanted)))
    return float(values[lowest_kept - 1 : lowest_kept + 1].mean()) if lowest_kept else 0.0


def typical_neighbourhood(social: Social, threshold: float) -> Neighbourhood:
    """That of the user with the median number of friends, under RAI."""
    degrees = arrays_of(social.friendships.ones.sums).arrow().sort_by("weight")
    user = degrees["source"][len(degrees) // 2].as_py()
    friends = _neighbours(social.friendships, user)
    implicit = _neighbours(implicit_friendships(social, _rule("rai", threshold)), user)
    best = implicit[:DRAWN_LINKS]
    bridges = [
        (friend, other)
        for friend in friends
        for other in _neighbours(social.friendships, friend)
        if other in best
    ]
    return Neighbourhood(user, friends, len(implicit), best, bridges)


def _rule(measure: Measure, threshold: float) -> LinkRule:
    return SocialParameters.parse(link_parameters(measure, threshold)).link_rule


def _neighbours(edges: Table, user: str) -> list[str]:
    """The heaviest first."""
    rows = arrays_of(edges).arrow()
    own = rows.filter(rows["source"].to_numpy() == user).sort_by([("weight", "descending")])
    return list(own["target"].to_pylist())
