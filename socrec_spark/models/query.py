"""How a model tells the runtime to score one user, whose rows may have come with the request."""

from dataclasses import dataclass
from typing import Any, Generic, Protocol

from socrec_spark.algebra.tables import Part
from socrec_spark.graph.network import Observations
from socrec_spark.kernels.loss import HalfStep


class Profile(Observations[Part], Protocol[Part]):
    """One user's rows. Everybody else's are as they were fitted."""

    @property
    def as_fitted(self) -> "Profile[Part]":
        """The same user without what the request added."""

    @property
    def itself(self) -> Part:
        """An edge to the user's own node, if the model knows the user."""

    @property
    def fitted_item_degrees(self) -> Any:
        """As `item_degrees`, without what the request added."""

    @property
    def is_active(self) -> bool:
        """Whether the user likes an item."""

    @property
    def has_new_friends(self) -> bool: ...

    @property
    def relationships(self) -> dict[str, Part]: ...


@dataclass(frozen=True)
class UserEquation(Generic[Part]):
    """One row of the users' step of ALS: the observed weights, and β·sim on friends."""

    step: HalfStep
    observed: Part
    friends: Part | None


@dataclass(frozen=True)
class Shortcut(Generic[Part]):
    """Mass for which the fitted tables have no edge, since the request brought that edge.

    After the walk's first `steps`, the sum of `from_items` is spread over the users of `onto`.
    """

    steps: int
    from_items: Part
    onto: Part


@dataclass(frozen=True)
class Query(Generic[Part]):
    """`first` has the user's row of each table that the walk starts with."""

    first: tuple[Part, ...] = ()
    shortcuts: tuple[Shortcut[Part], ...] = ()
    equation: UserEquation[Part] | None = None
