"""The plan itself."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from scipy import sparse

from socrec_spark.algebra.als import Problem
from socrec_spark.algebra.arrays.lists import ArrayLists, source_spans
from socrec_spark.algebra.arrays.programs import program_of, slices_of
from socrec_spark.algebra.arrays.sides import ArraySides
from socrec_spark.algebra.arrays.tables import ArrayContext, ArrayTable
from socrec_spark.algebra.arrays.vectors import ArrayVectors
from socrec_spark.algebra.plan import Edges, Plan
from socrec_spark.algebra.scorer import Scorer, Selection, Tier
from socrec_spark.algebra.tables import Table
from socrec_spark.compat import to_arrow
from socrec_spark.kernels import scoring
from socrec_spark.kernels.arrays import Array
from socrec_spark.kernels.program import csr_of
from socrec_spark.recorder import Recorder
from socrec_spark.runtime.ids import IdIndex
from socrec_spark.settings.engine import EngineSettings
from socrec_spark.spark.runners import Runner
from socrec_spark.spark.work_folder import Returned


class ArrayPlan(Plan):
    name = "broadcast"

    def __init__(
        self,
        inputs: Mapping[str, Edges[pa.Table]],
        runner: Runner,
        settings: EngineSettings,
        recorder: Recorder,
    ) -> None:
        ends: dict[str, list[tuple[str, str]]] = {}
        for name, edges in inputs.items():
            ends.setdefault(edges.source, []).append((name, "source"))
            ends.setdefault(edges.target, []).append((name, "target"))
        columns = ([inputs[name].rows[end] for name, end in own] for own in ends.values())
        with ThreadPoolExecutor() as pool:
            indexes, numbered = zip(*pool.map(IdIndex.of, columns), strict=True)
            self._context = ArrayContext(dict(zip(ends, indexes, strict=True)), runner)
            indices = dict(zip(chain(*ends.values()), chain(*numbered), strict=True))

            def table_of(name: str) -> Table:
                pairs = indices[name, "source"], indices[name, "target"]
                return ArrayTable.of_input(self._context, inputs[name], *pairs)

            tables = dict(zip(inputs, pool.map(table_of, inputs), strict=True))
        super().__init__(tables, settings, recorder)

    @property
    def slices(self) -> int:
        return self._context.slices

    def size_of(self, space: str) -> int:
        return len(self._context.indexes.get(space, ()))

    def take_in_slices(self, count: int) -> None:
        self._context = replace(self._context, slices=count)

    def table(self, frame: DataFrame, source: str, target: str) -> ArrayTable:
        return ArrayTable.of(self._context, source, target, to_arrow(frame))

    def vectors(self, frame: DataFrame, space: str, rank: int) -> ArrayVectors:
        return ArrayVectors.of(self._context, space, to_arrow(frame), rank)

    def everyone(self, space: str) -> ArrayTable:
        identity = sparse.eye_array(len(self._context.indexes[space]), format="csr")
        return ArrayTable(self._context, space, space, identity)

    def column(self, table: ArrayTable) -> ArrayVectors:
        sums = table.row_sums.astype(np.float32)
        return ArrayVectors(self._context, table.source, sums[:, None], np.zeros_like(sums))

    def sides(self, problem: Problem) -> ArraySides:
        return ArraySides(self._context, problem)

    def close(self, returned: Returned | None = None) -> None:
        self._context.runner.close(returned)

    def _lists(
        self, first: Tier, later: Iterable[Tier], selection: Selection, length: int
    ) -> ArrayLists:
        return ArrayLists(self._context, [first, *later], selection, length)

    def _positions(self, scorer: Scorer, pairs: ArrayTable, hidden: ArrayTable) -> ArrayTable:
        return self._for_pairs(scoring.positions, scorer, pairs, hidden)

    def _scores(self, scorer: Scorer, pairs: ArrayTable) -> ArrayTable:
        return self._for_pairs(scoring.pair_scores, scorer, pairs)

    def _for_pairs(
        self, measure: Callable[..., Array], scorer: Scorer, pairs: ArrayTable, *more: ArrayTable
    ) -> ArrayTable:
        # A batch costs as much as its source with the most pairs, so like goes with like.
        sources = np.argsort(pairs.degrees, kind="stable").astype(np.int32)
        sources = sources[pairs.degrees[sources] > 0]
        entries = pairs.weighted(np.arange(pairs.matrix.nnz)).matrix[sources]
        rows = [csr_of(matrix) for matrix in (entries, *(t.matrix[sources] for t in more))]

        def task(value: Any, start: int, stop: int) -> Array:
            program, whole, asked, tables = value
            return measure(
                program, whole, asked[start:stop], *(t.rows(start, stop) for t in tables)
            )

        runner = self._context.runner
        value = (
            program_of(self._context, scorer),
            *slices_of(self._context, scorer, 1),
            sources,
            rows,
        )
        parts = runner.once(task, value, source_spans(len(sources), 4 * runner.slots))
        found = np.empty(pairs.matrix.nnz)
        found[entries.data.astype(np.int64)] = np.concatenate([np.zeros(0), *parts])
        return pairs.weighted(found)
