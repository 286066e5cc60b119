"""The data rules that depend on a whole table: which ratings are likes, and which way links go."""

import math

from socrec_spark.algebra.tables import USER, Table
from socrec_spark.errors import InputError
from socrec_spark.graph.network import Network
from socrec_spark.graph.social import among, count_links
from socrec_spark.graph.values import LEAST_TOTAL
from socrec_spark.settings.data import DataSettings, Direction, ValueKind

# A table that lists each friendship once has no row with its reverse, but for a few repeats.
_RECORDS_DIRECTION_FROM = 0.05
# Among fewer links, none may happen to join two users with items.
_FEW_LINKS = 100


def least_liked(interactions: Table, values: ValueKind, min_rating: float | None) -> float:
    """The lowest value that a list model takes for interest."""
    if values != "rating":
        return max(LEAST_TOTAL, min_rating or 0.0)
    if min_rating is not None:
        return min_rating
    ratings = interactions.summary
    return 0.0 if ratings.least < 0 else math.nextafter(ratings.most / 2, math.inf)


def describe_dislikes(network: Network) -> list[str]:
    dislikes = network.dislikes.summary
    if not dislikes.size:
        return []
    what = "ratings" if network.values == "rating" else "totals"
    return [
        f"{dislikes.size:,} {what} of {dislikes.most:g} or less are seen and not liked: "
        "lists hide them, and take no interest from them (min_rating)"
    ]


def require_likes(network: Network, settings: DataSettings) -> None:
    """A list model learns from likes alone."""
    pairs, dislikes = network.interactions.summary, network.dislikes.summary
    if settings.min_rating is None and network.values == "rating":
        if dislikes.size > pairs.size / 2:
            raise InputError(
                f"{dislikes.size:,} of {pairs.size:,} ratings would be dislikes, on a scale from "
                f"{pairs.least:g} to {pairs.most:g}. If the values are counts, such as plays, say "
                "--values count. If they are ratings, give the lowest one that is a like as "
                "min_rating (--min-rating)"
            )
    elif dislikes.size == pairs.size:
        raise InputError(f"no value reaches min_rating: the highest is {pairs.most:g}")


def read_direction(rows: Table, names_followers: bool) -> tuple[Direction, str]:
    """The direction of a relationship that was given none, and the reason for it."""
    if names_followers:
        return "directed", "its header names followers"
    back = rows.transposed
    returned = rows.where(lambda edge: edge.weight_in(back) > 0).summary.size
    share = returned / max(rows.summary.size, 1)
    direction: Direction = "directed" if share >= _RECORDS_DIRECTION_FROM else "either"
    return direction, f"{share:.1%} of its rows have their reverse"


def require_matching_ids(network: Network, settings: DataSettings) -> None:
    """A relationship under other ids than the interactions' still matches a few by chance."""
    for name, edges in network.social.relationships.items():
        links, matched = network.social.links_in(name), network.links_between_raters(name)
        least = settings.min_matched_links * links if links >= _FEW_LINKS else 0
        if matched < least and network.earlier is not None:
            # Few people may be active in a short window, yet their earlier rows match the ids.
            earlier = network.plan.table(network.earlier.sums, USER, USER)
            matched = count_links(
                among(edges, earlier.maximum(network.seen.sums).materialised()), edges
            )
        if matched < least:
            raise InputError(
                f"only {matched:,} of the {links:,} links in {name} join two users who have items: "
                "does it use the same ids as the interactions? If it does, lower "
                f"min_matched_links, which is {settings.min_matched_links:g}"
            )
