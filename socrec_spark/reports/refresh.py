"""A refresh's page and closing lines: this run, and the trend over the kept ones."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from socrec_spark.reports.page import Block, Page, Section
from socrec_spark.reports.plots import Lines
from socrec_spark.reports.run import Report, inputs_of, run_section
from socrec_spark.reports.tables import Heading, ReportTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Facts = Mapping[str, Any]

_NDCG = "validation NDCG@20"
_IN_TABLE = ("interactions", "users served", "list rows")


class _Trend(Lines):
    def draw(self, axes: "Axes") -> None:
        super().draw(axes)
        axes.locator_params(axis="x", integer=True)
        # From zero, or else the least wobble would look like a collapse.
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])


def lines_of(facts: Facts) -> list[str]:
    """How the run began, and what the gate made of it."""
    why_cold, quality = facts["why_cold"], facts["quality"]
    lines = [f"cold start: {why_cold}" if why_cold else f"warm start from run {facts['parent']}"]
    lines += [
        f"gate: {share:.1%} of the {what} match the current run's"
        for what, share in facts["overlaps"].items()
    ]
    if quality:
        lines.append(f"gate: NDCG@20 {quality['ndcg']:.4f} over {quality['users']:,} users")
    return lines + [f"forced past the gate: {objection}" for objection in facts["forced"]]


def refresh_page(report: Report, runs: Mapping[str, Facts]) -> Page:
    """`runs` are oldest first, and end with the one that `report` describes."""
    run_id = list(runs)[-1]
    this_run = [*lines_of(runs[run_id]), *report["model"]["says"]]
    sections = [Section("This run", this_run), Section("Trend", _trend(runs)), run_section(report)]
    return Page(f"Refresh {run_id}", sections, inputs_of(report))


def _trend(runs: Mapping[str, Facts]) -> list[Block]:
    numbered = dict(enumerate(runs.values(), 1))
    ndcgs = {number: run["quality"]["ndcg"] for number, run in numbered.items() if run["quality"]}
    rows = [
        [
            *(number, run_id, run["model"], "cold" if run["why_cold"] else "warm"),
            *(run["sizes"][name] for name in _IN_TABLE),
            *(ndcgs.get(number), run["seconds"], "yes" if run["forced"] else "no"),
        ]
        for number, (run_id, run) in enumerate(runs.items(), 1)
    ]
    headings = ["No.", "Run", "Model", "Start", *(name.capitalize() for name in _IN_TABLE)]
    table = ReportTable(
        [*headings, "NDCG@20", Heading("Seconds", style=",.1f"), "Forced"], rows[::-1]
    )
    note = "NDCG is that of a twin of the model, on a tenth of the pairs that the twin never sees."
    if len(runs) < 2:
        return [table, note]
    shares = {
        name: {
            number: 100 * run["sizes"][name] / size
            for number, run in numbered.items()
            if name in run["sizes"]
        }
        for name, size in numbered[len(runs)]["sizes"].items()
        if size
    }
    plots = [_Trend("Sizes", shares, x_label="run no.", y_label="% of this run's")]
    if ndcgs:
        plots.insert(0, _Trend("Quality", {_NDCG: ndcgs}, x_label="run no."))
    return [*plots, table, note]
