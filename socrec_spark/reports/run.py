"""The section that ends every job's page: what was read, dropped and run."""

from collections.abc import Mapping
from typing import Any

from socrec_spark.reports.page import Section
from socrec_spark.reports.summary import rules_of, shown_counts
from socrec_spark.reports.tables import ReportTable
from socrec_spark.secrets import redact

Report = Mapping[str, Any]


def inputs_of(report: Report) -> str:
    settings = redact(report["settings"])
    paths = [settings.get("interactions"), *settings["social"].values(), settings.get("test")]
    return ", ".join(filter(None, paths))


def run_section(report: Report, *remarks: str) -> Section:
    rows = [
        [table, name.replace("_", " "), count]
        for table, counts in report["counts"].items()
        for name, count in shown_counts(counts).items()
    ]
    plan = report["plan"]
    closing = (
        f"Plan: {plan['name']}, on {plan['runs_on']}. report.json has every setting and figure."
    )
    return Section(
        "Data",
        [*remarks, *rules_of(report), ReportTable(["table", "what", "count"], rows), closing],
    )
