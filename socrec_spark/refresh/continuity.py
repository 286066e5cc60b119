"""Whether tonight's ids mean what they meant in the current run.

Permuted or respelled ids leave every count as it was, and a model fitted on them validates well.
What gives them away is that the current run's pairs and links are no longer there.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.compat import to_arrow
from socrec_spark.data.chance import uniform
from socrec_spark.data.cleaning import as_text, in_window
from socrec_spark.graph.network import Network
from socrec_spark.runtime.saved import Saved
from socrec_spark.settings.data import DataSettings
from socrec_spark.spark.saving import table_in
from socrec_spark.storage.paths import Location

# Whole users are sampled, up to about this many rows of each night.
_SAMPLE_ROWS = 100_000
# Not the very latest time, which a single wrong date would set.
_LATEST_QUANTILE = 0.99
# With a smaller share of tonight's pairs dated before the current run, the windows hardly meet.
_LEAST_DATED = 0.1
# Times that all lie this close are the stamp of an export, and say nothing of the events.
_EXPORT_SECONDS = 3600
_PAIR = ["source", "target"]


@dataclass(frozen=True)
class Overlap:
    """The `share` of `what` that both nights have, and how much of that is beyond chance."""

    what: str
    share: float
    beyond_chance: float
    # Whether times showed which rows both nights should have, so that no window explains a loss.
    is_dated: bool = False


class Continuity:
    """A sample of tonight's pairs, to hold against those that the current run's model saved."""

    def __init__(self, events: DataFrame, network: Network, settings: DataSettings) -> None:
        self._network = network
        self._share = _SAMPLE_ROWS / network.interactions.summary.size
        time = F.col("time") if "time" in events.columns else F.lit(None).cast("double")
        events = events.where(in_window(events, settings))
        rows = events.select(as_text(events, "user"), as_text(events, "item"), time)
        sample = _sampled(rows.toDF(*_PAIR, "time"), self._share)
        self._pairs = to_arrow(sample.groupBy(_PAIR).agg(F.min("time").alias("time"))).to_pandas()
        times = self._pairs["time"]
        latest = float(times.quantile(_LATEST_QUANTILE))
        self.latest_time = latest if latest - times.min() > _EXPORT_SECONDS else None

    def overlaps(self, current: Saved[Location], latest_time: float | None) -> Iterator[Overlap]:
        """`latest_time` is the current run's, if it recorded one."""
        before = _collected(table_in(current, "interactions", "returned"), self._share)
        yield from self._of_pairs(before, latest_time)
        saved = list(current.description.rules.directions)
        for name, edges in self._network.social.relationships.items():
            if name in saved and edges.summary.size:
                share = _SAMPLE_ROWS / edges.summary.size
                links = table_in(current, f"relationship-{saved.index(name)}")
                nights = (_either_way(rows, share) for rows in (links, edges.frame()))
                yield from _overlap(f"links in {name}", *nights)

    def _of_pairs(self, before: pd.DataFrame, latest_time: float | None) -> Iterator[Overlap]:
        what, now = "pairs of user and item", self._pairs
        if latest_time is None or self.latest_time is None:
            yield from _overlap(what, before, now)
            return
        dated = now[now["time"] < latest_time]
        if len(dated) >= _LEAST_DATED * len(now):
            yield from _overlap(what, before, dated, is_dated=True)
        else:
            share = float(now["target"].isin(before["target"]).mean())
            yield Overlap("interactions' items", share, share)


def _overlap(
    what: str, before: pd.DataFrame, now: pd.DataFrame, is_dated: bool = False
) -> Iterator[Overlap]:
    """Nothing if chance alone would give every row, as in a tiny or a full table."""
    possible = min(len(before), len(now))
    if not possible:
        return
    shared = len(before[_PAIR].merge(now[_PAIR]))
    # With one end's ids permuted, a row still matches as often as the other end is common.
    chance = max(
        (before[kept].value_counts() * now[kept].value_counts()).sum()
        / pd.concat([before[permuted], now[permuted]]).nunique()
        for kept, permuted in (_PAIR, _PAIR[::-1])
    )
    if chance < possible:
        beyond_chance = float((shared - chance) / (possible - chance))
        yield Overlap(what, shared / possible, max(beyond_chance, 0.0), is_dated)


def _sampled(rows: DataFrame, share: float) -> DataFrame:
    return rows.where(uniform("continuity", F.col("source")) < share)


def _collected(rows: DataFrame, share: float) -> pd.DataFrame:
    pairs = rows.select(rows.columns[:2]).toDF(*_PAIR)
    return to_arrow(_sampled(pairs, share)).to_pandas().drop_duplicates()


def _either_way(links: DataFrame, share: float) -> pd.DataFrame:
    """An export may name a friendship's two ends in another order."""
    first, second = links.columns[:2]
    return _collected(links.select(first, second).union(links.select(second, first)), share)
