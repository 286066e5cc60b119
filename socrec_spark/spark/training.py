"""From DataFrames to a fitted model, and between a fitted model and its saved form."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import reduce
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.algebra.tables import ITEM, USER, Vectors
from socrec_spark.data.cleaning import (
    Cleaned,
    as_text,
    clean_interactions,
    common_id_type,
    in_window,
    value_kind,
)
from socrec_spark.data.reading import check_request, check_spelling
from socrec_spark.data.reading.strays import refuse_strays
from socrec_spark.errors import InputError, SettingsError
from socrec_spark.graph.network import LEAST_TOTAL, Network
from socrec_spark.models.blend import Blend
from socrec_spark.models.factorisation import Factors, Terms, fold_in
from socrec_spark.models.fitted import Fitted, fit
from socrec_spark.models.saving import Saved
from socrec_spark.recorder import Recorder
from socrec_spark.settings.data import EVERY_RATING, ValueKind
from socrec_spark.settings.engine import EngineSettings
from socrec_spark.settings.model import ModelSettings, Parameters
from socrec_spark.spark.assembly import barred_in, label_of, network_of


@dataclass(frozen=True)
class Trained:
    """A fitted model, and the Spark SQL types in which its ids go back to the caller."""

    fitted: Fitted
    id_types: Mapping[str, str]


def assemble(
    events: DataFrame, social: Mapping[str, DataFrame], settings: Parameters, recorder: Recorder
) -> tuple[Network, dict[str, str]]:
    """The network, and its ids' types."""
    people = [
        (events, "user"),
        *((frame, end) for frame in social.values() for end in ("user", "friend")),
    ]
    check_spelling([frame.select(column) for frame, column in people], "user")
    network = network_of(events, social, settings, recorder)
    return network, {USER: common_id_type(people), ITEM: common_id_type([(events, "item")])}


def train(
    events: DataFrame,
    social: Mapping[str, DataFrame],
    settings: ModelSettings,
    recorder: Recorder,
) -> Trained:
    if problems := settings.problems_with(list(social)):
        raise SettingsError("\n".join(problems))
    network, id_types = assemble(events, social, settings, recorder)
    _refuse_strays(network, events, events)
    return reported(Trained(fit(network, settings), id_types))


def _refuse_strays(network: Network, new: DataFrame, everything: DataFrame) -> None:
    if network.values == "rating":
        ratings = network.interactions.summary
        refuse_strays(new, everything, max(-ratings.least, ratings.most))


def save(trained: Trained) -> Saved:
    fitted = trained.fitted
    network, factors = fitted.network, fitted.factors
    relationships = network.social.relationships
    tables = {"interactions": network.rated.frame().toDF("user", "item", "value")}
    if network.rated is not network.interactions:
        returned = network.interactions.where(lambda edge: edge.weight < LEAST_TOTAL)
        tables["returned"] = returned.frame().toDF("user", "item", "value")
    if network.earlier is not None:
        tables["earlier"] = network.earlier.frame().drop("weight").toDF("user", "item")
    for number, label in enumerate(map(label_of, relationships)):
        # The rows as given: one that is not yet mutual may become so by a fold-in.
        rows = network.plan.inputs[label].frame()
        tables[f"relationship-{number}"] = rows.toDF("user", "friend", "weight")
        if distrust := barred_in(network.plan, label):
            tables[f"distrust-{number}"] = distrust.frame().drop("weight").toDF("user", "friend")
    if network.social.memberships is not None:
        tables["communities"] = network.social.memberships.frame().toDF(
            "user", "community", "weight"
        )
    if factors is not None:
        tables |= {"user-factors": factors.users.frame(), "item-factors": factors.items.frame()}
    description = {
        # The engine's settings belong to a run, and may name a path with a secret in it.
        "settings": fitted.settings.model_dump(
            mode="json", exclude=set(EngineSettings.model_fields)
        ),
        "values": network.values,
        "rules": {
            "least_liked": max(network.least_liked, EVERY_RATING),
            "directions": dict(network.social.directions),
            "ignores_arrows": network.social.ignores_arrows,
        },
        "id_types": dict(trained.id_types),
        "relationships": list(relationships),
        "terms": factors and asdict(factors.terms),
        "objective": factors and factors.objective,
        "blend": fitted.blend and fitted.blend._asdict(),
        "validation": fitted.validation,
    }
    return Saved(description, tables)


