"""Networks that need no Spark: a task can receive one, and fit any model on it in one thread."""

from collections.abc import Iterator
from contextlib import contextmanager

from socrec_spark.algebra.arrays.plan import ArrayPlan
from socrec_spark.algebra.arrays.runners import Threads
from socrec_spark.algebra.plan import Edges
from socrec_spark.algebra.tables import ITEM, USER, Table
from socrec_spark.graph.network import Network
from socrec_spark.graph.social import Social
from socrec_spark.recorder import Recorder
from socrec_spark.settings.data import DEFAULT_RELATIONSHIP, ValueKind
from socrec_spark.settings.engine import EngineSettings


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
        "interactions": Edges(USER, ITEM, interactions),
        "friendships": Edges(USER, USER, friendships),
    }
    plan = ArrayPlan.of(inputs, Threads(1), EngineSettings(), _Unrecorded())
    plan.inputs["friendships"].is_symmetric = True
    social = Social(plan, {DEFAULT_RELATIONSHIP: plan.inputs["friendships"]})
    return Network(plan.inputs["interactions"], values, social)


def known_to(network: Network, pairs: Table) -> Table:
    """Another network's pairs, less those whose user or item has no interaction in this one."""
    return network.plan.table(pairs, USER, ITEM).from_sources_of(network.liked)
