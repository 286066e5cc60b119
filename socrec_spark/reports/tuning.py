"""tune's page and printed summary, from its report."""

from typing import Any

from socrec_spark.reports.page import Block, Page, Section
from socrec_spark.reports.plots import Bars, HeatMap, Lines, Plot
from socrec_spark.reports.run import Report, inputs_of, run_section
from socrec_spark.reports.tables import Heading, ReportTable
from socrec_spark.settings.metrics import best_end

_PRINTED_TRIALS = 10
_MOST_CELLS_A_SIDE = 12
# Values that span this many times their smallest get a log axis.
_WIDE = 50

Trial = dict[str, Any]


def page(report: Report) -> Page:
    sections = [
        Section("Best", [*_findings(report), *_test_table(report)]),
        Section("Parameters", _plots(report)),
        Section("Trials", [_trial_table(report, None)]),
        run_section(report),
    ]
    return Page(f"Tuning {report['settings']['model']}", sections, inputs_of(report))


def paragraphs(report: Report) -> list[str]:
    tests = [table.to_text() for table in _test_table(report)]
    return [_trial_table(report, _PRINTED_TRIALS).to_text(), "\n".join(_findings(report)), *tests]


def _shown(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def _measured(report: Report) -> list[Trial]:
    return [trial for trial in report["tuning"]["trials"] if trial["value"] is not None]


def _are_numbers(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _findings(report: Report) -> list[str]:
    tuning, measured = report["tuning"], _measured(report)
    best, failed = tuning["best"], tuning["trials"][len(measured) :]
    chosen = ", ".join(f"{name} = {_shown(value)}" for name, value in best["parameters"].items())
    lines = [
        f"Best of {len(tuning['trials'])} trials: {chosen}, "
        f"with validation {tuning['metric']} {best['value']:.4f}."
    ]
    if len(measured) > 1 and len({round(trial["value"], 9) for trial in measured}) == 1:
        lines.append(
            f"Every trial scored the same: does {report['settings']['model']} use these parameters?"
        )
    else:
        for name, value in best["parameters"].items():
            tried = list({trial["parameters"][name] for trial in measured})
            if len(tried) > 2 and _are_numbers(tried) and value in (min(tried), max(tried)):
                end = "lowest" if value == min(tried) else "highest"
                lines.append(f"The best {name} is the {end} that was tried.")
    if failed:
        lines.append(
            f"{len(failed)} could not be measured, "
            f"such as trial {failed[0]['trial']}: {failed[0]['error']}"
        )
    return lines


def _test_table(report: Report) -> list[ReportTable]:
    if report["tuning"]["metrics_from"] != "test":
        return []
    (model, metrics), *_ = report["metrics"].items()
    return [ReportTable(["metric", model], list(metrics.items()), "The winner on --test")]


def _trial_table(report: Report, most: int | None) -> ReportTable:
    tuning = report["tuning"]
    trials, metric = tuning["trials"][:most], tuning["metric"]
    rows = [
        [trial["trial"], *map(_shown, trial["parameters"].values()), trial["value"]]
        for trial in trials
    ]
    caption = f"The best {len(trials)} trials" if len(trials) < len(tuning["trials"]) else ""
    return ReportTable(
        ["trial", *tuning["best"]["parameters"], Heading(metric, best_end(metric), ".5f")],
        rows,
        caption,
    )


def _plots(report: Report) -> list[Block]:
    metric, measured = report["tuning"]["metric"], _measured(report)
    varied = [name for name in measured[0]["parameters"] if len(_best_by(measured, name)) > 1]
    plots: list[Block] = [_profile(measured, name, metric) for name in varied]
    axes = [[value for (value,) in _best_by(measured, name)] for name in varied]
    is_surface = len(axes) == 2 and all(
        _are_numbers(axis) and len(axis) <= _MOST_CELLS_A_SIDE for axis in axes
    )
    if is_surface and report["settings"]["trials"] is None:
        plots.append(
            HeatMap(
                metric,
                _best_by(measured, *varied),
                best_end(metric),
                x_label=varied[0],
                y_label=varied[1],
            )
        )
    better = "Lower" if best_end(metric) == "low" else "Higher"
    return [
        f"Each value of a parameter is shown with the best trial that had it. {better} is better.",
        *plots,
    ]


def _best_by(measured: list[Trial], *names: str) -> dict[Any, float]:
    """Trials come best first, so the last one written is the best."""
    return {
        tuple(trial["parameters"][name] for name in names): trial["value"]
        for trial in reversed(measured)
    }


def _profile(measured: list[Trial], name: str, metric: str) -> Plot:
    points = {value: best for (value,), best in _best_by(measured, name).items()}
    if not _are_numbers(list(points)):
        return Bars(
            f"{metric} by {name}",
            {metric: {_shown(value): best for value, best in points.items()}},
            x_label=name,
            y_label=metric,
        )
    is_wide = 0 < min(points) * _WIDE <= max(points)
    return Lines(f"{metric} by {name}", {metric: points}, is_wide, x_label=name, y_label=metric)
