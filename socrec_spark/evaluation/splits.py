"""Training and test parts that are disjoint, complete and the same for any partitioning."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from socrec_spark.algebra.splitting import Splitter
from socrec_spark.data.chance import uniform
from socrec_spark.errors import InputError
from socrec_spark.settings.splits import SplitSettings

TIME_BUCKETS = 4096


@dataclass(frozen=True)
class Split:
    """Both parts are lazy, and have the columns of the table that was split."""

    label: str
    train: DataFrame
    test: DataFrame


def splits(
    events: DataFrame, settings: SplitSettings, seed: int, salt: str = ""
) -> Iterator[Split]:
    """Split raw events (user, item[, value][, time]). Only `by-time` parts a pair's repeats.

    To split a training part again, give another `salt`: the same one would choose the rows that
    are already gone.
    """
    if settings.split_needs_time and (
        "time" not in events.columns or events.where(F.col("time").isNotNull()).isEmpty()
    ):
        raise InputError(
            f"--split {settings.split} needs times, and the interactions have none: "
            "name the time column with --columns, or choose another split"
        )
    for repeat in range(1, settings.repeats + 1):
        label = settings.split if settings.repeats == 1 else f"{settings.split} {repeat}"
        stream = f"{seed}/{repeat}/split/{salt}"
        luck = uniform(stream, F.col("user"), F.col("item"))
        held_out = Splitter.share(settings.test_share)
        match settings.split:
            case "random":
                yield _cut(label, events, held_out.holds_out(luck))
            case "new-user":
                yield _cut(label, events, held_out.holds_out(uniform(stream, F.col("user"))))
            case "k-fold":
                for fold in range(settings.folds):
                    in_fold = Splitter.fold(fold, settings.folds).holds_out(luck)
                    yield _cut(f"{label}, fold {fold + 1}", events, in_fold)
            case "per-user":
                yield _per_user(label, events, luck, settings.test_share)
            case "leave-last-out":
                yield _leave_last_out(label, events, luck)
            case "by-time":
                yield _cut(label, events, _is_recent(events, settings.test_share))


def hide_friendships(social: DataFrame, share: float, seed: int, salt: str = "") -> Split:
    """Hold out a share of friendships (user, friend, ...), both directions of a pair together."""
    ends = F.col("user").cast("string"), F.col("friend").cast("string")
    luck = uniform(f"{seed}/friendships/{salt}", F.least(*ends), F.greatest(*ends))
    return _cut("hidden friendships", social, Splitter.share(share).holds_out(luck))


def _cut(label: str, table: DataFrame, is_test: Column) -> Split:
    marked = table.withColumn("_test", F.coalesce(is_test, F.lit(False)))
    train, test = marked.where(~F.col("_test")), marked.where(F.col("_test"))
    return Split(label, train.drop("_test"), test.drop("_test"))


def _per_user(label: str, events: DataFrame, luck: Column, share: float) -> Split:
    user = Window.partitionBy("user")
    place = F.dense_rank().over(user.orderBy(luck, F.col("item").cast("string")))
    pairs = F.max("_place").over(user)
    held_out = F.least(F.floor(pairs * share + 0.5), pairs - 1)
    split = _cut(label, events.withColumn("_place", place), F.col("_place") <= held_out)
    return Split(label, split.train.drop("_place"), split.test.drop("_place"))


def _leave_last_out(label: str, events: DataFrame, luck: Column) -> Split:
    user = Window.partitionBy("user")
    item = F.col("item").cast("string")
    # Equal times are common (dates), and the id would hold out the same items for everyone.
    last = F.max(F.struct("time", luck.alias("luck"), item.alias("item"))).over(user)
    has_others = F.min(item).over(user) != F.max(item).over(user)
    return _cut(label, events, (item == last["item"]) & last["time"].isNotNull() & has_others)


def _is_recent(events: DataFrame, share: float) -> Column:
    """Whether a row is among the latest `share`. Rows of one instant stay together."""
    time = F.col("time")
    times = events.select(time).where(time.isNotNull())
    count, first, last = times.agg(F.count(time), F.min(time), F.max(time)).collect()[0]
    if first == last:
        raise InputError("--split by-time needs different times, and all interactions have one")
    earlier_rows = count - max(1, math.floor(count * share + 0.5))
    cutoff = _nth_time(times, earlier_rows, first, last)
    return time > cutoff if cutoff == first else time >= cutoff


def _nth_time(times: DataFrame, index: int, low: float, high: float) -> float:
    """Narrow a histogram down to the time at `index`.

    `approxQuantile` depends on the partitioning, and `percentile` gathers all times in one task.
    """
    time = F.col("time")
    while low < high:
        buckets = (
            times.where(time.between(low, high))
            .groupBy(F.floor((time - low) / (high - low) * TIME_BUCKETS))
            .agg(F.min(time), F.max(time), F.count(time))
            .collect()
        )
        for _, earliest, latest, count in sorted(buckets):
            if index < count:
                low, high = earliest, latest
                break
            index -= count
    return low
