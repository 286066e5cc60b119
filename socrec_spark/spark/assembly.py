"""From the caller's DataFrames to a network under a plan."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

from pyspark.sql import DataFrame

from socrec_spark.algebra.plan import Edges, Plan
from socrec_spark.algebra.tables import ITEM, USER, Table
from socrec_spark.data.cleaning import (
    Cleaned,
    clean_interactions,
    clean_social,
    names_followers,
    value_kind,
    with_barred,
)
from socrec_spark.errors import InputError, SettingsError
from socrec_spark.graph import rules
from socrec_spark.graph.network import Network, Social, count_links, oriented
from socrec_spark.recorder import Recorder
from socrec_spark.settings.data import DEFAULT_RELATIONSHIP, SocialSettings
from socrec_spark.settings.engine import EngineSettings
from socrec_spark.settings.links import DEFAULT_TOP, LinkSettings
from socrec_spark.settings.model import Parameters
from socrec_spark.spark.memory import InputSize
from socrec_spark.spark.plan_choice import open_plan

_INTERACTIONS, _MEMBERSHIPS, _CATALOGUE = "interactions", "memberships", "catalogue"
# Every other input links users to users.
_SPACES = {_INTERACTIONS: (USER, ITEM), _CATALOGUE: (ITEM, ITEM)}
# Barred pairs have their ids in a space apart, so that they add no user and no item.
_BARRED = "barred"


def label_of(relationship: str) -> str:
    """What a relationship is called in a report's counts, and among a plan's inputs."""
    return relationship if relationship == DEFAULT_RELATIONSHIP else f"social.{relationship}"


def barred_in(plan: Plan, label: str) -> Table | None:
    """An input's rows that only bar a pair from lists, if it has any."""
    return plan.inputs.get(f"{_BARRED} {label}")


def social_of(
    frames: Mapping[str, DataFrame], settings: LinkSettings, recorder: Recorder
) -> Social:
    with recorder.phase("clean"):
        cleaned = _cleaned_relationships(frames, settings)
        plan = _open(cleaned, settings, recorder)
        return _social(plan, cleaned, frames, settings)


def network_of(
    events: DataFrame,
    frames: Mapping[str, DataFrame],
    settings: Parameters,
    recorder: Recorder,
    memberships: DataFrame | None = None,
    catalogue: DataFrame | None = None,
    earlier: DataFrame | None = None,
) -> Network:
    """From user, item[, value][, time], and user, friend[, weight] for each relationship.

    A saved model gives the rest. `catalogue` has ids of items that are known even if nobody has
    them, and `earlier` has the pairs from before its time window.
    """
    with recorder.phase("clean"):
        interactions = clean_interactions(events, settings)
        if not interactions.rows:
            raise InputError(f"no interaction is left to learn from: {interactions.counts}")
        if earlier is not None:
            interactions = with_barred(interactions, earlier)
        cleaned = {_INTERACTIONS: interactions, **_cleaned_relationships(frames, settings)}
        if memberships is not None:
            cleaned[_MEMBERSHIPS] = Cleaned(memberships, "max", 0, 0, {})
        if catalogue is not None:
            loops = catalogue.selectExpr("id source", "id target", "1d weight")
            cleaned[_CATALOGUE] = Cleaned(loops, "max", 0, 0, {})
        links = 2 * (settings.pfnf_top or DEFAULT_TOP) if frames else 0
        plan = _open(cleaned, settings, recorder, settings.rank_for(interactions.rows), links)
        table, values = plan.inputs[_INTERACTIONS], value_kind(events, settings)
        recorder.count(_INTERACTIONS, **interactions.counts)
        network = Network(
            table,
            values,
            _social(plan, cleaned, frames, settings),
            rules.least_liked(table, values, settings.min_rating),
            barred_in(plan, _INTERACTIONS),
        )
        _record(network, interactions.rows)
        if not network.rated.summary.size:
            raise InputError("no interaction is left to learn from: no count adds up to above 0")
    if memberships is None and settings.shares.get("community") and frames:
        return replace(network, social=_with_communities(network.social))
    return network


