"""A prediction for each given pair. Pairs are joined to scores, so any number stays distributed."""

from collections.abc import Callable, Sequence
from functools import partial

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from socrec_spark.algebra.plan import Plan
from socrec_spark.algebra.scorer import Scorer
from socrec_spark.algebra.tables import ITEM, USER
from socrec_spark.algebra.vector_rows import dot_product
from socrec_spark.data.cleaning import as_text, quoted
from socrec_spark.data.reading import check_request
from socrec_spark.models.factorisation import Factors, as_rating
from socrec_spark.models.saving import Saved
from socrec_spark.settings.model import ModelSettings
from socrec_spark.spark.joins.tables import JoinEdge
from socrec_spark.spark.joins.vectors import JoinVectors
from socrec_spark.spark.training import factors_of

_SOURCE, _TARGET, _RAW = (f"_socrec_{name}" for name in ("source", "target", "raw"))


def predict(
    pairs: DataFrame,
    ids: Sequence[Column],
    with_raw_scores: Callable[[DataFrame], DataFrame],
    settings: ModelSettings,
    factors: Factors | None,
    name: str,
) -> DataFrame:
    """`pairs` and one more column, `name`. `ids` are their user and item as text."""
    scored = with_raw_scores(pairs.withColumns(dict(zip((_SOURCE, _TARGET), ids, strict=True))))
    prediction = on_the_scale(scored, _RAW, settings, factors).cast("double").alias(name)
    return scored.select(*(quoted(own) for own in pairs.columns if own != name), prediction)


def is_only_factors(saved: Saved) -> bool:
    return saved.description["terms"] is not None and not any(
        (saved.description["blend"] or {}).values()
    )


def predict_from_factors(saved: Saved, pairs: DataFrame) -> DataFrame:
    """For a model that `is_only_factors`, without reading its interactions or relationships."""
    factors = factors_of(saved, lambda frame, side, rank: JoinVectors(side, rank, frame))
    assert factors is not None
    for side, vectors in ((USER, factors.users), (ITEM, factors.items)):
        check_request(
            pairs, side, partial(vectors.frame().select, "id"), saved.description["id_types"][side]
        )
    return predict(
        pairs,
        [as_text(pairs, side) for side in (USER, ITEM)],
        partial(_with_products, factors.scorer),
        ModelSettings.parse(saved.description["settings"]),
        factors,
        "prediction",
    )


def with_scores(plan: Plan, scorer: Scorer, keyed: DataFrame) -> DataFrame:
    if scorer.factors is not None and not scorer.walk and not scorer.prior:
        return _with_products(scorer, keyed)
    asked = keyed.select(_SOURCE, _TARGET, F.lit(1.0)).toDF("source", "target", "weight")
    scores = plan.scores(scorer, plan.table(asked.dropna(), USER, ITEM)).frame()
    scored = keyed.join(scores.toDF(_SOURCE, _TARGET, _RAW), [_SOURCE, _TARGET], "left")
    return scored.fillna({_RAW: 0.0})


def on_the_scale(
    frame: DataFrame, raw: str, settings: ModelSettings, factors: Factors | None
) -> Column:
    """A rating for a rating model, and for any other the raw score."""
    if factors is None or settings.family != "ratings":
        return F.col(raw)
    edge = JoinEdge(frame)
    edge.weight = F.col(raw)
    rating: Column = as_rating(edge, settings, factors.terms)
    return rating


def _with_products(scorer: Scorer, keyed: DataFrame) -> DataFrame:
    """What is unknown adds nothing."""
    assert scorer.factors is not None
    score = F.lit(scorer.mean)
    for key, side in zip((_SOURCE, _TARGET), scorer.factors, strict=True):
        keyed = keyed.join(side.frame().toDF(key, f"{key}_factors", f"{key}_bias"), key, "left")
        score += F.coalesce(f"{key}_bias", F.lit(0.0))
    product = dot_product(f"{_SOURCE}_factors", f"{_TARGET}_factors", scorer.factors[0].rank)
    return keyed.withColumn(_RAW, score + F.coalesce(product, F.lit(0.0)))
