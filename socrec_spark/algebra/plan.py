"""What both plans do, and the limits that they share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, TypeVar

from pyspark.sql import DataFrame

from socrec_spark.algebra import work
from socrec_spark.algebra.als import Problem, Sides
from socrec_spark.algebra.scorer import Scorer, Selection, Tier
from socrec_spark.algebra.tables import Table, Vectors
from socrec_spark.data.repeats import Repeats
from socrec_spark.errors import LimitError
from socrec_spark.recorder import Recorder
from socrec_spark.settings.engine import EngineSettings
from socrec_spark.spark.work_folder import Returned

Rows = TypeVar("Rows")

# Sources whose lists are counted, to estimate the size of everybody's.
_PAIR_SAMPLE = 128
# Lists up to this long grow with the users alone, and are never refused.
_ORDINARY_LENGTH = 1000
_FEW_PAIRS = 10_000_000


@dataclass(frozen=True)
class Edges(Generic[Rows]):
    """An input's rows of source, target and weight. The ids that a plan knows are its inputs'."""

    source: str
    target: str
    rows: Rows
    repeats: Repeats = "max"


class Lists(ABC):
    """Each source's list, best first, with ties in the order of the ids' text."""

    @abstractmethod
    def frame(self) -> DataFrame:
        """source, target, score, rank, tier. No score is above the one before it."""

    @abstractmethod
    def table(self, weight: Literal["score", "rank"]) -> Table: ...


class Plan(ABC):
    name: str

    def __init__(
        self, inputs: dict[str, Table], settings: EngineSettings, recorder: Recorder
    ) -> None:
        self.inputs = inputs
        self.settings = settings
        self.recorder = recorder

    @abstractmethod
    def table(self, frame: DataFrame, source: str, target: str) -> Table:
        """From source, target, weight. Unknown ids are left out; of repeats the largest wins."""

    @abstractmethod
    def vectors(self, frame: DataFrame, space: str, rank: int) -> Vectors:
        """From id, factors, bias. Known ids that are not in the frame get zeros."""

    @abstractmethod
    def everyone(self, space: str) -> Table:
        """An edge of weight 1 from each known id to itself."""

    @abstractmethod
    def column(self, table: Any) -> Vectors:
        """A table's sums as vectors of rank 1."""

    @abstractmethod
    def sides(self, problem: Problem) -> Sides[Any]: ...

    @abstractmethod
    def close(self, returned: Returned | None = None) -> None:
        """Free the broadcasts, and given `returned`, the files that none of those frames reads."""

    @abstractmethod
    def _lists(
        self, first: Tier, later: Iterable[Tier], selection: Selection, length: int
    ) -> Lists:
        """`length` is about how long a list will be."""

    @abstractmethod
    def _positions(self, scorer: Scorer, pairs: Any, hidden: Any) -> Table: ...

    @abstractmethod
    def _scores(self, scorer: Scorer, pairs: Any) -> Table: ...

    def from_alone(
        self, tables: Sequence[Table], derive: Callable[..., Table], links_per_user: int
    ) -> Table:
        """`derive(plan, *tables)`, under the quickest plan that has room for these tables alone."""
        return derive(self, *tables)

    def members(self, sources: Table | DataFrame, space: str) -> Table:
        if isinstance(sources, Table):
            return sources
        return self.table(sources.selectExpr("id source", "id target", "1d weight"), space, space)

    def lists(self, tiers: Iterable[Tier], selection: Selection) -> Lists:
        first = next(later := iter(tiers))
        known = self.members(selection.sources, first.scorer.source)
        self._check_steps(first.scorer, known)
        return self._lists(first, later, selection, self._list_length(first, selection, known))

    def best(self, scorer: Scorer, selection: Selection) -> Lists:
        return self.lists([Tier("model", scorer)], selection)

    def positions(self, scorer: Scorer, pairs: Table, hidden: Table) -> Table:
        """Each pair's rank from 1 among its source's targets less `hidden`; ties in the middle."""
        self._check_steps(scorer, pairs)
        return self._positions(scorer, pairs, hidden)

    def scores(self, scorer: Scorer, pairs: Table) -> Table:
        self._check_steps(scorer, pairs)
        return self._scores(scorer, pairs)

    def _check_steps(self, scorer: Scorer, sources: Table) -> None:
        limit = self.settings.max_steps
        steps = work.steps(scorer.walk, sources, harmless=limit)
        if steps > limit:
            raise LimitError(
                f"this walk would take about {steps:.1e} steps, and the limit is {limit:.1e}. "
                "Score fewer users (--users), keep mass from passing through hubs "
                "(--set max_degree=N), use a factor model (--model eisr-rank), "
                "or raise the limit (--set max_steps=N)"
            )

    def _list_length(self, tier: Tier, selection: Selection, sources: Table) -> int:
        """The most that a list can hold, or where that is very many, the mean of a sample."""
        count, limit = sources.sums.summary.size, self.settings.max_pairs
        targets = self.everyone(tier.scorer.target).summary.size
        longest = min(selection.top or targets, targets)
        if count * longest <= min(limit, _FEW_PAIRS) or longest <= _ORDINARY_LENGTH:
            return longest
        sample = sources.sums.sample(_PAIR_SAMPLE, seed=0).materialised()
        found = self._lists(tier, [], replace(selection, sources=sample), longest).table("score")
        length = found.summary.size / max(sample.summary.size, 1)
        if count * length > limit:
            raise LimitError(
                f"these lists would hold about {count * length:.1e} pairs, and the limit is "
                f"{limit:.1e}. Raise the threshold, keep fewer for each user (--top, pfnf_top, "
                "taste_top), or raise the limit (--set max_pairs=N)"
            )
        return math.ceil(length)
