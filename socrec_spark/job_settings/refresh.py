"""What `refresh`, `rollback` and `fetch` take."""

from pydantic import Field

from socrec_spark.job_settings.jobs import Explaining, JobSettings, Listing, OneModel
from socrec_spark.settings.base import Settings


class StoreSettings(JobSettings):
    output: str = Field(min_length=1)
    """The folder of runs/ and CURRENT, on any Hadoop file system."""

    table: str | None = None
    """Also publish the current lists as this catalog table, [DATABASE.]TABLE."""


class GateSettings(Settings):
    gate: bool = True
    """Compare with the current run before publishing. This takes a second, validation fit."""

    max_fall: float = Field(0.2, ge=0, le=1)
    """Refuse a run whose rows, links or users served fall by more than this share."""

    min_overlap: float = Field(0.25, ge=0, le=1)
    """Refuse a run that shares less of its pairs or links with the current one; 0 never does."""

    max_ndcg_fall: float = Field(0.1, ge=0, le=1)
    """Refuse a run whose validation NDCG falls by more than this share, and more than chance."""

    force: bool = False
    """Publish what the gate would refuse, unless its scores are not finite."""


class RefreshJob(GateSettings, Explaining, Listing, OneModel, StoreSettings):
    run_id: str | None = None
    """Names the run, so that a retry does nothing twice. Unset, it is made from the time."""

    keep: int = Field(7, ge=1)
    """How many runs to keep."""

    cold_every: int = Field(30, ge=1)
    """Fit from scratch, and let auto search again, once in this many runs; 1 does so now."""

    def conflicts(self) -> list[str]:
        return super().conflicts() + self.problems_of(self.model)


class RollbackJob(StoreSettings):
    to: str | None = None
    """The run to make current. Unset, it is the newest whole run before the current one."""


class FetchJob(JobSettings):
    store: str = Field(min_length=1)
    """The --output of refresh, on any Hadoop file system."""

    output: str = Field(min_length=1)
    """The local folder to keep the copy in. OnlineModel.open takes this folder."""
