from dataclasses import replace

import numpy as np
import pytest

from socrec_spark.evaluation.repeats import Spread
from socrec_spark.reproduction.smd import claims, experiments, trials
from socrec_spark.reproduction.smd.published import FOLDS, PUBLISHED
from socrec_spark.reproduction.smd.trials import BANDS, Fold
from tests import oracles


def matrix(world, table):
    rows = (row.values() for row in table.arrow().to_pylist())
    return np.nan_to_num(world.matrix(rows, world.items))


def test_each_pair_is_held_out_of_exactly_one_fold(world, network):
    trainings = [Fold(number, 0, None).of(network)[0] for number in range(FOLDS)]
    trained_on = sum(matrix(world, training.liked) for training in trainings)
    assert (trained_on == (FOLDS - 1) * world.adjacency).all()


def test_ranking_scores_by_degree_equal_the_dense_formula(world, network):
    fold = Fold(2, 0, None)
    owned = matrix(world, fold.of(network)[0].liked)
    catalogue, degrees = owned.any(axis=0), owned.sum(axis=1)
    test = (world.adjacency - owned)[:, catalogue] * (degrees > 0)[:, None]
    owned = owned[:, catalogue]
    shares = [(0.7, world.friendships), (0.3, oracles.tastes(owned, 0.2))]
    places = oracles.positions(oracles.diffusion(owned, p=0.6, relationships=shares), owned)
    scores = (places * test).sum(1) / test.sum(1).clip(1) / (catalogue.sum() - degrees)
    [found] = trials.scores_by_degree(fold, [trials.model("smd2", p=0.6, q=0.7)], network)
    tested = test.any(axis=1)
    assert found["all"] == pytest.approx(scores[tested].mean(), abs=1e-4)
    in_band = tested & (degrees >= 6) & (degrees <= 10)
    assert found["6-10"] == pytest.approx(scores[in_band].mean(), abs=1e-4)
    counts = trials.fold_counts(fold, network)
    assert (counts["users"], counts["pairs"]) == (tested.sum(), test.sum())


def test_p_and_q_are_chosen_on_training_rows_alone(world, network):
    fold = Fold(0, 0, None)
    training, _ = fold.of(network)
    inner, validation = fold.validation(network)
    used = matrix(world, inner.liked) + matrix(world, validation)
    assert validation.summary.size and (used <= matrix(world, training.liked)).all()


@pytest.mark.parametrize("rises", [True, False])
def test_a_trend_is_judged_by_its_direction(bench, network, rises):
    paper = PUBLISHED["filmtrust"]
    results = experiments.run(bench, network, paper, experiments.QUICK, seed=0)
    best = dict(zip(BANDS if rises else reversed(BANDS), trials.TENTHS, strict=False))
    by_p = {
        p: {band: Spread(1 + abs(p - at), None, 1) for band, at in best.items()}
        for p in trials.TENTHS
    }
    judged = {claim.text: claim for claim in claims.judge(replace(results, by_p=by_p), paper)}
    verdict = judged["The smaller the degree, the smaller the best p"].verdicts["reconstruction"]
    assert verdict.held is rises
