"""What a fitted model answers, as DataFrames with the caller's own ids."""

from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Self

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from socrec_spark.algebra.scorer import Scorer, Selection, Tier, capped
from socrec_spark.algebra.tables import ITEM, USER
from socrec_spark.data import frames
from socrec_spark.data.cleaning import as_text, common_id_type
from socrec_spark.data.matching import match_ids
from socrec_spark.data.reading import check_request
from socrec_spark.errors import SettingsError
from socrec_spark.models.factorisation import learned_from
from socrec_spark.settings.links import MOST_TOP
from socrec_spark.spark.joins import explanation, prediction
from socrec_spark.spark.training import Trained
from socrec_spark.spark.work_folder import Returned

Arguments = ParamSpec("Arguments")


def _outlives_close(
    method: Callable[Concatenate["Serving", Arguments], DataFrame],
) -> Callable[Concatenate["Serving", Arguments], DataFrame]:
    """For each method whose frame goes to the caller."""

    @wraps(method)
    def noted(model: "Serving", /, *given: Arguments.args, **named: Arguments.kwargs) -> DataFrame:
        return model._returned.add(method(model, *given, **named))

    return noted


class Serving:
    """`columns` says what the caller's frames call the user, item, value and time."""

    def __init__(
        self, spark: SparkSession, trained: Trained, columns: Mapping[str, str] | None = None
    ) -> None:
        self._spark, self._trained, self._columns = spark, trained, dict(columns or {})
        self._fitted, self._returned = trained.fitted, Returned()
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

    @_outlives_close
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
        exact_ids: bool = False,
    ) -> DataFrame:
        """user, item, score, rank, source: a list for each of `users`, or for everybody.

        An id that matches one of the model's only without leading zeros or letter case is
        refused, unless `exact_ids`.
        """
        named = frames.id_frame(self._spark, users, USER, self._columns)
        asked = self._matched("users", named, USER, exact_ids)
        allowed = self._matched("allow_items", allow_items, ITEM, exact_ids, must_match=True)
        denied = self._matched("deny_items", deny_items, ITEM, exact_ids)
        excluded = exclude and exclude.select(*self._ends_of(exclude)).toDF("source", "target")
        if excluded is not None:
            for end, space in (("source", USER), ("target", ITEM)):
                self._match("exclude", excluded.select(end), space, exact_ids)
        lists = self.lists(_checked(top), asked, excluded, allowed, denied, include_seen, fill)
        # The model's type, if that holds every user who was asked for.
        user_type = common_id_type([(named, USER)] if named else [], self._trained.id_types[USER])
        return lists.withColumn(USER, F.col(USER).cast(user_type))

    def lists(
        self,
        top: int,
        users: DataFrame | None,
        excluded: DataFrame | None = None,
        allowed: DataFrame | None = None,
        denied: DataFrame | None = None,
        include_seen: bool = False,
        fill: bool = True,
    ) -> DataFrame:
        """As `recommend`, from frames as `Selection` takes them, and with users as text."""
        if self._network.earlier is not None and not include_seen:
            earlier = self._network.earlier.frame().select("source", "target")
            excluded = earlier if excluded is None else earlier.union(excluded)
        sources = self._plan.everyone(USER) if users is None else users
        hidden = None if include_seen else self._network.seen
        selection = Selection(sources, top, None, hidden, excluded, allowed, denied)
        tiers = self._fitted.tiers(fill)
        with self._plan.recorder.phase("score"):
            lists = self._plan.lists(tiers, selection).frame()
        scaled = prediction.on_the_scale(
            lists, "score", self._fitted.settings, self._fitted.factors
        )
        score = F.when(F.col("tier") == "model", scaled).otherwise(F.col("score"))
        return lists.select(
            F.col("source").alias("user"),
            self._typed("target", ITEM).alias("item"),
            score.cast("float").alias("score"),
            "rank",
            F.col("tier").alias("source"),
        )

    @_outlives_close
    def predict(self, pairs: DataFrame, prediction_col: str = "prediction") -> DataFrame:
        """`pairs` with one more column: a rating, or for other models the raw score."""
        fitted, ids = self._fitted, self._ends_of(pairs)
        scores = partial(prediction.with_scores, self._plan, fitted.scorer)
        return prediction.predict(
            pairs, ids, scores, fitted.settings, fitted.factors, prediction_col
        )

    def similar_items(
        self, top: int = 20, items: frames.Ids = None, *, exact_ids: bool = False
    ) -> DataFrame:
        """item, similar, score, rank: by the cosine of their factors, or else of their holders."""
        return self._similar(ITEM, top, items, exact_ids)

    def similar_users(
        self, top: int = 20, users: frames.Ids = None, *, exact_ids: bool = False
    ) -> DataFrame:
        """user, similar, score, rank: by the cosine of their factors, or else of their items."""
        return self._similar(USER, top, users, exact_ids)

    @_outlives_close
    def explain(
        self, recommendations: DataFrame, top: int = 3, *, reveal_friends: bool = False
    ) -> DataFrame:
        """user, item, kind, via, contribution, rank, for rows that `recommend` gave.

        A row of kind item names an item that the user likes. With `reveal_friends`, a row of kind
        friend names one of the user's own friends who likes the recommended item. One row of kind
        friends has the part of everybody else, and names nobody.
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
        """Free the model's broadcasts and working files. Frames that it returned stay readable."""
        self._plan.close(self._returned)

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

    def _matched(
        self, label: str, ids: frames.Ids, space: str, exact_ids: bool, must_match: bool = False
    ) -> DataFrame | None:
        """A list's distinct ids as text, once it is held against the model's."""
        frame = frames.id_frame(self._spark, ids, space, self._columns)
        if frame is None:
            return None
        listed = frame.select(self._text(frame, space, space).alias("id")).dropna()
        self._match(label, listed, space, exact_ids, must_match)
        return listed.distinct()

    def _match(
        self, label: str, ids: DataFrame, space: str, exact_ids: bool, must_match: bool = False
    ) -> None:
        match_ids(
            ids,
            self._plan.everyone(space).frame().select("source"),
            label=label,
            space=space,
            recorder=self._plan.recorder,
            exact_ids=exact_ids,
            must_match=must_match,
        )

    def _ends_of(self, frame: DataFrame) -> tuple[Column, Column]:
        user, item = frames.pair_columns(frame, self._names_in(frame))
        return self._text(frame, user, USER), self._text(frame, item, ITEM)

    @_outlives_close
    def _factors(self, space: str) -> DataFrame:
        factors = self._fitted.factors
        if factors is None:
            raise AttributeError(f"{self._fitted.settings.model} has no factors")
        rows = (factors.users if space == USER else factors.items).frame()
        return rows.select(self._typed("id", space).alias(space), "factors", "bias")

    @_outlives_close
    def _similar(self, space: str, top: int, ids: frames.Ids, exact_ids: bool) -> DataFrame:
        factors, settings = self._fitted.factors, self._fitted.settings
        held = self._network.liked if space == USER else self._network.liked.transposed
        if factors is not None and factors.users.rank:
            directions = (factors.users if space == USER else factors.items).directions()
            scorer = Scorer(space, space, factors=(directions, directions))
        else:
            unit = held.row_normalised(0.5)
            scorer = Scorer(
                space,
                space,
                capped((unit, unit.transposed), settings.max_degree, settings.max_neighbours),
            )
        everyone = self._plan.everyone(space)
        asked = self._matched(f"{space}s", ids, space, exact_ids)
        sources = everyone if asked is None else self._plan.members(asked, space)
        # The factors of an item that the model learned nothing from are what is left of noise.
        learned = learned_from(self._network, settings).ones.transposed if space == ITEM else None
        tiers = [Tier("model", scorer, learned, learned)]
        with self._plan.recorder.phase("score"):
            lists = self._plan.lists(
                tiers, Selection(sources, _checked(top), 0.0, everyone)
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
