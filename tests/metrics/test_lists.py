import numpy as np
import pytest
from sklearn import metrics

from socrec_spark.evaluation.list_quality import list_quality

ITEMS, TOP = 15, 5
chance = np.random.default_rng(0)
# Lists run from empty to longer than TOP, and truths from one item to more than TOP.
LISTS = {str(user): chance.permutation(ITEMS)[: user % 8].tolist() for user in range(44)}
TRUTH = {str(user): chance.permutation(ITEMS)[: 1 + user % 9].tolist() for user in range(40)}


def expected(listed, wanted):
    # Slots that a short list leaves empty are filled with items that nobody wants.
    shown = [*listed, *range(ITEMS, ITEMS + TOP)][:TOP]
    catalogue = np.arange(ITEMS + TOP)
    relevant, chosen = np.isin(catalogue, wanted), np.isin(catalogue, shown)
    scores = np.zeros(len(catalogue))
    scores[shown] = np.arange(TOP, 0, -1)
    hits = relevant[shown]
    precision_of_hits = metrics.average_precision_score(hits, scores[shown]) if hits.any() else 0
    return {
        "precision": metrics.precision_score(relevant, chosen),
        "recall": metrics.recall_score(relevant, chosen),
        "ndcg": metrics.ndcg_score([relevant], [scores], k=TOP),
        "map": precision_of_hits * hits.sum() / min(len(wanted), TOP),
        "hit_rate": float(hits.any()),
    }


def test_every_test_user_is_scored_as_scikit_learn_does(spark):
    lists = spark.createDataFrame(
        [(user, str(item), n) for user in LISTS for n, item in enumerate(LISTS[user], 1)],
        "user string, item string, rank int",
    )
    truth = spark.createDataFrame(
        [(user, str(item)) for user in TRUTH for item in TRUTH[user]], "user string, item string"
    )
    found = list_quality(lists, truth, TOP).collect()
    assert {(row.user, row.metric): row.total / row.weight for row in found} == pytest.approx(
        {
            (user, metric): value
            for user, wanted in TRUTH.items()
            for metric, value in expected(LISTS[user], wanted).items()
        }
    )
