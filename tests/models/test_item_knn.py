import numpy as np
import pytest
from implicit.nearest_neighbours import CosineRecommender
from scipy import sparse

from socrec_spark.algebra.scorer import Selection
from tests import oracles
from tests.plans import dense, in_arrays, in_spark, scorer_of


def all_scores(world, network, **parameters):
    scorer = scorer_of(network, "item-knn", **parameters)
    lists = network.plan.best(scorer, Selection(network.liked, None, hidden=network.seen))
    return dense(world, lists.table("score"))


def world_with_few_ties(seed, users=400, items=60):
    random = np.random.default_rng(seed)
    held = random.random((users, items)) < np.outer(
        random.random(users), random.random(items) + 0.2
    )
    held[~held.any(axis=1), 0] = True
    ids = ([f"{number:04}" for number in range(count)] for count in held.shape)
    return oracles.World(*ids, held * 5.0)


@pytest.mark.filterwarnings("ignore::implicit.utils.ParameterWarning")
@pytest.mark.parametrize("neighbours", [5, 59])
def test_without_shrinkage_the_lists_are_those_of_implicit(neighbours):
    for seed in range(3):
        world = world_with_few_ties(seed)
        liked = sparse.csr_matrix(world.adjacency.astype(float))
        # It counts an item among its own neighbours.
        theirs = CosineRecommender(K=neighbours + 1)
        theirs.fit(liked, show_progress=False)
        ours = all_scores(world, in_arrays(world), neighbours=neighbours, shrinkage=0)
        # Where an item's last neighbour ties with the next, either may be kept.
        unit = world.adjacency / np.sqrt(world.adjacency.sum(axis=0))
        cosines = np.pad(-np.sort(-unit.T @ unit), ((0, 0), (0, 1)), constant_values=-1)
        is_tied = np.isclose(cosines[:, neighbours], cosines[:, neighbours + 1], rtol=1e-6)
        users = np.flatnonzero(~world.adjacency[:, is_tied].any(axis=1))
        assert len(users) > 100
        for user, scores in zip(users, ours[users], strict=True):
            items, expected = theirs.recommend(user, liked[user], N=10)
            items, expected = items[expected > 0], expected[expected > 0]
            np.testing.assert_allclose(scores[items], expected, rtol=1e-5)
            np.testing.assert_allclose(np.sort(scores)[::-1][: len(items)], expected, rtol=1e-5)
            assert len(items) == min(10, np.count_nonzero(scores))


@pytest.mark.parametrize("engine", [None, pytest.param("join", marks=pytest.mark.slow)])
def test_shrinkage_follows_the_formula(request, engine):
    world = oracles.random_world(3, users=25, items=30)
    network = (
        in_spark(request.getfixturevalue("spark"), world, engine) if engine else in_arrays(world)
    )
    liked, sizes = world.adjacency, np.sqrt(world.adjacency.sum(axis=0) + 4)
    similarities = liked.T @ liked / np.outer(sizes, sizes) * (1 - np.eye(30))
    found = all_scores(world, network, shrinkage=4)
    np.testing.assert_allclose(found, liked @ similarities * (1 - liked), rtol=1e-5)
