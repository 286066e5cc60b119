"""Leaving edges out of the last pass changes no list."""

import numpy as np
import pytest

from socrec_spark.algebra.scorer import Selection
from socrec_spark.graph.pfnf import find_links
from socrec_spark.kernels import pruning, scoring
from socrec_spark.settings.links import LinkSettings
from tests import oracles
from tests.plans import dense, in_arrays, lists_of, scorer_of


def skewed_world(seed, users=300, items=400):
    """A few hits and a long tail, which is where edges can be left out."""
    world, random = oracles.random_world(seed, users, items), np.random.default_rng(seed)

    def drawn(rows, columns):
        return random.random((rows, columns)) < np.outer(
            random.pareto(2, rows) + 0.3, 2 / random.permutation(np.arange(2, columns + 2))
        )

    held = drawn(users, items)
    held[random.integers(0, users, items), np.arange(items)] = True
    held[~held.any(axis=1), 0] = True
    world.ratings = held.astype(float)
    world.social["social"] = drawn(users, users) * (1 - np.eye(users))
    return world


@pytest.fixture
def doubtful(monkeypatch):
    """Prunes every batch. Holds how many places each one left to be scored in full."""
    monkeypatch.setattr(pruning, "_FEW_EDGES", 0)
    monkeypatch.setattr(pruning, "_PULL_COST", 0.01)
    monkeypatch.setattr(scoring, "_PRUNED_EDGE_COST", 0)
    counts, keep_best_pruned = [], pruning.keep_best_pruned

    def counted(*arguments):
        places = keep_best_pruned(*arguments)
        counts.append(len(places))
        return places

    monkeypatch.setattr(pruning, "keep_best_pruned", counted)
    return counts


@pytest.mark.parametrize("lam", [1, 0.5, 0])
@pytest.mark.parametrize("top", [1, 5])
def test_diffusion_lists_equal_the_formula(doubtful, lam, top):
    for seed in range(4):
        world = skewed_world(seed)
        network = in_arrays(world, slices=1 + seed % 2)
        expected = oracles.diffusion(world.adjacency, lam, 1) * (1 - world.adjacency)
        lists = network.plan.best(
            scorer_of(network, "hybrid", lam=lam),
            Selection(network.liked, top, hidden=network.liked),
        )
        ranks, scores = (dense(world, lists.table(weight)) for weight in ("rank", "score"))
        assert lists_of(ranks) == oracles.best(expected, top)
        np.testing.assert_allclose(scores, expected * (ranks > 0), rtol=1e-6)
    assert sum(doubtful) > 100


@pytest.mark.parametrize(("measure", "threshold"), [("rai", 0.2), ("aa", 1.1)])
def test_links_equal_the_formula_by_top_and_by_threshold(doubtful, measure, threshold):
    for seed in range(4):
        world = skewed_world(seed)
        social, expected = in_arrays(world).social, oracles.link_scores(world.friendships, measure)

        def found(weight, social=social, world=world, **rule):
            settings = LinkSettings.parse({"measure": measure, **rule})
            return dense(world, find_links(social, settings.link_rule).table(weight))

        assert lists_of(found("rank", top=3)) == oracles.best(expected, 3)
        above = expected * (expected.astype(np.float32) > np.float32(threshold))
        np.testing.assert_allclose(found("score", threshold=threshold), above, rtol=1e-6)
    assert sum(doubtful) > 20
