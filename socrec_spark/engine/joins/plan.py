"""The plan itself."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from socrec_spark.data.cleaning import id_bytes
from socrec_spark.data.repeats import merged
from socrec_spark.engine.alternate import Problem
from socrec_spark.engine.joins.ranking import JoinLists, Ranking
from socrec_spark.engine.joins.sides import JoinSides
from socrec_spark.engine.joins.tables import JoinTable
from socrec_spark.engine.joins.vectors import JoinVectors
from socrec_spark.engine.memory import Size
from socrec_spark.engine.plan import Edges, Plan
from socrec_spark.engine.scorer import Scorer, Selection, Tier
from socrec_spark.engine.scratch import Returned, Scratch
from socrec_spark.engine.tables import ITEM, USER, Table
from socrec_spark.recorder import Recorder
from socrec_spark.settings.engine import EngineSettings

# Opens the broadcast plan on some inputs, if it has room for them.
InArrays = Callable[[Mapping[str, Edges[DataFrame]], Size], Plan | None]


class JoinPlan(Plan):
    name = "join"

    def __init__(
        self,
        inputs: Mapping[str, Edges[DataFrame]],
        spark: SparkSession,
        settings: EngineSettings,
        recorder: Recorder,
        in_arrays: InArrays | None = None,
    ) -> None:
        self._in_arrays = in_arrays
        self._scratch = Scratch(spark, settings.work_dir)
        self._ranking = Ranking(self, self._scratch)
        self._everyone: dict[str, JoinTable] = {}
        tables: dict[str, Table] = {
            name: JoinTable(
                self._scratch, edges.source, edges.target, merged(edges.rows, edges.repeats)
            ).kept()
            for name, edges in inputs.items()
        }
        super().__init__(tables, settings, recorder)

    def table(self, frame: DataFrame, source: str, target: str) -> JoinTable:
        for end, space in (("source", source), ("target", target)):
            frame = frame.join(self.everyone(space).frame().select(end), end, "semi")
        return JoinTable(self._scratch, source, target, merged(frame, "max"))

    def vectors(self, frame: DataFrame, space: str, rank: int) -> JoinVectors:
        rows = (
            self.everyone(space)
            .frame()
            .selectExpr("source id")
            .join(frame, "id", "left")
            .selectExpr(
                "id",
                f"coalesce(factors, array_repeat(0f, {rank})) factors",
                "coalesce(bias, 0f) bias",
            )
        )
        return JoinVectors(space, rank, self._scratch.save(rows))

    def everyone(self, space: str) -> JoinTable:
        if space not in self._everyone:
            ends = [
                end.sums.frame().select("source")
                for table in self.inputs.values()
                for end in (table, table.reversed)
                if end.source == space
            ]
            ids = reduce(lambda a, b: a.union(b), ends).toDF("id")
            if len(ends) > 1:
                ids = self._scratch.save(ids.distinct())
            loops = ids.selectExpr("id source", "id target", "1d weight")
            self._everyone[space] = JoinTable(self._scratch, space, space, loops, is_kept=True)
        return self._everyone[space]

    def column(self, table: JoinTable) -> JoinVectors:
        rows = table.sums.frame().selectExpr("source id", "array(float(weight)) factors", "0f bias")
        return self.vectors(rows, table.source, 1)

    def from_alone(
        self, tables: Sequence[Table], derive: Callable[..., Table], links_per_user: int
    ) -> Table:
        if self._in_arrays is None:
            return derive(self, *tables)
        inputs = {
            str(number): Edges(table.source, table.target, table.frame())
            for number, table in enumerate(tables)
        }
        rows = reduce(DataFrame.union, (table.frame() for table in tables))
        edges, text = rows.agg(F.count("*"), id_bytes()).collect()[0]
        plan = self._in_arrays(inputs, Size(edges, text, links_per_user=links_per_user))
        self.recorder.note("plan", pfnf=(plan or self).name)
        if plan is None:
            return derive(self, *tables)
        with closing(plan):
            derived = derive(plan, *plan.inputs.values())
            return JoinTable(self._scratch, derived.source, derived.target, derived.frame()).kept()

    def sides(self, problem: Problem) -> JoinSides:
        return JoinSides(
            self._scratch, problem, {side: self.everyone(side) for side in (USER, ITEM)}
        )

    def close(self, returned: Returned | None = None) -> None:
        if returned:
            self._scratch.close(returned)

    def _lists(
        self, first: Tier, later: Iterable[Tier], selection: Selection, length: int
    ) -> JoinLists:
        return self._ranking.lists(first, later, selection)

    def _positions(self, scorer: Scorer, pairs: JoinTable, hidden: JoinTable) -> JoinTable:
        return self._saved(scorer, self._ranking.positions(scorer, pairs, hidden))

    def _scores(self, scorer: Scorer, pairs: JoinTable) -> JoinTable:
        return self._saved(scorer, self._ranking.scores(scorer, pairs))

    def _saved(self, scorer: Scorer, edges: DataFrame) -> JoinTable:
        return JoinTable(self._scratch, scorer.source, scorer.target, edges, is_kept=True)