def _record(network: Network, rows: int) -> None:
    recorder, table = network.plan.recorder, network.interactions
    recorder.count(
        _INTERACTIONS,
        repeats_merged=rows - table.summary.size,
        pairs=table.summary.size,
        not_liked=network.dislikes.summary.size,
        users=table.sums.summary.size,
        items=network.plan.everyone(ITEM).summary.size,
    )
    recorder.note("rules", dislikes=rules.describe_dislikes(network))
    for name in network.social.relationships:
        matched = network.links_between_raters(name)
        recorder.count(label_of(name), links_between_users_with_items=matched)


def _cleaned_relationships(
    frames: Mapping[str, DataFrame], settings: SocialSettings
) -> dict[str, Cleaned]:
    if unknown := set(settings.directions) - set(frames):
        raise SettingsError(f"directions.{min(unknown)}: no such relationship among {list(frames)}")
    return {label_of(name): clean_social(frame, label_of(name)) for name, frame in frames.items()}


def _open(
    cleaned: Mapping[str, Cleaned],
    settings: EngineSettings,
    recorder: Recorder,
    rank: int = 0,
    links: int = 0,
) -> Plan:
    barred = {f"{_BARRED} {label}": own.barred for label, own in cleaned.items() if own.barred}
    spaces = _SPACES | dict.fromkeys(barred, (_BARRED, _BARRED))
    tables = {**cleaned, **barred}
    inputs = {
        label: Edges(*spaces.get(label, (USER, USER)), table.unmerged, table.repeats)
        for label, table in tables.items()
    }
    times = sum(table.rows for table in tables.values() if "time" in table.unmerged.columns)
    key_bytes = sum(table.id_bytes for table in tables.values()) + 8 * times
    size = InputSize(sum(table.rows for table in tables.values()), key_bytes, rank, links)
    return open_plan(
        next(iter(inputs.values())).rows.sparkSession, inputs, size, settings, recorder
    )


def _social(
    plan: Plan,
    cleaned: Mapping[str, Cleaned],
    frames: Mapping[str, DataFrame],
    settings: SocialSettings,
) -> Social:
    relationships, directions, readings, distrust = {}, {}, [], []
    for name, frame in frames.items():
        label = label_of(name)
        rows, direction = plan.inputs[label], settings.directions.get(name, settings.direction)
        if direction is None:
            direction, reason = rules.read_direction(rows, names_followers(frame))
            readings.append(f"{label} is read as {direction}, since {reason} (direction)")
        edges = oriented(rows, direction)
        relationships[name], directions[name] = edges, direction
        counts = {"repeats_merged": cleaned[label].rows - rows.summary.size}
        if direction == "mutual":
            counts["not_mutual"] = rows.summary.size - edges.summary.size
        plan.recorder.count(
            label, **cleaned[label].counts, **counts, links=count_links(edges, edges)
        )
        if barred := barred_in(plan, label):
            distrust.append(barred.frame())
    plan.recorder.note("rules", directions=readings)
    plan.recorder.note("directions", **directions)
    distrusted = None
    if distrust:
        distrusted = plan.table(reduce(DataFrame.union, distrust), USER, USER).materialised()
    return Social(plan, relationships, plan.inputs.get(_MEMBERSHIPS), distrusted, directions)


def _with_communities(social: Social) -> Social:
    # Imported here because nothing else needs GraphFrames.
    from socrec_spark.spark.analytics.communities import communities

    with social.plan.recorder.phase("communities"):
        # Members influence each other, so nobody may join a community by following into it.
        followed = social.followed
        mutual = followed if followed.is_symmetric else oriented(followed, "mutual")
        found = communities(mutual.frame().toDF("user", "friend", "weight"))
        edges = found.selectExpr("user source", "community target", "1d weight")
        memberships = social.plan.table(edges, USER, USER).materialised()
    return replace(social, memberships=memberships)
