"""What every model takes. A family's own parameters are beside its class, in `models`."""

from typing import Any, Self

from pydantic import Field

from socrec_spark.settings.data import DataSettings
from socrec_spark.settings.engine import EngineSettings
from socrec_spark.settings.links import CapSettings


class CommonSettings(CapSettings, DataSettings, EngineSettings):
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds the first factors and every split."""


class Parameters(CommonSettings):
    """A model's name, and its family's parameters with that name's preset applied."""

    model: str = ""

    @property
    def needs_graphframes(self) -> bool:
        return False

    @property
    def links_per_user(self) -> int:
        """How many derived edges a plan must have room for, if there are relationships."""
        return 0

    def rank_for(self, pairs: int) -> int:
        """The number of factors that the model takes on this many interactions."""
        return 0

    def problems_with(self, relationships: list[str]) -> list[str]:
        """What is wrong, given the names of the relationships."""
        return []

    def changed(self, **changes: Any) -> Self:
        assert changes.keys() <= type(self).model_fields.keys()
        return self.model_copy(update=changes)

    def recorded(self) -> dict[str, Any]:
        """The engine's settings belong to a run, and may name a path with a secret in it."""
        return self.model_dump(mode="json", exclude=set(EngineSettings.model_fields))
