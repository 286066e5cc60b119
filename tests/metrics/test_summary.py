import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F
from scipy import stats
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from socrec_spark.evaluation.per_user import per_user, stacked
from socrec_spark.evaluation.rating_errors import rating_errors
from socrec_spark.evaluation.repeats import Spread, over_repeats
from socrec_spark.evaluation.summary import summarise, values_of

DEGREES = [0, 1, 5, 6, 29, 30]
BANDS = {"all": DEGREES, "1+": DEGREES[1:], "0": [0], "1-5": [1, 5], "6-29": [6, 29], "30+": [30]}
chance = np.random.default_rng(0)
USERS = pd.DataFrame({"user": np.arange(240).astype(str), "degree": DEGREES * 40})
USERS = USERS.assign(old=chance.random(240), new=chance.random(240))
PAIRS = USERS.loc[USERS.index.repeat(chance.integers(1, 9, 240)), ["user", "degree"]]
PAIRS["value"] = chance.integers(1, 6, len(PAIRS)).astype(float)
PAIRS["old"] = PAIRS.value + chance.normal(0, 1, len(PAIRS))
PAIRS["new"] = (PAIRS.value + PAIRS.old) / 2 + chance.normal(0, 0.5, len(PAIRS))
ERRORS = {"mae": mean_absolute_error, "rmse": root_mean_squared_error}


@pytest.fixture(scope="module")
def inputs(spark):
    users, pairs = (spark.createDataFrame(rows).localCheckpoint() for rows in (USERS, PAIRS))

    def scored(name):
        return rating_errors(pairs.withColumn("prediction", F.col(name)))

    models = {
        "old": scored("old").unionByName(per_user(users, recall=F.col("old"))),
        "new": scored("new").unionByName(per_user(users, recall=F.col("new"))),
        "twin": scored("old"),
        "perfect": scored("value"),
        "partial": per_user(users.where("degree = 5"), recall=F.col("new"), auc=F.col("new")),
    }
    return models, users.select("user", F.explode(F.array_repeat("user", F.expr("int(degree)"))))


@pytest.fixture(scope="module")
def summary(inputs):
    models, train = inputs
    return summarise(stacked(models), train, baseline="old")


@pytest.mark.parametrize("group", BANDS)
def test_errors_pool_over_pairs_and_the_rest_over_users(summary, group):
    pairs, users = (rows[rows.degree.isin(BANDS[group])] for rows in (PAIRS, USERS))
    expected = {name: error(pairs.value, pairs.new) for name, error in ERRORS.items()}
    assert values_of(summary, group)["new"] == pytest.approx(
        {**expected, "recall": users.new.mean()}
    )
    assert summary["new"]["rmse"][group].users == len(users)


@pytest.mark.parametrize(
    ("model", "group", "degrees"),
    [("new", "all", DEGREES), ("new", "6-29", [6, 29]), ("partial", "all", [5])],
)
def test_a_mean_over_users_gets_the_paired_t_interval(summary, model, group, degrees):
    users = USERS[USERS.degree.isin(degrees)]
    found = summary[model]["recall"][group].difference
    assert found.value == pytest.approx((users.new - users.old).mean())
    expected = stats.ttest_rel(users.new, users.old).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected)


@pytest.mark.parametrize(("metric", "power"), [("mae", 1), ("rmse", 2)])
def test_a_pooled_interval_agrees_with_the_jackknife_over_users(summary, metric, power):
    def gain(pairs):
        new, old = (np.abs(pairs[name] - pairs.value) ** power for name in ("new", "old"))
        return new.mean() ** (1 / power) - old.mean() ** (1 / power)

    without = [gain(PAIRS[PAIRS.user != user]) for user in USERS.user]
    margin = stats.t.ppf(0.975, 239) * np.sqrt(239 * np.var(without))
    found = summary["new"][metric]["all"].difference
    assert found.value == pytest.approx(gain(PAIRS))
    assert found.high - found.value == pytest.approx(margin, rel=0.01)


def test_equal_and_perfect_models_get_finite_intervals(summary):
    twin, perfect = (summary[model]["rmse"]["all"].difference for model in ("twin", "perfect"))
    assert (twin.low, twin.high) == pytest.approx((0, 0), abs=1e-7)
    assert perfect.low < -summary["old"]["rmse"]["all"].value < perfect.high < 0


def test_what_cannot_be_compared_is_left_out(summary):
    assert summary["old"]["mae"]["all"].difference is None
    assert summary["partial"]["auc"]["all"].difference is None
    assert list(summary["partial"]["auc"]) == ["all", "1+", "1-5"]


def test_the_baseline_is_optional(inputs, summary):
    models, train = inputs
    alone = summarise(stacked({"twin": models["twin"]}), train)["twin"]["mae"]["all"]
    assert alone.value == pytest.approx(summary["twin"]["mae"]["all"].value)
    assert alone.difference is None


def test_repeats_give_the_mean_and_sample_deviation():
    runs = [{"md": {"map": 1.0, "hamming": 0.5}}, {"md": {"map": 2.0}}, {"md": {"map": 3.0}}]
    assert over_repeats(runs) == {"md": {"map": Spread(2, 1, 3), "hamming": Spread(0.5, None, 1)}}
