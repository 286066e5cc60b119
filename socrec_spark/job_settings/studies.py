"""What the jobs that measure and compare take."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, cast

from pydantic import BeforeValidator, Field

from socrec_spark.errors import SettingsError
from socrec_spark.job_settings.grid import GridSettings, value_in, with_point
from socrec_spark.job_settings.jobs import Inputs, OutputSettings, Top, Training, comma_separated
from socrec_spark.job_settings.models import FAMILY_FIELDS, ModelName, not_taken
from socrec_spark.models.registry import MODELS, parameters_of
from socrec_spark.settings.data import DataSettings
from socrec_spark.settings.links import LinkRule, LinkSettings, Measure, WalkSettings
from socrec_spark.settings.metrics import ERROR_METRICS, LINK_METRICS, METRICS, Metric
from socrec_spark.settings.model import Parameters
from socrec_spark.settings.sources import reads
from socrec_spark.settings.splits import SplitSettings

if TYPE_CHECKING:
    Baseline = str
else:
    Baseline = Literal[ModelName, Measure]

_Commas = BeforeValidator(comma_separated)


def _only_auto() -> list[ModelName]:
    return ["auto"]


@reads("test", "users", "exclude")
class HeldOut(Training, SplitSettings):
    test: str | None = None
    """The test rows, laid out like the interactions."""

    users: str | None = None
    """Score only these users. Unset, it is everybody with a held-out row."""

    exclude: str | None = None
    """Pairs that no list may hold, such as the validation part of a three-way split."""

    top: Top = 20
    """The length of the lists that are measured."""


class EvaluateJob(HeldOut, OutputSettings):
    model: Annotated[list[ModelName], _Commas] = Field(default_factory=_only_auto, min_length=1)
    """The models to compare, repeated or with commas. Unset, it is auto."""

    measure: Annotated[list[Measure], _Commas] = Field(default_factory=list)
    """In place of models: hide friendships, and compare these measures at finding them."""

    baseline: Baseline | None = None
    """What the others are compared with. Unset, it is the first."""

    metrics: Annotated[list[Literal[Metric, "auc"]], _Commas] = Field(default_factory=list)
    """Work out only these, repeated or with commas."""

    @property
    def compared(self) -> list[str]:
        """The models or the measures, the baseline first."""
        names: list[str] = [*(self.measure or self.model)]
        return list(dict.fromkeys([self.baseline or names[0], *names]))

    @property
    def models(self) -> dict[str, Parameters]:
        names = self.compared
        return {name: self.for_model(name, among_others=len(names) > 1) for name in names}

    @property
    def link_rules(self) -> dict[str, LinkRule]:
        walk = WalkSettings(
            **{key: value for key, value in self.given_of(WalkSettings).items() if value}
        )
        rule = walk.rule_for("rai", self.top, None)
        return {name: rule._replace(measure=cast(Measure, name)) for name in self.compared}

    @property
    def chosen_metrics(self) -> list[str]:
        return [name for name in self._known_metrics if not self.metrics or name in self.metrics]

    @property
    def needs_graphframes(self) -> bool:
        return not self.measure and any(model.needs_graphframes for model in self.models.values())

    @property
    def _known_metrics(self) -> tuple[str, ...]:
        return LINK_METRICS if self.measure else METRICS

    def conflicts(self) -> list[str]:
        problems = super().conflicts() + [
            f"--metrics {name}: the metrics here are {', '.join(self._known_metrics)}"
            for name in self.metrics
            if name not in self._known_metrics
        ]
        if self.baseline and (self.baseline in MODELS) == bool(self.measure):
            kind = "measure" if self.measure else "model"
            return [*problems, f"--baseline {self.baseline}: the baseline must be a {kind} too"]
        return problems + (self._link_problems() if self.measure else self._model_problems())

    def _link_problems(self) -> list[str]:
        others = {
            "interactions",
            "model",
            "test",
            "split",
            "since",
            "until",
        } & self.model_fields_set
        problems = [
            f"--{name} does not go with --measure, which hides friendships"
            for name in sorted(others)
        ]
        problems += [
            f"{name} is a parameter of models, and does not go with --measure"
            for name in sorted(
                self.model_fields_set & {*FAMILY_FIELDS} - {*WalkSettings.model_fields}
            )
        ]
        return problems + ([] if self.social else ["--measure needs --social"])

    def _model_problems(self) -> list[str]:
        names = self.compared
        problems = self.problems_of(*names)
        if not self.interactions and self.social:
            problems.append("to evaluate link prediction on --social alone, give --measure")
        if self.test:
            problems += [
                f"--{name.replace('_', '-')} does not go with --test, which is a split already"
                for name in self.given_of(SplitSettings)
            ]
        return problems + _unmeasurable(self.metrics, names)


class Candidate(NamedTuple):
    """A trial's own values, and the model that they give."""

    point: dict[str, Any]
    settings: Parameters


class TuneJob(GridSettings, HeldOut, OutputSettings):
    model: ModelName = "auto"
    """The model to tune."""

    metric: Metric | None = None
    """What the best trial is best at. Unset, it is rmse for a rating model, or else ndcg."""

    max_users: int = Field(5000, ge=1)
    """Judge the trials on at most this many of the validation users, drawn by the seed."""

    @property
    def goal(self) -> str:
        return self.metric or ("rmse" if MODELS[self.model].predicts_ratings else "ndcg")

    def candidates(self) -> list[Candidate]:
        found = map(self._candidate, self.points(self.seed))
        return list({repr(candidate.point): candidate for candidate in found}.values())

    @property
    def needs_graphframes(self) -> bool:
        return any(candidate.settings.needs_graphframes for candidate in self.candidates())

    def conflicts(self) -> list[str]:
        problems = super().conflicts() + _unmeasurable([self.goal], [self.model])
        varied = [name.partition(".")[0] for name in self.grid]
        foreign = [line for name in varied for line in not_taken(name, [self.model])]
        if grid_problems := self.grid_problems() + foreign:
            return problems + grid_problems + self.problems_of(self.model)
        problems += [] if self.interactions else ["--interactions is required"]
        problems += self.foreign_parameters([self.model])
        for point in self.points(self.seed):
            try:
                problems += self._candidate(point).settings.problems_with(list(self.social))
            except SettingsError as error:
                problems += str(error).splitlines()
        return problems

    def _candidate(self, point: dict[str, Any]) -> Candidate:
        settings = parameters_of(
            self.model, with_point(self.given_of(MODELS[self.model].parameter_set), point)
        )
        return Candidate({name: value_in(settings, name) for name in point}, settings)


class ProfileJob(LinkSettings, DataSettings, Inputs, OutputSettings):
    jars: str | None = None
    """The GraphFrames jars, with commas, for a machine that cannot reach a Maven repository."""

    @property
    def needs_graphframes(self) -> bool:
        return True

    def conflicts(self) -> list[str]:
        return super().conflicts() + ([] if self.social else ["--social is required"])


def _unmeasurable(metrics: Sequence[str], models: Sequence[str]) -> list[str]:
    if any(MODELS[model].predicts_ratings for model in models):
        return []
    raters = ", ".join(name for name, family in MODELS.items() if family.predicts_ratings)
    return [f"{name} needs a rating model: {raters}" for name in metrics if name in ERROR_METRICS]
