from dataclasses import replace

import numpy as np
import pytest

from socrec_spark.evaluation.repeats import Spread
from socrec_spark.reproduction.eisr import claims, experiments, links, trials
from socrec_spark.reproduction.eisr.experiments import AS_PUBLISHED, COLUMNS
from socrec_spark.reproduction.eisr.published import MEASURES, METHODS, METRICS, PUBLISHED
from tests import oracles
from tests.plans import dense, model


def pairs_of(table):
    return {(row["source"], row["target"]) for row in table.arrow().to_pylist()}


def test_the_sample_keeps_users_with_five_friends_in_the_whole_network(world, network):
    kept = (world.friendships > 0).sum(axis=1) >= 5
    users = {user for user, is_kept in zip(world.users, kept, strict=True) if is_kept}
    sample = links.with_friends(network, 5)
    assert 0 < len(users) < len(world.users)
    assert pairs_of(sample.interactions) == {
        pair for pair in pairs_of(network.interactions) if pair[0] in users
    }
    assert pairs_of(sample.social.friendships) == {
        pair for pair in pairs_of(network.social.friendships) if set(pair) <= users
    }


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("wanted", [40, 300, 10**6])
def test_no_threshold_comes_nearer_to_the_wanted_links(world, network, measure, wanted):
    scores = np.triu(oracles.link_scores(world.friendships, measure)).astype(np.float32)
    attainable = [(scores > cut).sum() for cut in np.unique(scores)[:-1]]
    counts = links.count_links(network.social, measure, wanted)
    assert counts.possible == (scores > 0).sum()
    assert abs(counts.kept - wanted) == min(abs(count - wanted) for count in attainable)


def test_a_split_is_disjoint_and_complete(world, network):
    training, test = trials.split(network, 60, seed=3)
    assert (dense(world, training.ratings) + dense(world, test) == world.ratings).all()
    assert training.ratings.summary.size / network.ratings.summary.size == pytest.approx(0.6, 0.1)


@pytest.mark.parametrize(("name", "lam"), [("heats", 0), ("hybrid", 0.5)])
def test_a_diffusion_predicts_the_weighted_mean_of_own_ratings(world, network, name, lam):
    # So little training leaves pairs that no mass reaches, and users without a rating.
    training, test = trials.split(network, 15, seed=0)
    ratings, asked = dense(world, training.ratings), dense(world, test) > 0
    owned = (ratings > 0).astype(float)
    per_user, per_item = owned.sum(1, keepdims=True), owned.sum(0).clip(1)
    sent = (owned / per_item**lam).T @ (owned / per_user.clip(1)) * per_item ** (lam - 1)
    mass, has_none = owned @ sent, per_user == 0
    own_mean = ratings.sum(1, keepdims=True) / per_user.clip(1)
    usual = np.where(has_none, ratings.sum() / owned.sum(), own_mean)
    expected = np.where(mass > 0, ratings @ sent / mass.clip(1e-12), usual)
    assert (asked & has_none).any() and (asked & ~has_none & (mass == 0)).any()
    predicted = dense(world, trials.predictor(training, model(name))(test))
    np.testing.assert_allclose(predicted[asked], expected[asked], rtol=1e-5)


def test_the_published_gains_and_tables_bear_out_the_claims_on_errors(bench, network):
    paper = PUBLISHED["douban"]
    ours = experiments.run(bench, network, paper, experiments.QUICK, seed=0)

    def verdicts(swap):
        tables = {
            training: {
                swap.get(method, method): {
                    metric: Spread(paper.error(training, method, metric), None, 1)
                    for metric in METRICS
                }
                for method in METHODS
            }
            for training in paper.errors
        }
        theirs = replace(ours, scale=experiments.EisrScale(), errors=dict.fromkeys(COLUMNS, tables))
        return {c.text: c.verdicts[AS_PUBLISHED].held for c in claims.judge(theirs, paper)[:10]}

    assert all(verdicts({}).values())
    swapped = verdicts({"PMF": "SR", "SR": "PMF"})
    assert {text for text, held in swapped.items() if not held} == {"SR beats PMF", "HP beats PMF"}
