from dataclasses import asdict

import numpy as np
import pyarrow.parquet as pq
import pytest

from socrec_spark.models.auto.search import searched
from socrec_spark.models.trial import Trial
from socrec_spark.recorder import Recorder
from socrec_spark.refresh.fitting import VALIDATION, Fitting
from socrec_spark.refresh.validation import Validation
from socrec_spark.runtime.saved import MODEL
from socrec_spark.spark import saving, training
from socrec_spark.storage.manifest import Run
from socrec_spark.storage.paths import Location
from tests.oracles import World, from_rows
from tests.plans import factors_and_biases, in_arrays, model
from tests.refresh.nightly import tasteful_rows

SETTINGS = model(
    "eisr-rank", rank=8, beta_explicit=0, beta_implicit=0, reg=1, confidence=5, tol=0, min_rating=0
)
RATINGS = tasteful_rows(users=48, items=36, tastes=3, each=7)[0]


def network_of(spark, ratings):
    events = from_rows(spark, ratings, "user item value")
    return training.assemble(events, {}, [SETTINGS], Recorder())[0]


def night(network, folder, parent=None, keeps_sweeps=False):
    fitting = Fitting(network, SETTINGS, parent, keeps_sweeps)
    refit = fitting.published(cold_every=30)
    fitting.validate(refit, folder)
    saving.save(training.Trained(refit.fitted, {}), folder / MODEL)
    return Run(folder, 0, None, "", {}, {"lineage": asdict(refit.lineage)})


def pairs_of(table):
    return {(row.source, row.target) for row in table.frame().collect()}


@pytest.fixture(scope="module")
def network(spark):
    return network_of(spark, RATINGS)


@pytest.fixture(scope="module")
def parent(spark, network, tmp_path_factory):
    return night(network, Location(spark, tmp_path_factory.mktemp("parent")))


def test_no_twin_nor_its_ancestor_learns_from_a_held_out_pair(spark, network, parent, tmp_path):
    held_out = pairs_of(Validation(network, SETTINGS.seed).trial.truth)
    altered = [(*row[:2], 100 if row[:2] in held_out else row[2]) for row in RATINGS]
    other = network_of(spark, altered)
    other_parent = night(other, Location(spark, tmp_path / "first"))
    night(other, Location(spark, tmp_path / "altered"), other_parent)
    night(network, Location(spark, tmp_path / "plain"), parent)

    def factors(folder):
        runs = (tmp_path / run / folder / "user-factors" for run in ("altered", "plain"))
        return [pq.read_table(run).sort_by("id")["factors"].to_pylist() for run in runs]

    assert np.allclose(*factors(VALIDATION), atol=1e-6)
    assert not np.allclose(*factors(MODEL), atol=1e-2)


def test_a_held_out_pair_stays_so_and_is_none_that_the_search_chooses_on(
    spark, network, monkeypatch
):
    held_out = pairs_of(Validation(network, 0).trial.truth)
    fewer = Validation(network_of(spark, RATINGS[70:]), 0)
    assert pairs_of(fewer.trial.truth) == held_out & {row[:2] for row in RATINGS[70:]} != set()
    chosen_on, ndcg = set(), Trial.ndcg

    def noting(trial, *arguments):
        chosen_on.add(trial.truth)
        return ndcg(trial, *arguments)

    monkeypatch.setattr(Trial, "ndcg", noting)
    searched(network, model("auto", rank=2))
    (truth,) = chosen_on
    assert pairs_of(truth) and not held_out & pairs_of(truth)


def test_newcomers_who_have_only_new_items_get_factors(spark, parent):
    island = [(f"x{user}", f"y{item}", 5) for user in range(6) for item in range(6)]
    refit = Fitting(network_of(spark, RATINGS + island), SETTINGS, parent, False).published(30)
    assert refit.why_cold is None
    users, items = (factors_and_biases(side)[0] for side in refit.fitted.model.factors)
    # Ids are in text order, so the island's come last.
    assert (users[-6:] @ items[-6:].T).min() > 0.5


def test_a_renamed_catalogue_starts_cold(spark, parent):
    renamed = [(user, f"new-{item}", value) for user, item, value in RATINGS]
    refit = Fitting(network_of(spark, renamed), SETTINGS, parent, False).published(30)
    assert "no factors" in refit.why_cold


@pytest.mark.parametrize(("keeps_sweeps", "sweeps"), [(False, 2), (True, 10)])
def test_a_warm_fit_is_short_unless_its_length_was_set(network, parent, keeps_sweeps, sweeps):
    refit = Fitting(network, SETTINGS, parent, keeps_sweeps).published(30)
    assert (len(refit.fitted.model.objective), refit.lineage.warm_runs) == (sweeps, 1)


def test_one_pair_is_too_few_to_validate():
    network = in_arrays(World(["u"], ["i"], np.ones((1, 1))))
    assert Validation(network, 0).fit(SETTINGS, None) is None
