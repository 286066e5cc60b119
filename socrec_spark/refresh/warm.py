"""An earlier model's factors, made into a start for a fit on today's users and items."""

from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.algebra.tables import ITEM
from socrec_spark.data.chance import uniform
from socrec_spark.graph.network import Network
from socrec_spark.models.base import Factors
from socrec_spark.models.registry import MODELS
from socrec_spark.runtime.saved import Saved
from socrec_spark.settings.model import Parameters
from socrec_spark.spark.saving import table_in
from socrec_spark.storage.paths import Location

_SWEEPS_SHARE, _LEAST_SWEEPS = 0.2, 2
# With more of the interactions on items that have no factors, a few sweeps would not do.
_MOST_NEW = 0.2
_NEGLIGIBLE = 1e-9
_SEED_LENGTH = 0.1


def warm_sweeps(cold_sweeps: int) -> int:
    return max(int(cold_sweeps * _SWEEPS_SHARE), _LEAST_SWEEPS)


def warm_start(saved: Saved[Location], network: Network, settings: Parameters) -> Factors | None:
    """None if `saved` knows too little of `network`.

    New users start at zero, as in a cold fit. New items must not: a group of new users who have
    only new items would then stay at zero for good, as each side is solved from the other.
    """
    plan, rank = network.plan, saved.description.entries["settings"]["rank"]
    tables = saved.vectors(partial(table_in, saved))
    start = Factors(*(plan.vectors(rows, side, rank) for side, rows in tables.items()))
    if not rank:
        return start
    items = tables[ITEM]
    largest = F.greatest(F.array_max("factors"), -F.array_min("factors"))
    known = plan.members(items.where(largest > _NEGLIGIBLE).select("id"), ITEM).materialised()
    learned = MODELS[settings.model].evidence(network)
    degrees = learned.ones.transposed.sums
    new = degrees.where(lambda edge: edge.source_sum(known) == 0).materialised()
    if new.summary.total > _MOST_NEW * degrees.summary.total:
        return None
    if not new.summary.size:
        return start
    seeds = plan.vectors(_random_factors(new.frame(), rank, settings.seed), ITEM, rank)
    return start._replace(items=start.items.replacing(new, seeds))


def _random_factors(edges: DataFrame, rank: int, seed: int) -> DataFrame:
    span = _SEED_LENGTH * (12 / rank) ** 0.5
    factors = F.transform(
        F.sequence(F.lit(1), F.lit(rank)),
        lambda k: ((uniform(f"factors {seed}", F.col("source"), k) - 0.5) * span).cast("float"),
    )
    return edges.select("source", factors, F.lit(0).cast("float")).toDF("id", "factors", "bias")
