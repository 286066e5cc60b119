from itertools import combinations

import numpy as np
import pytest

from socrec_spark.metrics.tables import hamming, rating_errors
from socrec_spark.reproduction.findings import all_lower
from tests.plans import dense


def test_errors_are_pooled_over_pairs(world, network):
    errors = (world.ratings - 2.5)[world.ratings > 0]
    found = rating_errors(network.ratings.map(lambda _: 2.5), network.ratings)
    assert found == pytest.approx({"mae": abs(errors).mean(), "rmse": np.sqrt((errors**2).mean())})


def test_hamming_is_the_mean_over_pairs_of_full_lists(world, network):
    in_order = (world.adjacency.cumsum(axis=1) * world.adjacency)[world.adjacency > 0]
    ranks = network.liked.weighted(in_order)
    lists = [set(np.flatnonzero(row)[:8]) for row in dense(world, ranks) if row.max() >= 8]
    assert 2 < len(lists) < len(world.users)
    expected = np.mean([1 - len(one & other) / 8 for one, other in combinations(lists, 2)])
    assert hamming(ranks, 8) == pytest.approx(expected)
    assert hamming(ranks, 1000) is None


@pytest.mark.parametrize(
    ("pairs", "held"),
    [([(1, 2), (3, 4)], True), ([(1, 2), (4, 3)], False), ([(1, 1)], False), ([], False)],
)
def test_a_comparison_holds_only_if_it_is_strict_everywhere(pairs, held):
    assert all_lower(pairs).held is held
