"""What is decided without Spark: the settings, the grid, and the summing up of splits."""

import pytest

from socrec_spark.errors import InputError, SettingsError
from socrec_spark.evaluation.comparison import sections_of
from socrec_spark.evaluation.summary import Difference, Estimate
from socrec_spark.evaluation.tuning import ranked
from socrec_spark.job_settings.studies import EvaluateJob, TuneJob

FILES = {"interactions": "r", "social": "s", "output": "o"}


def points(**given):
    return [candidate.point for candidate in TuneJob.parse(FILES | given).candidates()]


def test_models_side_by_side_stay_themselves_and_the_baseline_joins_them():
    models = EvaluateJob.parse(
        FILES | {"model": ("smd,md", "smd"), "p": 0.3, "baseline": "popular"}
    ).models
    assert list(models) == ["popular", "smd", "md"]
    assert (models["smd"].p, models["md"].p) == (0.3, 1)


@pytest.mark.parametrize(
    ("job", "given", "said"),
    [
        (
            EvaluateJob,
            {"test": "t", "split": "k-fold", "metrics": "rmse,auc"},
            ["--split", "rmse needs", "auc"],
        ),
        (
            EvaluateJob,
            {"measure": "rai", "model": "md"},
            ["--interactions does not", "--model does not"],
        ),
        (EvaluateJob, {"baseline": "cn"}, ["must be a model"]),
        (EvaluateJob, {"model": "smd,eisr", "social": {}}, ["smd is a social", "eisr is a social"]),
        (TuneJob, {"metric": "mae"}, ["--grid is required", "mae needs"]),
        (
            TuneJob,
            {"grid": {"seed": "1,2", "p": "0..1", "reg": "log:0..1"}},
            ["--grid seed", "needs --trials", "above 0"],
        ),
        (TuneJob, {"model": "smd", "grid": {"p": "0.5,2"}}, ["p = '2'"]),
        (TuneJob, {"model": "smd", "grid": {"shares.work": "0.5"}}, ["no such relationship"]),
    ],
)
def test_every_settings_problem_is_named_at_once(job, given, said):
    with pytest.raises(SettingsError) as caught:
        job.parse(FILES | given)
    assert [words for words in said if words not in str(caught.value)] == []


def test_a_grid_is_every_combination_once_in_the_parameters_own_types():
    grid = {"pfnf_top": "5,none,5", "shares": {"taste": [0.5]}, "normalize": "false"}
    assert points(model="smd", grid=grid) == [
        {"pfnf_top": top, "normalize": False, "shares.taste": 0.5} for top in (5, None)
    ]


def test_random_trials_follow_the_seed_and_their_ranges():
    grid = {"reg": "log:0.01..100", "rank": "2..9", "similarity": "pcc,graph"}
    drawn = points(model="eisr", grid=grid, trials=200)
    assert drawn[:20] == points(model="eisr", grid=grid, trials=20)
    assert drawn[:20] != points(model="eisr", grid=grid, trials=20, seed=1)
    assert {point["rank"] for point in drawn} == set(range(2, 10))
    assert all(0.01 <= point["reg"] <= 100 for point in drawn)
    assert 70 < sum(point["reg"] < 1 for point in drawn) < 130


@pytest.mark.parametrize(("metric", "order"), [("rmse", [1, 4, 3, 2]), ("ndcg", [3, 1, 4, 2])])
def test_trials_rank_by_their_mean_with_failures_last(metric, order):
    trials = ranked([{}] * 4, [[1.0, 0.0, 2.0, 2.0], [3.0, "no edge", 4.0, 2.0]], metric)
    assert [trial["trial"] for trial in trials] == order
    with pytest.raises(InputError, match="no edge"):
        ranked([{}], [["no edge"]], metric)


def test_splits_are_averaged_without_narrowing_the_interval():
    def split(value):
        ours = Estimate(value, 10, Difference(value, value - 1, value + 1))
        return {"base": {"ndcg": {"all": Estimate(0.0, 10)}}, "new": {"ndcg": {"all": ours}}}

    sections = sections_of([split(1.0), split(3.0)], "base")
    assert sections["metrics"] == {"base": {"ndcg": 0}, "new": {"ndcg": 2}}
    assert sections["spread"]["new"]["ndcg"] == {"deviation": pytest.approx(2**0.5), "splits": 2}
    assert sections["differences"]["models"] == {
        "new": {"ndcg": {"all": {"value": 2, "low": 1, "high": 3}}}
    }
