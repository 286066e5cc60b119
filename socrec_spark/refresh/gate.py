"""The quality gate: a run against the one that is being served."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.errors import GateError, NotFiniteError
from socrec_spark.graph.network import Network
from socrec_spark.graph.social import both_ways
from socrec_spark.job_settings.refresh import GateSettings
from socrec_spark.recorder import log
from socrec_spark.refresh.continuity import Overlap
from socrec_spark.refresh.validation import Quality

INTERACTIONS, LIST_ROWS, USERS_SERVED = "interactions", "list rows", "users served"

# In standard errors of the difference.
_CHANCE = 2.0
# Raised when new data rules change which lists and which NDCG the same rows give.
_RULES_VERSION = 2


def input_sizes(network: Network) -> dict[str, int]:
    return {INTERACTIONS: network.interactions.summary.size} | {
        # Whichever way it is read, so that a relationship's size depends on its rows alone.
        f"edges in {name}": both_ways(edges).summary.size
        for name, edges in network.social.relationships.items()
    }


def list_sizes(lists: DataFrame) -> dict[str, int]:
    """Raises if a score is not finite."""
    is_first = F.col("rank") == 1
    # To Spark, NaN is larger than infinity.
    is_finite = F.coalesce(F.abs("score") < math.inf, F.lit(False))
    rows, users, personal, broken = lists.agg(
        F.count("*"),
        F.count_if(is_first),
        F.count_if(is_first & (F.col("source") != "popular")),
        F.count_if(~is_finite),
    ).collect()[0]
    if broken:
        raise NotFiniteError(f"{broken:,} of {rows:,} scores are not finite")
    return {LIST_ROWS: rows, USERS_SERVED: users, "users with a personal list": personal}


class Gate:
    """Each check raises `GateError`, or notes what it measured in `facts`.

    `baseline` is the current run's facts, and is empty before the first run.
    """

    def __init__(
        self, settings: GateSettings, baseline: Mapping[str, Any], facts: dict[str, Any]
    ) -> None:
        self._settings, self._baseline, self._facts = settings, baseline, facts
        self._is_comparable = baseline.get("rules", 1) == _RULES_VERSION
        facts |= {
            "rules": _RULES_VERSION,
            "sizes": {},
            "overlaps": {},
            "quality": None,
            "forced": [],
        }
        if baseline and not self._is_comparable:
            log.info(
                "the current run had other data rules, so only the inputs are compared with it"
            )

    def check_inputs(self, sizes: Mapping[str, int]) -> None:
        self._judge(self._falls(sizes, {}))

    def check_overlaps(self, overlaps: Iterable[Overlap]) -> None:
        objections = []
        for overlap in overlaps:
            self._facts["overlaps"][overlap.what] = round(overlap.share, 4)
            least, option = self._settings.min_overlap, "--min-overlap"
            if overlap.is_dated:
                least, option = 1 - self._settings.max_fall, "--max-fall"
            if self._settings.min_overlap and overlap.beyond_chance < least:
                objections.append(
                    f"{overlap.share:.1%} of the {overlap.what} match the current run's, or "
                    f"{overlap.beyond_chance:.0%} beyond chance, and the least allowed is "
                    f"{least:.0%} ({option}): have ids been renumbered or respelled?"
                )
        self._judge(objections)

    def check_lists(self, sizes: Mapping[str, int], top: int) -> None:
        self._facts["top"] = top
        # Lists that were asked to be shorter have not fallen.
        shortened = min(top / self._baseline.get("top", top), 1)
        falls = self._falls(sizes, {LIST_ROWS: shortened})
        falls = falls if self._is_comparable else []
        self._judge(falls if sizes[LIST_ROWS] else ["no user has a list"])

    def check_quality(self, now: Quality | None) -> None:
        if now is None:
            log.warning("there are too few interactions to hold any out: NDCG was not checked")
            return
        self._facts["quality"] = {"ndcg": now.ndcg, "users": now.users}
        if not self._is_comparable or not self._baseline.get("quality"):
            return
        before = Quality(**self._baseline["quality"])
        chance = _CHANCE * math.hypot(before.error, now.error)
        least = before.ndcg - max(self._settings.max_ndcg_fall * before.ndcg, chance)
        if now.ndcg < least:
            fall = f"validation NDCG@20 fell from {before.ndcg:.4f} to {now.ndcg:.4f}"
            self._judge([f"{fall}; the least allowed is {least:.4f} (--max-ndcg-fall)"])

    def _falls(self, sizes: Mapping[str, int], expected: Mapping[str, float]) -> list[str]:
        self._facts["sizes"] |= sizes
        falls = []
        for name, size in sizes.items():
            before = self._baseline.get("sizes", {}).get(name, 0)
            least = math.ceil(
                round(before * expected.get(name, 1) * (1 - self._settings.max_fall), 6)
            )
            if size < least:
                falls.append(
                    f"{name} fell from {before:,} to {size:,}; "
                    f"the least allowed is {least:,} (--max-fall)"
                )
        return falls

    def _judge(self, objections: list[str]) -> None:
        if not objections or not self._settings.gate:
            return
        if not self._settings.force:
            raise refusal(objections, "If this is intended, pass --force.")
        self._facts["forced"] += objections
        for objection in objections:
            log.warning("forced past the gate: %s", objection)


def refusal(objections: list[str], remedy: str) -> GateError:
    lines = ["the quality gate refused this run, and nothing was published:"]
    return GateError("\n".join([*lines, *(f"  {line}" for line in objections), remedy]))
