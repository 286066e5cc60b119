"""The few lines that a job prints when it ends."""

from collections.abc import Mapping
from typing import Any

from socrec_spark.reports.text import printable
from socrec_spark.secrets import redact


def summary_of(report: Mapping[str, Any], *paragraphs: str) -> str:
    lines = [
        f"{table}: "
        + ", ".join(
            f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count
        )
        for table, counts in report["counts"].items()
        if any(counts.values())
    ]
    if plan := report["plan"]:
        lines.append(f"plan: {plan['name']}, on {plan['runs_on']} ({plan['why']})")
        if "pfnf" in plan:
            lines.append(f"plan for PFNF, which needs the friendships alone: {plan['pfnf']}")
    lines += report.get("model", {}).get("says", [])
    seconds = report["seconds"]
    phases = ", ".join(f"{phase} {spent:.1f}" for phase, spent in seconds.items() if spent >= 0.05)
    lines.append(f"seconds: {sum(seconds.values()):.1f} ({phases})")
    return str(redact("\n\n".join(["\n".join(map(printable, lines)), *filter(None, paragraphs)])))
