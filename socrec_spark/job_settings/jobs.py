"""What each job takes. Every field is an option, a TOML key and a `--set` key."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from socrec_spark.job_settings.models import ModelName, ModelOptions
from socrec_spark.secrets import public_address
from socrec_spark.settings.base import Settings
from socrec_spark.settings.data import DEFAULT_RELATIONSHIP
from socrec_spark.settings.engine import EngineSettings
from socrec_spark.settings.generate import GenerateSettings
from socrec_spark.settings.links import MOST_TOP, LinkSettings
from socrec_spark.settings.model import Parameters
from socrec_spark.settings.sources import CONTRACTS, InputSettings, reads

_NAMED_PATH = re.compile(r"([\w-]+)=(.+)", re.DOTALL)


def _named_paths(given: Any) -> Any:
    """From `[NAME=]PATH`s. One without a name is `social`; several take their files' names."""
    if isinstance(given, str):
        given = [given]
    if not isinstance(given, list | tuple):
        return given
    matches = [(_NAMED_PATH.fullmatch(str(entry)), str(entry)) for entry in given]
    is_alone = sum(match is None for match, _ in matches) == 1
    paths: dict[str, str] = {}
    for match, entry in matches:
        file = PurePosixPath(public_address(entry)).name
        stem = DEFAULT_RELATIONSHIP if is_alone else file.partition(".")[0]
        name, path = match.groups() if match else (stem, entry)
        if name in paths:
            raise ValueError(f"two relationships are named {name}; name each as NAME=PATH")
        paths[name] = path
    return paths


def comma_separated(given: Any) -> Any:
    entries = given if isinstance(given, list | tuple) else [given]
    return [
        part
        for entry in entries
        for part in (entry.split(",") if isinstance(entry, str) else [entry])
    ]


Top = Annotated[int, Field(ge=1, le=MOST_TOP)]


class SessionSettings(Settings):
    master: str | None = None
    """Spark's master. Unset, it is what spark-submit gave, or else all of this machine's cores."""

    spark: dict[str, str] = Field(default_factory=dict)
    """A Spark property, as KEY=VALUE."""

    log_format: Literal["text", "json"] = "text"
    """How progress and errors are written to stderr."""

    quiet: bool = False
    """Show no progress."""


class JobSettings(SessionSettings):
    output: str = Field(min_length=1)
    """The folder to write, on any Hadoop file system."""

    @property
    def input_paths(self) -> list[str]:
        """What the job reads, and so must never replace."""
        given = [getattr(self, name, None) for name in (*CONTRACTS, "model_path", "data")]
        named = [path for entry in given if isinstance(entry, dict) for path in entry.values()]
        return named + [entry for entry in given if isinstance(entry, str)]


class OutputSettings(JobSettings):
    overwrite: bool = False
    """Replace what an earlier job wrote there, once the new result is whole."""

    output_format: Literal["parquet", "csv", "json", "orc"] = "parquet"
    """The format of the tables written."""


@reads("social")
class SocialInput(InputSettings):
    social: Annotated[dict[str, str], BeforeValidator(_named_paths)] = Field(default_factory=dict)
    """A relationship, as [NAME=]PATH: user, friend[, weight]. Repeat it for several."""


@reads("interactions")
class Inputs(SocialInput):
    interactions: str | None = None
    """Ratings, counts or events: user, item[, value[, time]]."""


class Training(Inputs, ModelOptions):
    def problems_of(self, *models: str) -> list[str]:
        """What would stop these models from being trained."""
        problems = [] if self.interactions else ["--interactions is required"]
        return problems + self.model_problems(models, list(self.social))


class OneModel(Training):
    model: ModelName = "auto"
    """The model to train."""

    @property
    def parameters(self) -> Parameters:
        return self.for_model(self.model)

    @property
    def needs_graphframes(self) -> bool:
        return self.parameters.needs_graphframes


