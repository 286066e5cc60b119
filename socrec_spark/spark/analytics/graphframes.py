"""The whole network as a GraphFrame."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from graphframes import GraphFrame
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from socrec_spark import schema
from socrec_spark.data import frames
from socrec_spark.errors import SettingsError
from socrec_spark.recorder import Recorder
from socrec_spark.settings.model import Parameters
from socrec_spark.spark.analytics.jars import require_graphframes
from socrec_spark.spark.assembly import network_of

INTERACTION = "interaction"


def network_graphframe(
    interactions: DataFrame,
    social: frames.Relationships = None,
    *,
    columns: Mapping[str, str] | None = None,
    **settings: Any,
) -> GraphFrame:
    """The network as the models see it, from the DataFrames that an estimator takes.

    `settings` are `values`, `since`, `until`, `direction`, `directions`, `plan` and `work_dir`.
    A friendship is an
    edge each way, unless it is directed. See `to_graphframe` for the columns.
    """
    parameters = Parameters.parse(settings)
    require_graphframes(interactions.sparkSession)
    events = frames.conformed(interactions, schema.INTERACTIONS, "interactions", columns)
    network = network_of(events, frames.relationships(social), [parameters], Recorder())
    relationships = {
        name: edges.frame().toDF("user", "friend", "weight")
        for name, edges in network.social.relationships.items()
    }
    return to_graphframe(network.rated.frame().toDF("user", "item", "value"), relationships)


def to_graphframe(interactions: DataFrame, relationships: Mapping[str, DataFrame]) -> GraphFrame:
    """Users and items, joined by interactions and by each relationship's rows as they stand.

    Vertices are (id, type, name), such as ("user:7", "user", "7"), because a user and an item
    may share an id. Edges are (src, dst, type, weight); `type` is "interaction" or the name of
    a relationship. The tables are (user, item, value) and (user, friend, weight).
    """
    if INTERACTION in relationships:
        raise SettingsError(f"A relationship cannot be named {INTERACTION!r}: that type is taken")
    require_graphframes(interactions.sparkSession)
    edges = reduce(
        DataFrame.unionByName,
        (
            _edges(table, name, _vertex("user", "friend"), "weight")
            for name, table in relationships.items()
        ),
        _edges(interactions, INTERACTION, _vertex("item", "item"), "value"),
    )
    parts = F.split("id", ":", 2)
    vertices = (
        edges.select(F.explode(F.array("src", "dst")).alias("id"))
        .distinct()
        .select("id", parts[0].alias("type"), parts[1].alias("name"))
    )
    return GraphFrame(vertices, edges)


def _vertex(kind: str, column: str) -> Column:
    return F.concat(F.lit(f"{kind}:"), F.col(column).cast("string"))


def _edges(table: DataFrame, kind: str, target: Column, weight: str) -> DataFrame:
    return table.select(
        _vertex("user", "user").alias("src"),
        target.alias("dst"),
        F.lit(kind).alias("type"),
        F.col(weight).cast("double").alias("weight"),
    )
