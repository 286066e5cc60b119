"""evaluate's page and printed summary, from its report."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

from socrec_spark.evaluation.summary import DEGREE_BANDS, EVERYONE, GROUPS
from socrec_spark.reports.page import Block, Page, Section
from socrec_spark.reports.plots import Bars
from socrec_spark.reports.run import Report, inputs_of, run_section
from socrec_spark.reports.tables import Heading, Noted, ReportTable, Value
from socrec_spark.settings.metrics import DIVERSITY_METRICS, METRICS, best_end

# One for each kind of question; where none was measured, the first metric stands in.
_LEADING = ("rmse", "ranking_score", "ndcg", "auc")
# The interval of a smaller group would dwarf the rest of a plot.
_FEWEST_PLOTTED = 10


def page(report: Report) -> Page:
    settings = report["settings"]
    degree = "visible friends" if settings["measure"] else "items in training"
    lower = [metric for metric in _measured(report) if best_end(metric) == "low"]
    direction = (
        f"Lower is better for {', '.join(lower)}; otherwise higher."
        if lower
        else "Higher is better."
    )
    sections = [
        Section("Results", [f"{_scope(report)} {direction}", _results(report)]),
        *_against_baseline(report),
        *_by_degree(report, degree),
        *_splits(report),
        run_section(report, *_remarks(report)),
    ]
    return Page(
        "Link prediction" if settings["measure"] else "Evaluation", sections, inputs_of(report)
    )


def paragraphs(report: Report) -> list[str]:
    tables = [_results(report)]
    if "differences" in report:
        tables.append(_differences(report))
    return ["\n".join([*_remarks(report), _scope(report)]), *(table.to_text() for table in tables)]


def _measured(report: Report) -> list[str]:
    found = {metric for metrics in report["metrics"].values() for metric in metrics}
    return [metric for metric in ("auc", *METRICS) if metric in found]


def _leading(report: Report) -> list[str]:
    measured = [metric for metric in _measured(report) if metric not in DIVERSITY_METRICS]
    return [metric for metric in measured if metric in _LEADING] or measured[:1]


def _subject(report: Report) -> str:
    return "measure" if report["settings"]["measure"] else "model"


def _scope(report: Report) -> str:
    labels, top = list(report["splits"]), report["settings"]["top"]
    if len(labels) == 1:
        return f"Held out: {labels[0]}. Lists of {top}."
    return f"Mean ± standard deviation over {len(labels)} splits. Lists of {top}."


def _remarks(report: Report) -> list[str]:
    *earlier, last = report["splits"].values()
    said = [line for facts in last["models"].values() for line in facts["says"]]
    return ["Counts and fits are those of the last split.", *said] if earlier else said


def _results(report: Report) -> ReportTable:
    def cell(model: str, metric: str) -> Value:
        value: float | None = report["metrics"][model].get(metric)
        if value is None or (deviation := report["spread"][model][metric]["deviation"]) is None:
            return value
        return Noted(value, f"±{deviation:.4f}")

    # Metrics run down, since there are usually more of them than of models.
    metrics, models = _measured(report), list(report["metrics"])
    rows = [[metric, *(cell(model, metric) for model in models)] for metric in metrics]
    return ReportTable(
        ["metric", *models], rows, best_in_rows=[best_end(metric) for metric in metrics]
    )


def _interval(difference: dict[str, float] | None) -> Value:
    if difference is None:
        return None
    return Noted(difference["value"], f"[{difference['low']:+.4f}, {difference['high']:+.4f}]")


def _verdict(metric: str, difference: dict[str, float]) -> str:
    if difference["low"] <= 0 <= difference["high"]:
        return "not clear"
    return "better" if (difference["value"] > 0) == (best_end(metric) == "high") else "worse"


def _differences(report: Report) -> ReportTable:
    section = report["differences"]
    rows = [
        [metric, model, _interval(overall), _verdict(metric, overall)]
        for metric in _leading(report)
        for model, own in section["models"].items()
        if (overall := own.get(metric, {}).get(EVERYONE))
    ]
    caption = f"Less {section['baseline']}, with the paired {section['confidence']:.0%} interval"
    return ReportTable(
        ["metric", _subject(report), Heading("difference", style="+.4f"), "verdict"], rows, caption
    )


def _against_baseline(report: Report) -> list[Section]:
    if "differences" not in report:
        return []
    remark = "The intervals cover the choice of test users, not of training rows or the seed."
    return [
        Section(
            f"Against {report['differences']['baseline']}",
            [remark, _differences(report)],
        )
    ]


def _by_degree(report: Report, degree: str) -> list[Section]:
    blocks: list[Block] = []
    for metric in _leading(report):
        groups = {model: own[metric] for model, own in report["groups"].items() if metric in own}
        blocks += [_group_table(metric, groups), *_band_plots(report, metric, groups, degree)]
    remark = f"Plots leave out bands of fewer than {_FEWEST_PLOTTED} users."
    return [Section(f"By {degree}", [remark, *blocks])] if blocks else []


def _group_table(metric: str, models: dict[str, Any]) -> ReportTable:
    first = next(iter(models.values()))
    groups = [group for group in GROUPS if group in first]
    rows = [
        [group, first[group]["users"], *(own[group]["value"] for own in models.values())]
        for group in groups
    ]
    headings: list[Heading | str] = ["group", Heading("users", contends=False), *models]
    return ReportTable(headings, rows, metric, best_in_rows=[best_end(metric)] * len(rows))


def _band_plots(report: Report, metric: str, groups: dict[str, Any], degree: str) -> list[Bars]:
    sizes = {band: group["users"] for band, group in next(iter(groups.values())).items()}
    bands = [band for band in DEGREE_BANDS if sizes.get(band, 0) >= _FEWEST_PLOTTED]

    def series(
        models: dict[str, Any], height: Callable[[Any], float]
    ) -> dict[str, dict[str, float]]:
        return {
            model: {band: height(own[band]) for band in bands if band in own}
            for model, own in models.items()
        }

    plots = [Bars(metric, series(groups, itemgetter("value")), x_label=degree)]
    paired = report.get("differences", {}).get("models", {})
    # The baseline keeps its place, so that each model has one colour in both plots.
    gains = {model: paired.get(model, {}).get(metric, {}) for model in groups}
    if any(gains.values()):
        title = f"{metric} less that of {report['differences']['baseline']}"
        margins = series(gains, lambda gain: gain["high"] - gain["value"])
        plots.append(Bars(title, series(gains, itemgetter("value")), margins, x_label=degree))
    return plots if bands else []


def _splits(report: Report) -> list[Section]:
    if len(report["splits"]) == 1:
        return []
    models, tables = list(report["metrics"]), []
    for metric in _leading(report) or _measured(report):
        rows = [
            [label, *(split["metrics"][model].get(metric) for model in models)]
            for label, split in report["splits"].items()
        ]
        tables.append(
            ReportTable(
                ["split", *models], rows, metric, best_in_rows=[best_end(metric)] * len(rows)
            )
        )
    return [Section("Splits", tables)]
