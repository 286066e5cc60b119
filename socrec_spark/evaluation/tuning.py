"""Trials of one model's parameters, many to a Spark query."""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

from socrec_spark.errors import InputError, LimitError, NotFiniteError
from socrec_spark.evaluation.holdout import Holdout
from socrec_spark.evaluation.summary import values_of
from socrec_spark.models.fitted import Fitted, fit
from socrec_spark.models.registry import MODELS
from socrec_spark.settings.metrics import best_end
from socrec_spark.settings.model import Parameters

# A trial's value, or why it has none.
Outcome = float | str

_WALKS_AT_ONCE = 16
# These hold their factors until they are measured, and are slow to redo after a stop.
_FACTOR_MODELS_AT_ONCE = 4


def batches(trials: Sequence[Parameters]) -> list[range]:
    size = _FACTOR_MODELS_AT_ONCE if MODELS[trials[0].model].has_factors else _WALKS_AT_ONCE
    return [range(len(trials))[start : start + size] for start in range(0, len(trials), size)]


def try_out(
    holdout: Holdout,
    trials: Sequence[Parameters],
    metric: str,
    top: int,
    on_fit: Callable[[int], None],
) -> list[Outcome]:
    """A trial that cannot be fitted or measured does not end the search."""
    fitted: dict[str, Fitted] = {}
    outcomes: dict[str, Outcome] = {}
    for number, settings in enumerate(trials):
        try:
            fitted[str(number)] = fit(holdout.network, settings)
        except (InputError, LimitError, NotFiniteError) as error:
            outcomes[str(number)] = str(error)
        on_fit(number + 1)
    outcomes |= _measured(holdout, fitted, metric, top) if fitted else {}
    return [outcomes[str(number)] for number in range(len(trials))]


def _measured(
    holdout: Holdout, fitted: Mapping[str, Fitted], metric: str, top: int
) -> dict[str, Outcome]:
    try:
        values = values_of(holdout.score(fitted, [metric], top))
    except LimitError as error:
        if len(fitted) == 1:
            return dict.fromkeys(fitted, str(error))
        return {
            name: _measured(holdout, {name: fitted[name]}, metric, top)[name] for name in fitted
        }
    undefined = f"{metric} is not defined on the validation rows"
    found = {name: values[name].get(metric, math.nan) for name in fitted}
    return {name: value if math.isfinite(value) else undefined for name, value in found.items()}


def ranked(
    points: Sequence[dict[str, Any]], splits: Sequence[Sequence[Outcome]], metric: str
) -> list[dict[str, Any]]:
    """The trials by their mean over the splits, best first; of equals, the earlier."""
    measured: list[dict[str, Any]] = []
    failed = []
    for number, (point, *outcomes) in enumerate(zip(points, *splits, strict=True), 1):
        trial: dict[str, Any] = {"trial": number, "parameters": point}
        if reasons := [outcome for outcome in outcomes if isinstance(outcome, str)]:
            failed.append(trial | {"value": None, "error": reasons[0]})
        else:
            measured.append(trial | {"value": fmean(outcomes), "by_split": outcomes})
    if not measured:
        raise InputError(f"no trial could be measured: {failed[0]['error']}")
    sign = 1 if best_end(metric) == "low" else -1
    # Rounded, so that the last bits of a sum cannot make two plans choose differently.
    return sorted(measured, key=lambda trial: sign * round(trial["value"], 9)) + failed