class TrainedOrSaved(OneModel):
    model_path: str | None = None
    """A saved model, in place of training. With --interactions or --social, those are folded in."""

    replace_history: bool = False
    """With --model-path, the --interactions are their users' whole histories, and not additions."""

    def conflicts(self) -> list[str]:
        problems = super().conflicts()
        if self.replace_history and not (self.model_path and self.interactions):
            problems.append("--replace-history needs --model-path and --interactions")
        if self.model_path is None:
            return problems + self.problems_of(self.model)
        if (self.since or self.until) and not self.interactions:
            problems.append("with --model-path, --since and --until cut only new --interactions")
        own = {"model", *ModelOptions.model_fields} - {
            *EngineSettings.model_fields,
            "since",
            "until",
        }
        for name in sorted(own & self.model_fields_set):
            problems.append(
                f"{name}: the model at --model-path has its own; train again to change it"
            )
        return problems


@reads("users", "allow_items", "deny_items", "exclude")
class Listing(InputSettings):
    top: Top = 20
    """The length of a list."""

    users: str | None = None
    """The users to make lists for. Unset, it is everybody in the inputs."""

    allow_items: str | None = None
    """List only these items."""

    deny_items: str | None = None
    """Never list these items."""

    exclude: str | None = None
    """Pairs of user and item that must not be listed."""

    include_seen: bool = False
    """Let a list hold items that the user already has."""

    fill: bool = True
    """Fill short lists, and unknown users' lists, with popular items."""


class GenerateJob(GenerateSettings, OutputSettings):
    pass


@reads("users")
class LinksJob(LinkSettings, SocialInput, OutputSettings):
    users: str | None = None
    """The users to find friends for. Unset, it is everybody."""

    def conflicts(self) -> list[str]:
        return super().conflicts() + ([] if self.social else ["--social is required"])


class TrainJob(OneModel, OutputSettings):
    model: ModelName = "eisr"
    """The model to train."""

    def conflicts(self) -> list[str]:
        return super().conflicts() + self.problems_of(self.model)


@reads("pairs")
class PredictJob(EngineSettings, InputSettings, OutputSettings):
    model_path: str
    """A saved model: the output of train, or its model folder."""

    pairs: str
    """The pairs of user and item to score."""


class Explaining(Settings):
    explain: bool = False
    """Also write explanations/: the user's own items, and friends, that gave the most."""

    explain_top: int = Field(3, ge=1, le=100)
    """How many items, and how many friends, to name for each recommendation."""

    reveal_friends: bool = False
    """Name friends in explanations. This reveals what they consumed."""

    def conflicts(self) -> list[str]:
        needless = self.reveal_friends and not self.explain
        return super().conflicts() + (["--reveal-friends needs --explain"] if needless else [])


class RecommendJob(Explaining, Listing, TrainedOrSaved, OutputSettings):
    pass


@reads("users", "items")
class SimilarJob(TrainedOrSaved, OutputSettings):
    of: Literal["items", "users"] = "items"
    """Whether to find each item's similar items, or each user's similar users."""

    top: Top = 20
    """The length of a list."""

    items: str | None = None
    """The items to make lists for. Unset, it is all of them, each against every other."""

    users: str | None = None
    """The same for --of users."""

    def conflicts(self) -> list[str]:
        other = "users" if self.of == "items" else "items"
        wrong = [f"--{other} needs --of {other}"] if getattr(self, other) else []
        return super().conflicts() + wrong


@reads("names")
class ShowJob(InputSettings, SessionSettings):
    folder: str
    """The output of recommend or refresh."""

    user: str
    """The user's id."""

    names: str | None = None
    """A table of item and name."""

    top: Top = 20
    """How much of the history and of the list to print."""

    interactions: str | None = None
    """The job's interactions, if they have moved or their URL held a login."""

    options: dict[str, str] = Field(default_factory=dict)
    """An option that the job read its interactions with, as KEY=VALUE. Reports hold no values."""

    model_path: str | None = None
    """The job's saved model, if it has moved or its URL held a login."""


class DemoJob(SessionSettings):
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds the generated data."""
