"""Each family has its own parameters."""

import pytest

from socrec_spark import MD, Recommender, SettingsError
from socrec_spark.job_settings.jobs import RecommendJob
from socrec_spark.job_settings.studies import EvaluateJob, TuneJob

FILES = {"interactions": "ratings.csv", "social": "friends.csv", "output": "out"}


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: MD(rank=8),
        lambda: Recommender(model="pmf", rank=8).setParams(model="md"),
        lambda: RecommendJob.parse(FILES | {"model": "md", "rank": 8}),
        lambda: EvaluateJob.parse(FILES | {"model": "md,smd", "rank": 8}),
        lambda: TuneJob.parse(FILES | {"model": "md", "grid": {"rank": "4,8"}}),
    ],
)
def test_a_parameter_that_no_chosen_model_has_is_refused(attempt):
    with pytest.raises(SettingsError, match=r"rank is not a parameter of md.*but of auto, bias"):
        attempt()


def test_among_several_models_each_takes_what_it_has():
    models = EvaluateJob.parse(FILES | {"model": "md,smd,eisr", "rank": 8, "p": 0.5}).models
    assert (models["md"].p, models["smd"].p, models["eisr"].rank) == (1, 0.5, 8)
    assert not hasattr(models["md"], "rank") and not hasattr(models["eisr"], "p")


def test_an_estimators_defaults_are_its_models_own():
    ranks = [Recommender(model=name).getOrDefault("rank") for name in ("eisr", "eisr-rank", "auto")]
    assert ranks == [50, 64, None]
    changed = Recommender(model="eisr", rank=7, seed=3)
    changed.clear(changed.rank)
    assert (changed.getOrDefault("rank"), changed.getOrDefault("seed")) == (50, 3)
    assert not MD().isDefined("rank")
