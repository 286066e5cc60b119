"""A metric over several folds or draws of a split."""

import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Spread:
    mean: float
    # The sample standard deviation, which a single run does not have.
    deviation: float | None
    runs: int


def over_repeats(
    runs: Iterable[Mapping[str, Mapping[str, float]]],
) -> dict[str, dict[str, Spread]]:
    """Mean and spread by model and metric, over the runs that have a value for it."""
    values: dict[str, dict[str, list[float]]] = {}
    for run in runs:
        for model, metrics in run.items():
            for metric, value in metrics.items():
                values.setdefault(model, {}).setdefault(metric, []).append(value)
    return {
        model: {metric: _spread(repeated) for metric, repeated in metrics.items()}
        for model, metrics in values.items()
    }


def _spread(values: list[float]) -> Spread:
    deviation = statistics.stdev(values) if len(values) > 1 else None
    return Spread(statistics.fmean(values), deviation, len(values))
