"""The named relationships among users, each in its direction."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce

from socrec_spark.algebra.plan import Plan
from socrec_spark.algebra.tables import Table
from socrec_spark.settings.data import Direction
from socrec_spark.settings.links import LinkRule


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


def both_ways(edges: Table) -> Table:
    if not edges.is_symmetric:
        edges = edges.maximum(edges.transposed).materialised()
        edges.is_symmetric = True
    return edges


def count_links(edges: Table, whole: Table) -> int:
    """The links in a part of `whole`: its arrows, or its pairs if they all go both ways."""
    return edges.summary.size // (2 if whole.is_symmetric else 1)


def among(edges: Table, users: Table) -> Table:
    """The edges between the sources of `users`, which has positive weights."""
    return edges.where(lambda edge: (edge.source_sum(users) > 0) & (edge.target_sum(users) > 0))


@dataclass(frozen=True, eq=False)
class Social:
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
    # Gives the implicit friendships that the same relationships had under another plan, or None.
    found_before: Callable[[LinkRule], Table | None] | None = None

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
