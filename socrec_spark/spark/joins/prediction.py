"""A prediction for each given pair. Pairs are joined to scores, so any number stays distributed."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.algebra.tables import ITEM, USER
from socrec_spark.data.cleaning import as_text, quoted
from socrec_spark.models.base import Model
from socrec_spark.models.fitted import Fitted
from socrec_spark.spark.joins.tables import SPARK
from socrec_spark.spark.joins.vectors import dot_product

_SOURCE, _TARGET, _RAW = (f"_socrec_{name}" for name in ("source", "target", "raw"))


def predictions_by_join(
    fitted: Fitted, pairs: DataFrame, ends: tuple[str, str], name: str
) -> DataFrame:
    """`pairs` and one more column, `name`. `ends` are their columns of users and of items."""
    if fitted.model.is_only_factors:
        return predictions_from_factors(fitted.model, pairs, ends, name)
    return _predictions(fitted.model, pairs, ends, name, partial(_with_scores, fitted))


def predictions_from_factors(
    model: Model[Any], pairs: DataFrame, ends: tuple[str, str], name: str
) -> DataFrame:
    """For a model that `is_only_factors`, which needs no interaction and no relationship."""
    return _predictions(model, pairs, ends, name, partial(_with_products, model))


def _predictions(
    model: Model[Any],
    pairs: DataFrame,
    ends: tuple[str, str],
    name: str,
    with_raw_scores: Callable[[DataFrame], DataFrame],
) -> DataFrame:
    keys = {_SOURCE: as_text(pairs, ends[0]), _TARGET: as_text(pairs, ends[1])}
    prediction = model.on_scale(SPARK, F.col(_RAW)).cast("double").alias(name)
    own = (quoted(column) for column in pairs.columns if column != name)
    return with_raw_scores(pairs.withColumns(keys)).select(*own, prediction)


def _with_scores(fitted: Fitted, keyed: DataFrame) -> DataFrame:
    plan = fitted.network.plan
    asked = keyed.select(_SOURCE, _TARGET, F.lit(1.0)).toDF("source", "target", "weight")
    scores = plan.scores(fitted.scorer, plan.table(asked.dropna(), USER, ITEM)).frame()
    scored = keyed.join(scores.toDF(_SOURCE, _TARGET, _RAW), [_SOURCE, _TARGET], "left")
    return scored.fillna({_RAW: 0.0})


def _with_products(model: Model[Any], keyed: DataFrame) -> DataFrame:
    """What is unknown adds nothing."""
    assert model.factors is not None and model.user_step is not None
    score = F.lit(model.user_step.loss.mean)
    for key, side in zip((_SOURCE, _TARGET), model.factors, strict=True):
        keyed = keyed.join(side.frame().toDF(key, f"{key}_factors", f"{key}_bias"), key, "left")
        score += F.coalesce(f"{key}_bias", F.lit(0.0))
    product = dot_product(f"{_SOURCE}_factors", f"{_TARGET}_factors", model.factors.users.rank)
    return keyed.withColumn(_RAW, score + F.coalesce(product, F.lit(0.0)))
