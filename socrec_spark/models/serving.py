"""What a fitted model answers, as DataFrames with the caller's own ids."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from socrec_spark.data import frames
from socrec_spark.data.cleaning import as_text, common_id_type
from socrec_spark.data.reading import check_request
from socrec_spark.engine.scorer import Scorer, Selection, capped
from socrec_spark.engine.tables import ITEM, USER
from socrec_spark.errors import SettingsError
from socrec_spark.models import explanation, prediction
from socrec_spark.models.training import Trained
from socrec_spark.settings.links import MOST_TOP


class Serving:
    """`columns` says what the caller's frames call the user, item, value and time."""

    def __init__(
        self, spark: SparkSession, trained: Trained, columns: Mapping[str, str] | None = None
    ) -> None:
        self._spark, self._trained, self._columns = spark, trained, dict(columns or {})
        self._fitted = trained.fitted
        self._network, self._plan = trained.fitted.network, trained.fitted.network.plan

    @property
    def report(self) -> dict[str, Any]:
        """Counts, plan, seconds and the model's own facts, as in a job's report.json."""
        return self._plan.recorder.report

    @property
    def user_factors(self) -> DataFrame:
        """user, factors, bias."""
        return self._factors(USER)

    @property
    def item_factors(self) -> DataFrame:
        """item, factors, bias."""
        return self._factors(ITEM)

    def recommend(
        self,
        top: int = 20,
        users: frames.Ids = None,
        *,
        allow_items: frames.Ids = None,
        deny_items: frames.Ids = None,
        exclude: DataFrame | None = None,
        include_seen: bool = False,
        fill: bool = True,
    ) -> DataFrame:
        """user, item, score, rank, source: a list for each of `users`, or for everybody."""
        named = frames.id_frame(self._spark, users, USER, self._columns)
        asked = self._ids(named, USER)
        # The model's type, if that holds every user who was asked for.
        user_type = common_id_type([(named, USER)] if named else [], self._trained.id_types[USER])
        excluded = exclude and exclude.select(*self._pairs_in(exclude)).toDF("source", "target")
        selection = Selection(
            sources=self._plan.everyone(USER) if asked is None else asked,
            top=_checked(top),
            hidden=None if include_seen else self._network.owned,
            excluded=excluded,
            allowed=self._ids(allow_items, ITEM),
            denied=self._ids(deny_items, ITEM),
        )
        tiers = self._fitted.tiers(fill)
        with self._plan.recorder.phase("score"):
            lists = self._plan.lists(tiers, selection).frame()
        scaled = prediction.on_the_scale(
            lists, "score", self._fitted.settings, self._fitted.factors
        )
        score = F.when(F.col("tier") == "model", scaled).otherwise(F.col("score"))
        return lists.select(
            F.col("source").cast(user_type).alias("user"),
            self._typed("target", ITEM).alias("item"),
            score.cast("float").alias("score"),
            "rank",
            F.col("tier").alias("source"),
        )

    def predict(self, pairs: DataFrame, prediction_col: str = "prediction") -> DataFrame:
        """`pairs` with one more column: a rating, or for other models the raw score."""
        fitted, ids = self._fitted, self._pairs_in(pairs)
        scores = partial(prediction.with_scores, self._plan, fitted.scorer)
        return prediction.predict(
            pairs, ids, scores, fitted.settings, fitted.factors, prediction_col
        )

    def similar_items(self, top: int = 20, items: frames.Ids = None) -> DataFrame:
        """item, similar, score, rank: by the cosine of their factors, or else of their holders."""
        return self._similar(ITEM, top, items)

    def similar_users(self, top: int = 20, users: frames.Ids = None) -> DataFrame:
        """user, similar, score, rank: by the cosine of their factors, or else of their items."""
        return self._similar(USER, top, users)

    def explain(
        self, recommendations: DataFrame, top: int = 3, *, reveal_friends: bool = False
    ) -> DataFrame:
        """user, item, kind, via, contribution, rank, for rows that `recommend` gave.

        `kind` is item or, with `reveal_friends`, friend; without it, one row of kind friends
        gives their total and names nobody.
        """
        ids = (as_text(recommendations, column) for column in (USER, ITEM))
        listed = recommendations.select(*ids, "source").toDF("source", "target", "tier")
        with self._plan.recorder.phase("explain"):
            parts = explanation.explain(self._fitted, listed, _checked(top), reveal_friends)
        return parts.select(
            F.col("source").cast(recommendations.schema[USER].dataType).alias(USER),
            self._typed("target", ITEM).alias(ITEM),
            *("kind", "via", "contribution", "rank"),
        )

    def close(self) -> None:
        """Free what the model has broadcast. Frames that it returned stay readable."""
        self._plan.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _names_in(self, frame: DataFrame) -> dict[str, str]:
        return {column: name for column, name in self._columns.items() if name in frame.columns}

    def _typed(self, column: str, space: str) -> Column:
        return F.col(column).cast(self._trained.id_types[space])

    def _text(self, frame: DataFrame, column: str, space: str) -> Column:
        """A request's ids as text, unless they match the model's only as numbers."""
        known = self._plan.everyone(space)
        check_request(
            frame, column, lambda: known.frame().select("source"), self._trained.id_types[space]
        )
        return as_text(frame, column)

    def _ids(self, ids: frames.Ids, space: str) -> DataFrame | None:
        frame = frames.id_frame(self._spark, ids, space, self._columns)
        return (
            frame and frame.select(self._text(frame, space, space).alias("id")).dropna().distinct()
        )

    def _pairs_in(self, frame: DataFrame) -> tuple[Column, Column]:
        user, item = frames.pair_columns(frame, self._names_in(frame))
        return self._text(frame, user, USER), self._text(frame, item, ITEM)

    def _factors(self, space: str) -> DataFrame:
        factors = self._fitted.factors
        if factors is None:
            raise AttributeError(f"{self._fitted.settings.model} has no factors")
        rows = (factors.users if space == USER else factors.items).frame()
        return rows.select(self._typed("id", space).alias(space), "factors", "bias")

    def _similar(self, space: str, top: int, ids: frames.Ids) -> DataFrame:
        factors, settings = self._fitted.factors, self._fitted.settings
        held = self._network.owned if space == USER else self._network.owned.reversed
        if factors is not None and factors.users.rank:
            directions = (factors.users if space == USER else factors.items).directions()
            scorer = Scorer(space, space, factors=(directions, directions))
        else:
            unit = held.shared_out(0.5)
            scorer = Scorer(
                space,
                space,
                capped((unit, unit.reversed), settings.max_degree, settings.max_neighbours),
            )
        everyone, asked = self._plan.everyone(space), self._ids(ids, space)
        sources = everyone if asked is None else self._plan.members(asked, space)
        with self._plan.recorder.phase("score"):
            lists = self._plan.best(
                scorer, Selection(sources, _checked(top), 0.0, everyone)
            ).frame()
        ends = (
            self._typed("source", space).alias(space),
            self._typed("target", space).alias("similar"),
        )
        return lists.select(*ends, "score", "rank")


def _checked(top: int) -> int:
    if not isinstance(top, int) or not 1 <= top <= MOST_TOP:
        raise SettingsError(f"top = {top!r}: must be a whole number from 1 to {MOST_TOP:,}")
    return top
