"""What the rows of the inputs mean."""

import sys
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from socrec_spark.settings.base import Settings

DEFAULT_RELATIONSHIP = "social"
# As min_rating, it makes every rating a like.
EVERY_RATING = -sys.float_info.max

Direction = Literal["either", "mutual", "directed"]
# An event log has no value column.
ValueKind = Literal["rating", "count", "event"]


def _in_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _not_a_bare_date(given: Any) -> Any:
    if isinstance(given, str) and given.isdigit() and len(given) in (4, 8):
        raise ValueError("this could be a date or epoch seconds; write a date as 2024-01-31")
    return given


Moment = Annotated[datetime, BeforeValidator(_not_a_bare_date), AfterValidator(_in_utc)]


class SocialSettings(Settings):
    direction: Direction | None = None
    """either: one row makes a friendship. mutual: it takes both. directed: only those whom a user
    follows influence them. Unset, it is directed if the table records direction, or else either."""

    directions: dict[str, Direction] = Field(default_factory=dict)
    """The direction of one relationship, as NAME=DIRECTION."""


class DataSettings(SocialSettings):
    values: Literal["rating", "count"] = "rating"
    """Whether values are ratings, or counts such as plays or purchases."""

    min_rating: float | None = None
    """For lists, the lowest rating that is a like. Unset, a like is above half the highest rating,
    or from 0 up on a scale that goes below 0."""

    min_matched_links: float = Field(0.01, ge=0, le=1)
    """Refuse a relationship if under this share of its links join two users who have items."""

    since: Moment | None = None
    """Keep interactions from this time on (ISO 8601 or epoch; UTC unless it says otherwise)."""

    until: Moment | None = None
    """Keep interactions before this time."""

    def conflicts(self) -> list[str]:
        problems = super().conflicts()
        if self.since and self.until and self.since >= self.until:
            problems.append("since must be before until")
        return problems
