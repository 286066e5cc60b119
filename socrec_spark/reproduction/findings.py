"""What a reproduction finds on one data set, and how a paper's claim is judged."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from socrec_spark.evaluation.repeats import Spread
from socrec_spark.reports.page import Section
from socrec_spark.reports.plots import Plot
from socrec_spark.reports.tables import Noted, ReportTable


@dataclass(frozen=True)
class Verdict:
    held: bool
    evidence: str

    @property
    def word(self) -> str:
        return "HELD" if self.held else "NOT HELD"


@dataclass(frozen=True)
class Claim:
    text: str
    rule: str
    # By the settings under which it was tried.
    verdicts: Mapping[str, Verdict]


@dataclass(frozen=True)
class Findings:
    # A dataclass of all that was measured.
    results: Any
    claims: Sequence[Claim]
    headline: ReportTable
    sections: Sequence[Section]
    # By file name.
    plots: Mapping[str, Plot]


def all_lower(pairs: Iterable[tuple[float, float]]) -> Verdict:
    """Whether the first of every pair is below the second."""
    changes = [first / second - 1 if second else first for first, second in pairs]
    if not changes:
        return Verdict(False, "nothing to compare")
    lower = sum(change < 0 for change in changes)
    extremes = dict.fromkeys(f"{change:+.2%}" for change in (min(changes), max(changes)))
    evidence = f"lower in {lower} of {len(changes)}; {' to '.join(extremes)}"
    return Verdict(lower == len(changes), evidence)


def claims_table(claims: Sequence[Claim]) -> ReportTable:
    columns = list(dict.fromkeys(column for claim in claims for column in claim.verdicts))

    def cell(verdict: Verdict | None) -> str | None:
        return f"{verdict.word} ({verdict.evidence})" if verdict else None

    rows = [
        [claim.text, claim.rule, *(cell(claim.verdicts.get(column)) for column in columns)]
        for claim in claims
    ]
    return ReportTable(["Claim", "It holds if", *(column.capitalize() for column in columns)], rows)


def tally(claims: Sequence[Claim]) -> str:
    held: dict[str, list[bool]] = {}
    for claim in claims:
        for column, verdict in claim.verdicts.items():
            held.setdefault(column, []).append(verdict.held)
    counts = (f"{sum(each)} of {len(each)} ({column})" for column, each in held.items())
    return f"Claims that held: {', '.join(counts)}"


def with_spread(spread: Spread) -> Noted:
    return Noted(spread.mean, "" if spread.deviation is None else f"± {spread.deviation:.4f}")
