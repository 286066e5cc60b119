"""What `reproduce` takes, and where each data set's files are."""

from typing import Literal, NamedTuple

from pydantic import Field

from socrec_spark.job_settings.jobs import OutputSettings


class DataSet(NamedTuple):
    title: str
    paper: str
    interactions: str
    social: str
    values: Literal["rating", "count"] = "rating"


DATA_SETS = {
    "lastfm": DataSet("Last.fm", "eisr", "user_artists.dat", "user_friends.dat", "count"),
    "douban": DataSet("Douban", "eisr", "ratings.txt", "trusts.txt"),
    "epinions": DataSet("Epinions", "smd", "ratings_data.txt", "trust_data.txt"),
    "filmtrust": DataSet("FilmTrust", "smd", "ratings.txt", "trust.txt"),
}


class ReproduceJob(OutputSettings):
    paper: Literal["eisr", "smd"]
    """The paper whose experiments to run."""

    data: str = Field(min_length=1)
    """The folder that holds lastfm/ and douban/ (for eisr), or epinions/ and filmtrust/ (smd)."""

    dataset: Literal["lastfm", "douban", "epinions", "filmtrust"] | None = None
    """Run on this data set only."""

    quick: bool = False
    """One split and coarse grids: a check that everything runs, and not the reproduction."""

    seed: int = Field(0, ge=0, lt=2**30)
    """Seeds the splits, the samples of users and the first factors."""

    local_threads: bool = True
    """Under a local master, run the fits on the driver's threads and not as tasks."""

    @property
    def datasets(self) -> list[str]:
        return [self.dataset] if self.dataset else self._of_paper()

    @property
    def input_paths(self) -> list[str]:
        return [path for name in self.datasets for path in self.files_of(name)]

    def files_of(self, name: str) -> tuple[str, str]:
        """The paths of a data set's interactions and of its friendships."""
        folder, files = f"{self.data.rstrip('/')}/{name}", DATA_SETS[name]
        return f"{folder}/{files.interactions}", f"{folder}/{files.social}"

    def conflicts(self) -> list[str]:
        problems = super().conflicts()
        if self.dataset and self.dataset not in self._of_paper():
            used = " and ".join(self._of_paper())
            problems.append(f"--dataset {self.dataset}: the {self.paper} paper uses {used}")
        return problems

    def _of_paper(self) -> list[str]:
        return [name for name, files in DATA_SETS.items() if files.paper == self.paper]
