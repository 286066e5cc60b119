"""What the splits measured, brought together as the sections of a report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

from socrec_spark.evaluation.repeats import over_repeats
from socrec_spark.evaluation.summary import CONFIDENCE, GROUPS, Estimate, Summary, values_of


def sections_of(summaries: Sequence[Summary], baseline: str | None) -> dict[str, dict[str, Any]]:
    """`metrics`, `spread`, `groups` and `differences`, each by model and metric."""
    spreads = over_repeats(map(values_of, summaries))
    sections: dict[str, dict[str, Any]] = {"metrics": {}, "spread": {}, "groups": {}}
    differences: dict[str, Any] = {}

    def at(section: dict[str, Any], model: str, metric: str) -> Any:
        return section.setdefault(model, {}).setdefault(metric, {})

    for model, metrics in spreads.items():
        sections["metrics"][model] = {metric: spread.mean for metric, spread in metrics.items()}
        for metric, spread in metrics.items():
            at(sections["spread"], model, metric).update(
                deviation=spread.deviation, splits=spread.runs
            )
            for group, estimates in _by_group(summaries, model, metric):
                at(sections["groups"], model, metric)[group] = {
                    "value": fmean(estimate.value for estimate in estimates),
                    "users": round(fmean(estimate.users for estimate in estimates)),
                }
                # Splits share their users, so averaging them must not narrow the interval.
                if paired := [asdict(one.difference) for one in estimates if one.difference]:
                    at(differences, model, metric)[group] = _means(paired)
    if differences:
        sections["differences"] = {
            "baseline": baseline,
            "confidence": CONFIDENCE,
            "models": differences,
        }
    return sections


def _by_group(
    summaries: Sequence[Summary], model: str, metric: str
) -> Iterator[tuple[str, list[Estimate]]]:
    splits = [summary[model].get(metric, {}) for summary in summaries]
    for group in GROUPS:
        if estimates := [groups[group] for groups in splits if group in groups]:
            yield group, estimates


def _means(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {key: fmean(row[key] for row in rows) for key in rows[0]}
