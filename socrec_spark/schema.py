"""The columns of every input table."""

from dataclasses import dataclass
from typing import Literal

# How the rows of one pair merge.
# Where rows have a `time`, only a pair's latest rows count, and one without a time is the oldest.
Repeats = Literal["max", "sum", "mean"]


@dataclass(frozen=True)
class Contract:
    """A table's columns, in the order that a file without a header gives them."""

    ids: tuple[str, ...]
    optional: tuple[str, ...] = ()
    # Further columns mean nothing to such a table, so they need not be placed.
    ignores_extra: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return self.ids + self.optional


INTERACTIONS = Contract(("user", "item"), ("value", "time"))
SOCIAL = Contract(("user", "friend"), ("weight",))
PAIRS = Contract(("user", "item"), ignores_extra=True)
USERS = Contract(("user",), ignores_extra=True)
ITEMS = Contract(("item",), ignores_extra=True)
NAMES = Contract(("item", "name"), ignores_extra=True)
