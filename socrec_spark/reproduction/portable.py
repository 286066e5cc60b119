"""Networks that need no Spark: a task can receive one, and fit any model on it in one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import pyarrow as pa

from socrec_spark.algebra.arrays.plan import ArrayPlan
from socrec_spark.algebra.arrays.tables import ArrayTable
from socrec_spark.algebra.plan import Edges
from socrec_spark.algebra.tables import ITEM, USER, Table
from socrec_spark.graph.network import Network, Social
from socrec_spark.recorder import Recorder
from socrec_spark.settings.data import DEFAULT_RELATIONSHIP, ValueKind
from socrec_spark.settings.engine import EngineSettings
from socrec_spark.spark.runners import Threads


class _Unrecorded(Recorder):
    """Many fits run at once, and the job reports on them as a whole."""

    def progress(self, what: str, done: int, total: int) -> None:
        pass

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        yield


def portable(interactions: Table, friendships: Table, values: ValueKind) -> Network:
    """A network that knows only the ids in these two tables. Friendships go both ways."""
    inputs = {
        "interactions": Edges(USER, ITEM, rows_of(interactions)),
        "friendships": Edges(USER, USER, rows_of(friendships)),
    }
    plan = ArrayPlan(inputs, Threads(1), EngineSettings(), _Unrecorded())
    plan.inputs["friendships"].is_symmetric = True
    social = Social(plan, {DEFAULT_RELATIONSHIP: plan.inputs["friendships"]})
    return Network(plan.inputs["interactions"], values, social)


def known_to(network: Network, pairs: Table) -> Table:
    """Another network's pairs, less those whose user or item has no interaction in this one."""
    context = arrays_of(network.interactions).context
    return ArrayTable.of(context, USER, ITEM, rows_of(pairs)).from_sources_of(network.liked)


def arrays_of(table: Table) -> ArrayTable:
    return cast(ArrayTable, table)


def rows_of(table: Table) -> pa.Table:
    """source, target, weight."""
    arrays = arrays_of(table)
    indexes, matrix = arrays.context.indexes, arrays.matrix
    return pa.table(
        {
            "source": indexes[table.source].ids.take(arrays.rows()),
            "target": indexes[table.target].ids.take(matrix.indices),
            "weight": matrix.data,
        }
    )
