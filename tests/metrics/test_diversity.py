import math
import random
from collections import Counter
from itertools import combinations
from statistics import fmean

import pytest

from socrec_spark.evaluation.diversity import diversity
from socrec_spark.evaluation.per_user import stacked

chance = random.Random(0)
LISTS = [chance.sample("abcdefghi", length) for length in [*[1, 2, 3, 4, 5] * 4, 8]]
TRAIN = [(str(user), item) for user in range(30) for item in chance.sample("bcdefghijkl", 3)]


@pytest.fixture(scope="module")
def lists(spark):
    rows = [(str(u), item, n) for u, items in enumerate(LISTS) for n, item in enumerate(items, 1)]
    return spark.createDataFrame(rows, "user string, item string, rank int").localCheckpoint()


@pytest.fixture(scope="module")
def train(spark):
    return spark.createDataFrame(TRAIN, "user string, item string").localCheckpoint()


def pairwise(top):
    full = [set(items[:top]) for items in LISTS if len(items) >= top]
    return fmean(1 - len(one & other) / top for one, other in combinations(full, 2))


def test_hamming_is_the_mean_over_pairs_of_full_lists(lists, train):
    every = {top: diversity(stacked({"one": lists}), train, top)["one"] for top in (1, 5, 8)}
    found = {top: values["hamming"] for top, values in every.items() if "hamming" in values}
    assert found == pytest.approx({top: pairwise(top) for top in (1, 5)})


def test_coverage_and_novelty_follow_their_definitions(lists, train):
    owners = Counter(item for _, item in TRAIN)
    shown = [item for items in LISTS for item in items[:3] if item in owners]
    assert diversity(stacked({"one": lists, "other": lists.limit(9)}), train, 3)[
        "one"
    ] == pytest.approx(
        {
            "hamming": pairwise(3),
            "coverage": len(set(shown)) / len(owners),
            "novelty": fmean(-math.log2(owners[item] / 30) for item in shown),
        }
    )


def test_one_list_of_unknown_items_has_only_coverage(lists, train):
    lone = lists.limit(1).selectExpr("user", "'a' item", "1 rank")
    assert diversity(stacked({"lone": lone}), train, 1) == {"lone": {"coverage": 0}}
