"""Alternating least squares: users' step, items' step, until the objective stops falling.

`models.factorisation` has the objective, and `kernels.rows` the update of one row.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from socrec_spark.algebra.tables import ITEM, USER, Table, Vectors
from socrec_spark.errors import NotFiniteError
from socrec_spark.kernels.loss import HalfStep
from socrec_spark.recorder import Recorder

if TYPE_CHECKING:
    from socrec_spark.kernels.arrays import Array
    from socrec_spark.kernels.solving import Totals

State = TypeVar("State")


@dataclass(frozen=True)
class Problem:
    """`friends` holds β·sim from each user to those who pull on them.

    Without `start`, users begin at 0 and items at random.
    """

    observed: Table
    friends: Table | None
    steps: dict[str, HalfStep]
    seed: int
    start: dict[str, Vectors] | None = None

    @property
    def rank(self) -> int:
        return self.steps[USER].loss.rank


class Sides(ABC, Generic[State]):
    """Where a plan keeps the two sides. A state is one side's vectors."""

    @abstractmethod
    def begin(self) -> tuple[dict[str, State], "Totals"]:
        """Both sides' first states, and the items' totals."""

    @abstractmethod
    def solve(self, side: str, own: State, other: State, gram: "Array") -> tuple[State, "Totals"]:
        """No item reads another, so the items' step may write over `own`."""

    @abstractmethod
    def vectors(self, side: str, state: State) -> Vectors: ...

    @abstractmethod
    def discard(self, state: State) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Free everything but what `vectors` returned."""


class Solution(NamedTuple):
    users: Vectors
    items: Vectors
    objective: list[float]


def alternate(sides: Sides[State], max_iter: int, tol: float, recorder: Recorder) -> Solution:
    objective: list[float] = []
    try:
        states, item_totals = sides.begin()
        users, items = states.pop(USER), states.pop(ITEM)
        for sweep in range(max_iter + 1):
            # Friends' new factors meet only in the next users' step, so that step measures the
            # sweep before it. The last one is run for its measurement alone.
            next_users, user_totals = sides.solve(USER, users, items, item_totals.gram)
            if sweep:
                objective.append(float(user_totals.objective + item_totals.ridge))
                recorder.progress("sweep", sweep, max_iter)
                if sweep == max_iter or _has_settled(objective, tol):
                    break
            next_items, item_totals = sides.solve(ITEM, items, next_users, user_totals.gram)
            sides.discard(users)
            sides.discard(items)
            users, items = next_users, next_items
        if not math.isfinite(objective[-1]):
            raise NotFiniteError("the factors are not finite: scale the values down, or raise reg")
        return Solution(sides.vectors(USER, users), sides.vectors(ITEM, items), objective)
    finally:
        sides.close()


def solve_users(sides: Sides[State]) -> Vectors:
    """One users' step, with the items left as they start."""
    try:
        states, item_totals = sides.begin()
        users, _ = sides.solve(USER, states[USER], states[ITEM], item_totals.gram)
        return sides.vectors(USER, users)
    finally:
        sides.close()


def item_gram(sides: Sides[State]) -> "Array":
    """VᵀV of the items as they start."""
    try:
        return sides.begin()[1].gram
    finally:
        sides.close()


def _has_settled(objective: list[float], tol: float) -> bool:
    # A pull that goes one way can raise the objective, and a rise is no sign of rest.
    return len(objective) > 1 and abs(objective[-2] - objective[-1]) < tol * objective[-1]
