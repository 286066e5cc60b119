"""The multi-relationship network: users, their items, and the named relationships among them."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, TypeVar

from socrec_spark.algebra.plan import Plan
from socrec_spark.algebra.tables import Edge, Table
from socrec_spark.errors import InputError
from socrec_spark.settings.data import Direction, ValueKind

Derived = TypeVar("Derived")

# Counts that cancel, such as 0.1 + 0.2 − 0.3, may leave a trace above 0.
LEAST_TOTAL = 1e-9
_HIGHEST_RATING = 100


def oriented(rows: Table, direction: Direction) -> Table:
    """A relationship's edges from its rows. Both ways of a friendship get the larger weight."""
    if direction == "either":
        return both_ways(rows)
    back = rows.transposed
    if direction == "mutual":
        return both_ways(rows.where(lambda edge: edge.weight_in(back) > 0))
    unequal = rows.where(lambda edge: edge.weight_in(back) != edge.weight)
    rows.is_symmetric = not unequal.summary.size
    return rows


def count_links(edges: Table, among: Table) -> int:
    """The links in a part of `among`: its arrows, or its pairs if they all go both ways."""
    return edges.summary.size // (2 if among.is_symmetric else 1)


def both_ways(edges: Table) -> Table:
    if not edges.is_symmetric:
        edges = edges.maximum(edges.transposed).materialised()
        edges.is_symmetric = True
    return edges


def count_as_rating(edge: Edge) -> Any:
    return edge.clip(edge.math.floor(edge.math.log10(edge.weight)) + 1, 1, 5)


class _Remembering:
    @cached_property
    def _derived(self) -> dict[Hashable, Any]:
        return {}

    def derived(self, key: Hashable, derive: Callable[[], Derived]) -> Derived:
        """Work something out once, so that the models and trials on this network share it."""
        if key not in self._derived:
            self._derived[key] = derive()
        found: Derived = self._derived[key]
        return found


@dataclass(frozen=True, eq=False)
class Social(_Remembering):
    """Relationships by name, and what is derived from them alone."""

    plan: Plan
    relationships: Mapping[str, Table]
    # From each user to the one whose id labels their community; only if a model asks for it.
    memberships: Table | None = None
    # From each user to those to whom they gave a weight of 0 or less, if there are any.
    distrusted: Table | None = None
    # As set, or as read from the rows.
    directions: Mapping[str, Direction] = field(default_factory=dict)
    # Models in format 1 were fitted with PFNF and the social terms reading every link both ways.
    ignores_arrows: bool = False

    @cached_property
    def followed(self) -> Table:
        """The union of the relationships, each in its own direction."""
        union = reduce(lambda a, b: a.maximum(b), self.relationships.values()).materialised()
        union.is_symmetric = all(edges.is_symmetric for edges in self.relationships.values())
        return union

    @cached_property
    def friendships(self) -> Table:
        return both_ways(self.followed)

    @property
    def influences(self) -> Table:
        """From each user to those who may influence them, for PFNF and the social terms."""
        return self.friendships if self.ignores_arrows else self.followed

    def links_in(self, name: str) -> int:
        return count_links(self.relationships[name], self.relationships[name])


@dataclass(frozen=True, eq=False)
class Network(_Remembering):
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
        """What list models learn from, with the values."""
        return self._from(self.least_liked)

    @property
    def liked(self) -> Table:
        return self.likes.ones

    @cached_property
    def dislikes(self) -> Table:
        return self.interactions.where(lambda edge: edge.weight < self.least_liked)

    @cached_property
    def rated(self) -> Table:
        """What rating models learn from: every rating, or every count that was not all returned."""
        return self.interactions if self.values == "rating" else self._from(LEAST_TOTAL)

    @cached_property
    def ratings(self) -> Table:
        if self.values == "event":
            raise InputError(
                "a rating model needs a value column, read by --values rating or --values count; "
                "for lists from an event log use --model auto"
            )
        if self.values == "count":
            return self.rated.map(count_as_rating).materialised()
        if self.interactions.summary.most > _HIGHEST_RATING:
            raise InputError(
                f"a rating of {self.interactions.summary.most:g} is above {_HIGHEST_RATING}: "
                "if the values are counts, such as plays, say --values count"
            )
        return self.interactions

    def among_active(self, edges: Table) -> Table:
        """The edges between users who like an item."""
        return among(edges, self.liked).materialised()

    def links_between_raters(self, name: str) -> int:
        """A relationship's links whose ends both have an interaction."""
        edges = self.social.relationships[name]
        return self.derived(("matched", name), lambda: count_links(among(edges, self.seen), edges))

    def with_interactions(self, interactions: Table) -> "Network":
        return replace(self, interactions=interactions.materialised())

    def _from(self, least: float) -> Table:
        pairs = self.interactions
        if pairs.summary.least >= least:
            return pairs
        return pairs.where(lambda edge: edge.weight >= least).materialised()


def among(edges: Table, users: Table) -> Table:
    """The edges between the sources of `users`, which has positive weights."""
    return edges.where(lambda edge: (edge.source_sum(users) > 0) & (edge.target_sum(users) > 0))
