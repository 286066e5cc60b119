"""From the caller's DataFrames to a network under a plan."""

from collections.abc import Mapping
from dataclasses import replace

from pyspark.sql import DataFrame

from socrec_spark.data.cleaning import Cleaned, clean_interactions, clean_social, value_kind
from socrec_spark.engine.choice import open_plan
from socrec_spark.engine.memory import Size
from socrec_spark.engine.plan import Edges, Plan
from socrec_spark.engine.tables import ITEM, USER
from socrec_spark.errors import InputError, SettingsError
from socrec_spark.graph.network import Network, Social, oriented
from socrec_spark.recorder import Recorder
from socrec_spark.settings.data import DEFAULT_RELATIONSHIP, SocialSettings
from socrec_spark.settings.engine import EngineSettings
from socrec_spark.settings.links import DEFAULT_TOP, LinkSettings
from socrec_spark.settings.model import Parameters

_INTERACTIONS, _MEMBERSHIPS, _CATALOGUE = "interactions", "memberships", "catalogue"
# Every other input links users to users.
_SPACES = {_INTERACTIONS: (USER, ITEM), _CATALOGUE: (ITEM, ITEM)}


def label_of(relationship: str) -> str:
    """What a relationship is called in a report's counts, and among a plan's inputs."""
    return relationship if relationship == DEFAULT_RELATIONSHIP else f"social.{relationship}"


def social_of(
    frames: Mapping[str, DataFrame], settings: LinkSettings, recorder: Recorder
) -> Social:
    with recorder.phase("clean"):
        cleaned = _cleaned_relationships(frames, settings)
        plan = _open(cleaned, settings, recorder)
        return _social(plan, cleaned, list(frames), settings)


def network_of(
    events: DataFrame,
    frames: Mapping[str, DataFrame],
    settings: Parameters,
    recorder: Recorder,
    memberships: DataFrame | None = None,
    catalogue: DataFrame | None = None,
) -> Network:
    """From user, item[, value][, time], and user, friend[, weight] for each relationship.

    `catalogue` has ids of items that are known even if nobody has them.
    """
    with recorder.phase("clean"):
        interactions = clean_interactions(events, settings)
        if not interactions.rows:
            raise InputError(f"no interaction is left to learn from: {interactions.counts}")
        cleaned = {_INTERACTIONS: interactions, **_cleaned_relationships(frames, settings)}
        if memberships is not None:
            cleaned[_MEMBERSHIPS] = Cleaned(memberships, "max", 0, 0, {})
        if catalogue is not None:
            loops = catalogue.selectExpr("id source", "id target", "1d weight")
            cleaned[_CATALOGUE] = Cleaned(loops, "max", 0, 0, {})
        links = 2 * (settings.pfnf_top or DEFAULT_TOP) if frames else 0
        plan = _open(cleaned, settings, recorder, settings.rank_for(interactions.rows), links)
        table = plan.inputs[_INTERACTIONS]
        recorder.count(
            _INTERACTIONS,
            **interactions.counts,
            repeats_merged=interactions.rows - table.summary.size,
            pairs=table.summary.size,
            users=table.sums.summary.size,
            items=plan.everyone(ITEM).summary.size,
        )
        social = _social(plan, cleaned, list(frames), settings)
    if memberships is None and settings.shares.get("community") and frames:
        social = _with_communities(social)
    return Network(table, value_kind(events, settings), social)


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
    inputs = {
        label: Edges(*_SPACES.get(label, (USER, USER)), table.unmerged, table.repeats)
        for label, table in cleaned.items()
    }
    tables = cleaned.values()
    times = sum(table.rows for table in tables if "time" in table.unmerged.columns)
    key_bytes = sum(table.id_bytes for table in tables) + 8 * times
    size = Size(sum(table.rows for table in tables), key_bytes, rank, links)
    return open_plan(next(iter(tables)).unmerged.sparkSession, inputs, size, settings, recorder)


def _social(
    plan: Plan, cleaned: Mapping[str, Cleaned], names: list[str], settings: SocialSettings
) -> Social:
    relationships = {}
    for name in names:
        label, direction = label_of(name), settings.directions.get(name, settings.direction)
        rows = plan.inputs[label]
        edges = relationships[name] = oriented(rows, direction)
        counts = {"repeats_merged": cleaned[label].rows - rows.summary.size}
        if direction == "mutual":
            counts["not_mutual"] = rows.summary.size - edges.summary.size
        counts["links"] = edges.summary.size // (1 if direction == "directed" else 2)
        plan.recorder.count(label, **cleaned[label].counts, **counts)
    return Social(plan, relationships, plan.inputs.get(_MEMBERSHIPS))


def _with_communities(social: Social) -> Social:
    # Imported here because nothing else needs GraphFrames.
    from socrec_spark.graph.communities import communities

    with social.plan.recorder.phase("communities"):
        found = communities(social.friendships.frame().toDF("user", "friend", "weight"))
        edges = found.selectExpr("user source", "community target", "1d weight")
        memberships = social.plan.table(edges, USER, USER).kept()
    return replace(social, memberships=memberships)
