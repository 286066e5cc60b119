"""The multi-relationship network: users, their items, and the named relationships among them."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, TypeVar

from socrec_spark.engine.plan import Plan
from socrec_spark.engine.tables import Edge, Table
from socrec_spark.errors import InputError
from socrec_spark.settings.data import Direction, ValueKind

Derived = TypeVar("Derived")

_HIGHEST_RATING = 100


def oriented(rows: Table, direction: Direction) -> Table:
    """A relationship's edges from its rows. Both ways of a friendship get the larger weight."""
    if direction == "directed":
        return rows
    if direction == "mutual":
        back = rows.reversed
        rows = rows.where(lambda edge: edge.weight_in(back) > 0)
    return both_ways(rows)


def both_ways(edges: Table) -> Table:
    if not edges.is_symmetric:
        edges = edges.maximum(edges.reversed).kept()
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

    @cached_property
    def followed(self) -> Table:
        """The union of the relationships, each in its own direction."""
        return reduce(lambda a, b: a.maximum(b), self.relationships.values()).kept()

    @cached_property
    def friendships(self) -> Table:
        return both_ways(self.followed)


@dataclass(frozen=True, eq=False)
class Network(_Remembering):
    interactions: Table
    values: ValueKind
    social: Social

    @property
    def plan(self) -> Plan:
        return self.social.plan

    @property
    def owned(self) -> Table:
        return self.interactions.ones

    @cached_property
    def ratings(self) -> Table:
        if self.values == "event":
            raise InputError(
                "a rating model needs a value column, read by --values rating or --values count; "
                "for lists from an event log use --model auto"
            )
        if self.values == "count":
            return self.interactions.map(count_as_rating).kept()
        if self.interactions.summary.most > _HIGHEST_RATING:
            raise InputError(
                f"a rating of {self.interactions.summary.most:g} is above {_HIGHEST_RATING}: "
                "if the values are counts, such as plays, say --values count"
            )
        return self.interactions

    def among_active(self, edges: Table) -> Table:
        """The edges between users who have an item."""
        owned = self.owned
        return edges.where(
            lambda edge: (edge.source_sum(owned) > 0) & (edge.target_sum(owned) > 0)
        ).kept()

    def with_interactions(self, interactions: Table) -> "Network":
        return replace(self, interactions=interactions.kept())