def restore(
    saved: Saved,
    given: Mapping[str, Any],
    recorder: Recorder,
    events: DataFrame | None = None,
    social: Mapping[str, DataFrame] | None = None,
    replace_history: bool = False,
) -> Trained:
    """The saved model, under the data rules that it was trained with.

    `events` add to their users' histories, or replace them, and `social` adds friendships.
    `given` holds the engine's settings, and `since` and `until` for the events.
    """
    description, tables, no_window = saved.description, saved.tables, {"since": None, "until": None}
    settings = ModelSettings.parse(description["settings"] | no_window | dict(given))
    rules, id_types = description["rules"], dict(description["id_types"])
    interactions, earlier = saved.pairs, tables.get("earlier")
    edges = saved.relationships
    for number, name in enumerate(edges):
        if distrust := tables.get(f"distrust-{number}"):
            edges[name] = edges[name].union(distrust.withColumn("weight", F.lit(0.0)))
    people: list[tuple[DataFrame, str]] = []
    if events is not None:
        if (value_kind(events, settings) == "event") != (description["values"] == "event"):
            raise InputError(
                "the new interactions and the model's must both have a value column, or neither"
            )
        check_request(events, ITEM, lambda: tables["interactions"].select(ITEM), id_types[ITEM])
        id_types[ITEM] = common_id_type([(events, ITEM)], id_types[ITEM])
        people.append((events.where(in_window(events, settings)), USER))
    for name, frame in (social or {}).items():
        if name not in edges:
            raise SettingsError(f"the model has no relationship named {name}; it has {list(edges)}")
        weight = F.col("weight") if "weight" in frame.columns else F.lit(1.0)
        edges[name] = edges[name].union(
            frame.select(as_text(frame, USER), as_text(frame, "friend"), weight)
        )
        people += [(frame, USER), (frame, "friend")]
    for frame, column in people:
        check_request(frame, column, lambda: tables["interactions"].select(USER), id_types[USER])
    id_types[USER] = common_id_type(people, id_types[USER])
    if events is not None:
        new = clean_interactions(events, settings)
        interactions, earlier = with_history(
            interactions, earlier, new, description["values"], replace_history
        )

    memberships = (
        tables["communities"].toDF("source", "target", "weight")
        if "communities" in tables
        else None
    )
    as_trained = settings.changed(
        **no_window,
        values="rating" if description["values"] == "rating" else "count",
        min_rating=rules["least_liked"],
        directions=rules["directions"],
    )
    network = network_of(
        interactions, edges, as_trained, recorder, memberships, tables.get("item-factors"), earlier
    )
    network = replace(
        network,
        values=description["values"],
        social=replace(network.social, ignores_arrows=rules["ignores_arrows"]),
    )
    if events is not None:
        _refuse_strays(network, events, interactions)
    factors = factors_of(saved, network.plan.vectors)
    if factors is not None and people:
        ids = (frame.select(as_text(frame, column).alias("id")) for frame, column in people)
        users = network.plan.members(reduce(lambda a, b: a.union(b), ids), USER).materialised()
        recorder.count("fold_in", users=users.summary.size)
        factors = fold_in(network, settings, factors, users)
    blend = description["blend"] and Blend(**description["blend"])
    fitted = Fitted(network, settings, factors, blend, description["validation"])
    return reported(Trained(fitted, id_types))


def with_history(
    interactions: DataFrame,
    earlier: DataFrame | None,
    new: Cleaned,
    values: ValueKind,
    replace_history: bool,
) -> tuple[DataFrame, DataFrame | None]:
    """A model's user, item, value, and its earlier pairs, with new rows folded in.

    A new rating takes the place of the pair's old one. Counts are left as repeats, to add up.
    """
    rows = new.edges.toDF("user", "item", "value")
    if replace_history:
        interactions = interactions.join(rows, "user", "anti")
        earlier = earlier and earlier.join(rows, "user", "anti")
    elif values == "rating":
        interactions = interactions.join(rows, ["user", "item"], "anti")
    if new.barred:
        pairs = new.barred.unmerged.drop("weight").toDF("user", "item")
        earlier = pairs if earlier is None else earlier.union(pairs)
    return interactions.unionByName(rows), earlier


def factors_of(saved: Saved, vectors: Callable[[DataFrame, str, int], Vectors]) -> Factors | None:
    """`vectors` takes a saved table, its side and the rank."""
    description = saved.description
    if description["terms"] is None:
        return None
    rank = description["settings"]["rank"]
    users, items = (vectors(saved.tables[f"{side}-factors"], side, rank) for side in (USER, ITEM))
    return Factors(users, items, Terms(**description["terms"]), description["objective"])


def reported(trained: Trained) -> Trained:
    """`trained`, once its facts and settings are in the report."""
    fitted = trained.fitted
    recorder = fitted.network.plan.recorder
    recorder.note("model", **fitted.facts())
    recorder.note(
        "settings",
        **fitted.settings.model_dump(mode="json", exclude=set(EngineSettings.model_fields)),
    )
    return trained
