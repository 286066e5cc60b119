"""What the broadcast plan needs, against what the driver and the executors have."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pyspark.sql import SparkSession

from socrec_spark.algebra.arrays.tables import BYTES_PER_EDGE
from socrec_spark.compat import context_of, is_local, jvm_of
from socrec_spark.machine import usable_memory
from socrec_spark.settings.model import Parameters

_MIB = 1 << 20
# The tables that an executor reads throughout; of the others it reads a few rows at a time.
_SCANNED_BYTES_PER_EDGE = 24
# A walk holds 16 lanes of float64 on a node, in up to two buffers.
_SLOT_BYTES_PER_NODE = 300
_WORKER_BYTES = 200 * _MIB
_LEAST_OVERHEAD = 384 * _MIB
# Each slice repeats the walk's early passes. Beyond this many, more memory is the better remedy.
_MOST_SLICES = 32


class InputSize(NamedTuple):
    """What was measured of the inputs, and what the model will add for each user or item."""

    edges: int
    # Of the ids and times.
    key_bytes: int
    rank: int = 0
    links_per_user: int = 0
    users: int = 0
    items: int = 0

    def plus(self, other: "InputSize") -> "InputSize":
        return InputSize(self.edges + other.edges, self.key_bytes + other.key_bytes)

    def for_models(self, models: Sequence[Parameters], pairs: int, has_social: bool) -> "InputSize":
        return self._replace(
            rank=max(model.rank_for(pairs) for model in models),
            links_per_user=max(model.links_per_user for model in models) if has_social else 0,
        )


class Need(NamedTuple):
    what: str
    needs: float
    has: float
    remedy: str

    def __str__(self) -> str:
        return f"{self.what} needs about {self.needs / _MIB:,.0f} MiB of {self.has / _MIB:,.0f} MiB"


class Room:
    def __init__(self, spark: SparkSession) -> None:
        context, self._jvm = context_of(spark), jvm_of(spark)
        self._conf = context.getConf()
        self._results = self._bytes("spark.driver.maxResultSize", "1g", unit=1) or math.inf
        self._driver = 0.8 * max(usable_memory() - self._jvm.Runtime.getRuntime().maxMemory(), 0)
        # Only YARN and Kubernetes hold Python to the overhead.
        is_held = str(context.master).startswith(("yarn", "k8s"))
        if self._conf.get("spark.driver.memoryOverhead") or (
            is_held and self._conf.get("spark.submit.deployMode") == "cluster"
        ):
            self._driver = min(self._driver, 0.8 * self._overhead("driver"))
        self._is_local, self._slots = is_local(spark), context.defaultParallelism
        if not self._is_local:
            cores, cpus = (
                int(self._conf.get(key) or 1) for key in ("spark.executor.cores", "spark.task.cpus")
            )
            self._slots = max(cores // cpus, 1)
        heap, overhead = self._bytes("spark.executor.memory", "1g"), self._overhead("executor")
        self._executor = self._bytes("spark.executor.pyspark.memory", "0") or (
            overhead if is_held else max(overhead, heap)
        )

    def needs(self, size: InputSize) -> tuple[list[Need], int]:
        """And the number of slices in which an executor has room for the scanned tables."""
        nodes, edges = (
            size.users + size.items,
            size.edges + size.users * min(size.links_per_user, size.users),
        )
        factors, collected = 4 * nodes * size.rank, size.key_bytes + 16 * size.edges
        walking = self._slots * _SLOT_BYTES_PER_NODE * nodes
        driver = collected + BYTES_PER_EDGE * edges + max(2.5 * factors, walking * self._is_local)
        # On a cluster, factors come back as results: a saved model's always, and a fit's may.
        returned = 0 if self._is_local else factors
        needs = [
            Need(
                "the driver's Python", driver, self._driver, "the driver's memory outside the heap"
            ),
            Need(
                "collecting", max(collected, returned), self._results, "spark.driver.maxResultSize"
            ),
        ]
        if self._is_local:
            return [need for need in needs if need.has < math.inf], 1
        fixed, scanned = (
            self._slots * _WORKER_BYTES + walking + factors,
            _SCANNED_BYTES_PER_EDGE * edges,
        )
        slices = min(max(math.ceil(scanned / max(self._executor - fixed, 1)), 1), _MOST_SLICES)
        executor = Need(
            "an executor's Python",
            fixed + scanned / slices,
            self._executor,
            "spark.executor.memoryOverhead",
        )
        return [*needs, executor], slices

    def _overhead(self, role: str) -> int:
        usual = max(_LEAST_OVERHEAD, self._bytes(f"spark.{role}.memory", "1g") // 10)
        return self._bytes(f"spark.{role}.memoryOverhead", "0") or usual

    def _bytes(self, key: str, default: str, unit: int = _MIB) -> int:
        text = self._conf.get(key) or default
        utilities = getattr(self._jvm, "org.apache.spark.network.util.JavaUtils")
        return int(text) * unit if text.isdigit() else int(utilities.byteStringAsBytes(text))
