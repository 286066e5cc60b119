"""The data rules: what is dropped, how repeats merge, and how ids become text."""

from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from socrec_spark.data.reading.stages import FOLLOWERS
from socrec_spark.data.repeats import merged
from socrec_spark.errors import InputError
from socrec_spark.schema import Repeats
from socrec_spark.settings.data import DataSettings, ValueKind

_ID_TYPES = (T.StringType, T.NumericType, T.DateType, T.BooleanType)


@dataclass(frozen=True)
class Cleaned:
    """source, target, weight[, time], with ids as text. `rows` counts them, repeats included."""

    unmerged: DataFrame
    repeats: Repeats
    rows: int
    id_bytes: int
    counts: dict[str, int]
    # Dropped rows that still bar a pair from lists: earlier interactions, or distrust.
    barred: "Cleaned | None" = None

    @property
    def edges(self) -> DataFrame:
        return merged(self.unmerged, self.repeats)


def as_text(frame: DataFrame, column: str) -> Column:
    """An id's text form, by which inputs of different types match."""
    kind = frame.schema[column].dataType
    if not isinstance(kind, _ID_TYPES):
        raise InputError(f"{column} is of type {kind.simpleString()}: cast the ids to string")
    return F.col(quoted(column)).cast("string")


def id_bytes() -> Column:
    """An aggregate: the length of all the rows' source and target ids."""
    return F.expr("coalesce(sum(octet_length(source) + octet_length(target)), 0)")


def quoted(column: str) -> str:
    return "`" + column.replace("`", "``") + "`"


def value_kind(events: DataFrame, settings: DataSettings) -> ValueKind:
    return settings.values if "value" in events.columns else "event"


def in_window(events: DataFrame, settings: DataSettings) -> Column:
    """Whether an event lies between `since` and `until`."""
    inside = F.lit(True)
    if (settings.since or settings.until) and "time" not in events.columns:
        raise InputError("--since and --until need times: name the time column with --columns")
    if settings.since:
        inside &= F.col("time") >= settings.since.timestamp()
    if settings.until:
        inside &= F.col("time") < settings.until.timestamp()
    return F.coalesce(inside, F.lit(False))


def before_window(settings: DataSettings) -> Column:
    """Whether an event lies before `since`. One without a time is the oldest."""
    assert settings.since
    return F.coalesce(F.col("time") < settings.since.timestamp(), F.lit(True))


def clean_interactions(
    events: DataFrame, settings: DataSettings, what: str = "interactions"
) -> Cleaned:
    """From user, item[, value][, time]. Counts of any sign stay, since they add up first."""
    is_rating = value_kind(events, settings) == "rating"
    rows = _edges(events, "item", "value", *({"time"} & set(events.columns)))
    inside = in_window(events, settings)
    drops = {"outside_time_window": ~inside} if settings.since or settings.until else {}
    barred = before_window(settings) if settings.since else F.lit(False)
    cleaned = _cleaned(rows, "mean" if is_rating else "sum", drops, barred, what)
    return cleaned if is_rating else replace(cleaned, unmerged=cleaned.unmerged.drop("time"))


def clean_social(social: DataFrame, what: str = "social") -> Cleaned:
    """From user, friend[, weight]."""
    is_loop = F.col("source") == F.col("target")
    is_distrust = ~is_loop & (F.col("weight") <= 0)
    drops = {"self_loops": is_loop, "weights_not_positive": is_distrust}
    return _cleaned(_edges(social, "friend", "weight"), "max", drops, is_distrust, what)


def names_followers(social: DataFrame) -> bool:
    """Whether the table's header called its users followers or trustors."""
    return bool(social.schema["user"].metadata.get(FOLLOWERS))


def common_id_type(columns: list[tuple[DataFrame, str]], kind: str | None = None) -> str:
    """`kind` or else the first column's type, if every id comes back from it unchanged."""
    typed = [(frame, name, frame.schema[name].dataType.simpleString()) for frame, name in columns]
    kind = kind or typed[0][2]
    for frame, name, other_kind in typed:
        if kind not in ("string", other_kind):
            text = f"string({quoted(name)})"
            if not frame.where(f"NOT string(try_cast({text} AS {kind})) <=> {text}").isEmpty():
                return "string"
    return kind


def _edges(frame: DataFrame, target: str, weight: str, *more: str) -> DataFrame:
    weights = F.col(weight).cast("double") if weight in frame.columns else F.lit(1.0)
    ends = as_text(frame, "user").alias("source"), as_text(frame, target).alias("target")
    return frame.select(*ends, weights.alias("weight"), *more)


def _cleaned(
    rows: DataFrame, repeats: Repeats, drops: dict[str, Column], is_barred: Column, what: str
) -> Cleaned:
    """Check, count and measure in one pass."""
    is_kept = F.lit(True)
    for condition in drops.values():
        is_kept &= ~condition
    is_whole = F.expr("source IS NOT NULL AND target IS NOT NULL AND abs(weight) < double('inf')")
    measures = {
        name: F.count(F.when(holds, 1))
        for name, holds in {
            **drops,
            "kept": is_kept,
            "barred": is_barred,
            "whole": is_whole,
        }.items()
    }
    measures |= {
        "rows": F.count("*"),
        "id_bytes": id_bytes(),
    }
    facts = (
        rows.agg(*(measure.alias(name) for name, measure in measures.items())).collect()[0].asDict()
    )
    if bad := facts["rows"] - facts.pop("whole"):
        example = rows.where(~F.coalesce(is_whole, F.lit(False))).take(1)[0]
        raise InputError(
            f"{what}: {bad:,} of {facts['rows']:,} rows lack an id or a finite number, "
            f"such as {tuple(example)}"
        )
    kept, barred, size = (facts.pop(name) for name in ("kept", "barred", "id_bytes"))
    pairs = rows.where(is_barred).select("source", "target", F.lit(1.0).alias("weight"))
    barred_size = size * barred // max(facts["rows"], 1)
    return Cleaned(
        rows.where(is_kept),
        repeats,
        kept,
        size - barred_size,
        facts,
        Cleaned(pairs, "sum", barred, barred_size, {}) if barred else None,
    )
