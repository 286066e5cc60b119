"""The parameters that a search varies, and the trials that they give."""

import math
import random
from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from socrec_spark.job_settings.jobs import comma_separated
from socrec_spark.job_settings.models import ModelOptions
from socrec_spark.settings.base import Settings
from socrec_spark.settings.data import DataSettings
from socrec_spark.settings.engine import EngineSettings
from socrec_spark.settings.model import Parameters

MOST_TRIALS = 10_000
# The others decide what the rows mean or which are held out, or change no result.
TUNABLE = set(ModelOptions.model_fields) - {
    *DataSettings.model_fields,
    *EngineSettings.model_fields,
    "seed",
    "shares",
}
_WHOLE = {
    name for name in TUNABLE if ModelOptions.model_fields[name].annotation in (int, int | None)
}
_SHARE = "shares."


class Range(NamedTuple):
    low: float
    high: float
    is_log: bool

    def at(self, share: float, whole: bool) -> float:
        """The value that lies `share` of the way up."""
        if self.is_log:
            value = self.low * math.pow(self.high / self.low, share)
        else:
            value = self.low + (self.high - self.low) * share
        value = min(max(float(f"{value:.4g}"), self.low), self.high)
        return round(value) if whole else value


def axis_of(given: Any) -> Range | list[Any]:
    """From a list, `A,B,C`, `LOW..HIGH` or `log:LOW..HIGH`."""
    if not isinstance(given, str) or ".." not in given:
        values = [
            value.strip() if isinstance(value, str) else value for value in comma_separated(given)
        ]
        if not values:
            raise ValueError("give at least one value")
        return [None if value == "none" else value for value in values]
    try:
        low, high = map(float, given.removeprefix("log:").split(".."))
    except ValueError:
        raise ValueError("write a range as LOW..HIGH or log:LOW..HIGH") from None
    span = Range(low, high, given.startswith("log:"))
    if not (0 if span.is_log else -math.inf) < low < high < math.inf:
        raise ValueError("a range must rise, and a log range start above 0")
    return span


def _dotted(given: Any) -> Any:
    """TOML reads `shares.taste` as a table within the table."""
    if not isinstance(given, dict) or not isinstance(given.get("shares"), dict):
        return given
    shares = {_SHARE + name: values for name, values in given["shares"].items()}
    return {name: values for name, values in given.items() if name != "shares"} | shares


def with_point(given: Mapping[str, Any], point: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters, with one trial's values laid over them."""
    merged = dict(given)
    for name, value in point.items():
        if name.startswith(_SHARE):
            merged["shares"] = (merged.get("shares") or {}) | {name.removeprefix(_SHARE): value}
        else:
            merged[name] = value
    return merged


def value_in(parameters: Parameters, name: str) -> Any:
    if name.startswith(_SHARE):
        return parameters.recorded()["shares"][name.removeprefix(_SHARE)]
    return getattr(parameters, name)


class GridSettings(Settings):
    grid: Annotated[dict[str, Any], BeforeValidator(_dotted)] = Field(default_factory=dict)
    """What to vary, as NAME=A,B,C or, with --trials, NAME=LOW..HIGH or NAME=log:LOW..HIGH."""

    trials: int | None = Field(None, ge=1, le=MOST_TRIALS)
    """Draw this many trials at random. Unset, every combination is tried."""

    def points(self, seed: int) -> list[dict[str, Any]]:
        """Each trial's values by name. Draws may repeat."""
        axes = {name: axis_of(given) for name, given in self.grid.items()}
        if self.trials is None:
            return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
        # A stream for each name, so that another axis or more trials leave these draws alone.
        chances = {name: random.Random(f"{seed}/{name}") for name in axes}

        def draw(name: str) -> Any:
            axis, share = axes[name], chances[name].random()
            return (
                axis.at(share, name in _WHOLE)
                if isinstance(axis, Range)
                else axis[int(share * len(axis))]
            )

        return [{name: draw(name) for name in axes} for _ in range(self.trials)]

    def grid_problems(self) -> list[str]:
        problems = [] if self.grid else ["--grid is required, such as --grid p=0.5,0.7,0.9"]
        combinations = 1
        for name, given in self.grid.items():
            if name not in TUNABLE and not name.startswith(_SHARE):
                problems.append(
                    f"--grid {name}: choose from {', '.join(sorted(TUNABLE))} and shares.NAME"
                )
            try:
                axis = axis_of(given)
            except ValueError as error:
                problems.append(f"--grid {name}={given}: {error}")
                continue
            if not isinstance(axis, Range):
                combinations *= len(axis)
            elif self.trials is None:
                problems.append(f"--grid {name}={given}: a range needs --trials")
        if self.trials is None and combinations > MOST_TRIALS:
            problems.append(f"the grid has {combinations:,} combinations: draw some with --trials")
        return problems
