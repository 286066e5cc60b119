import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from socrec_spark.evaluation.link_quality import link_quality
from socrec_spark.evaluation.ranking import ranking_score

chance = np.random.default_rng(0)
# Few distinct scores, so most tie. The first `held_out` candidates are the held-out ones.
CASES = {str(n): (chance.integers(0, 1 + n % 4, 6 + n), 1 + n % 5) for n in range(20)}
CASES["all held out"] = (np.array([1, 0]), 2)


@pytest.fixture(scope="module")
def positions(spark):
    rows = [
        (user, str(other), float(rankdata(-scores)[other]), len(scores))
        for user, (scores, held_out) in CASES.items()
        for other in range(held_out)
    ]
    return spark.createDataFrame(rows, "user string, item string, position double, candidates long")


def test_ranking_score_is_the_mean_depth_of_a_users_test_items(positions):
    def depth(scores, score):
        return ((scores > score).sum() + ((scores == score).sum() + 1) / 2) / len(scores)

    assert {row.user: row.total for row in ranking_score(positions).collect()} == pytest.approx(
        {
            user: np.mean([depth(scores, score) for score in scores[:held_out]])
            for user, (scores, held_out) in CASES.items()
        }
    )


def test_link_auc_equals_scikit_learn_and_precision_counts_empty_lists(spark, positions):
    rows, expected = [], {}
    for user, (scores, held_out) in CASES.items():
        best = [other for other in np.argsort(-scores, kind="stable")[:3] if scores[other] > 0]
        rows += [(user, str(other), rank) for rank, other in enumerate(best, 1)]
        expected[user, "precision"] = sum(other < held_out for other in best) / 3
        if held_out < len(scores):
            expected[user, "auc"] = roc_auc_score(np.arange(len(scores)) < held_out, scores)
    links = spark.createDataFrame(rows, "user string, friend string, rank int")
    found = link_quality(positions.withColumnRenamed("item", "friend"), links, 3).collect()
    assert {(row.user, row.metric): row.total for row in found} == pytest.approx(expected)
