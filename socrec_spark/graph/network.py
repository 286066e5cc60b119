"""The multi-relationship network: users, their items, and the named relationships among them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

from socrec_spark.algebra.memo import memoised
from socrec_spark.algebra.plan import Plan
from socrec_spark.algebra.tables import Part, Table
from socrec_spark.errors import InputError
from socrec_spark.graph.pfnf import implicit_friendships
from socrec_spark.graph.similarity import STRUCTURAL, rating_similarities, structural_similarities
from socrec_spark.graph.social import Social, among, count_links
from socrec_spark.graph.values import LEAST_TOTAL, as_ratings
from socrec_spark.settings.data import ValueKind
from socrec_spark.settings.links import LinkRule

_HIGHEST_RATING = 100


class Observations(Protocol[Part]):
    """Everybody's rows in a `Network`, or one user's when a request is answered.

    A formula that is written on this serves both the fit and the request.
    """

    @property
    def likes(self) -> Part:
        """What list models learn from, with the values."""

    @property
    def rated(self) -> Part:
        """What rating models learn from: every rating, or every count that was not all returned."""

    @property
    def ratings(self) -> Part:
        """`rated`, with counts mapped to ratings."""

    @property
    def followed(self) -> Part: ...

    @property
    def influences(self) -> Part: ...

    @property
    def user_degrees(self) -> Any:
        """For `Edge.target_sum`: how many items each user likes."""

    @property
    def item_degrees(self) -> Any:
        """For `Edge.target_sum`: how many users like each item."""

    @property
    def mean_friend_weight(self) -> float: ...

    def implicit_friends(self, rule: LinkRule) -> Part: ...

    def similarities(self, friends: Part, kind: str, evidence: Part) -> Part:
        """sim(u, f) on `influences` or on implicit friends. `evidence` is `likes` or `rated`."""


@dataclass(frozen=True, eq=False)
class Network:
    """`interactions` has every pair in the time window, with its rating or its total count."""

    interactions: Table
    values: ValueKind
    social: Social
    least_liked: float = -math.inf
    # The pairs from before the window. Its ids are its own, so that it adds no user and no item.
    earlier: Table | None = None

    @property
    def plan(self) -> Plan:
        return self.social.plan

    @property
    def seen(self) -> Table:
        return self.interactions.ones

    @cached_property
    def likes(self) -> Table:
        return self._from(self.least_liked)

    @property
    def liked(self) -> Table:
        """A: 1 where a user likes an item."""
        return self.likes.ones

    @cached_property
    def dislikes(self) -> Table:
        return self.interactions.where(lambda edge: edge.weight < self.least_liked)

    @cached_property
    def rated(self) -> Table:
        return self.interactions if self.values == "rating" else self._from(LEAST_TOTAL)

    @cached_property
    def ratings(self) -> Table:
        if self.values == "event":
            raise InputError(
                "a rating model needs a value column, read by --values rating or --values count; "
                "for lists from an event log use --model auto"
            )
        if self.values == "rating" and self.interactions.summary.most > _HIGHEST_RATING:
            raise InputError(
                f"a rating of {self.interactions.summary.most:g} is above {_HIGHEST_RATING}: "
                "if the values are counts, such as plays, say --values count"
            )
        return as_ratings(self.rated, self.values)

    @property
    def followed(self) -> Table:
        return self.social.followed

    @property
    def influences(self) -> Table:
        return self.social.influences

    @property
    def user_degrees(self) -> Table:
        return self.liked

    @property
    def item_degrees(self) -> Table:
        return self.liked.transposed

    @property
    def mean_friend_weight(self) -> float:
        return self.followed.summary.mean or 1.0

    def implicit_friends(self, rule: LinkRule) -> Table:
        return implicit_friendships(self.social, rule)

    @memoised
    def similarities(self, friends: Table, kind: str, evidence: Table) -> Table:
        if kind in STRUCTURAL:
            return _structural(self.social, friends, kind)
        return rating_similarities(friends, as_ratings(evidence, self.values), kind).materialised()

    def among_active(self, edges: Table) -> Table:
        """The edges between users who like an item."""
        return among(edges, self.liked).materialised()

    @memoised
    def links_between_raters(self, name: str) -> int:
        """A relationship's links whose ends both have an interaction."""
        edges = self.social.relationships[name]
        return count_links(among(edges, self.seen), edges)

    def with_interactions(self, interactions: Table) -> "Network":
        return replace(self, interactions=interactions.materialised())

    def _from(self, least: float) -> Table:
        pairs = self.interactions
        if pairs.summary.least >= least:
            return pairs
        return pairs.where(lambda edge: edge.weight >= least).materialised()


@memoised
def _structural(_: Social, friends: Table, kind: str) -> Table:
    """Remembered by the relationships, so that every split of the interactions shares it."""
    return structural_similarities(friends, friends.transposed, kind).materialised()
