import tomllib

import pandas as pd
import pytest

from socrec_spark.errors import NotFiniteError
from socrec_spark.evaluation import tuning
from socrec_spark.job_settings.jobs import RecommendJob, TrainJob
from socrec_spark.job_settings.refresh import RefreshJob
from tests.evaluation.studies import run_job, write_rows, write_world

SEARCH = {"model": "smd", "grid": {"p": "0.1,0.5,1"}, "metric": "ranking_score", "max_users": 12}


@pytest.fixture(scope="module")
def tuned(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tune")
    files = write_world(folder)
    report, _ = run_job("tune", folder / "out", **files, **SEARCH, lam=0.9, plan="broadcast")
    return files, folder / "out", report


def test_every_trial_is_written_and_the_best_is_a_config(tuned):
    files, output, report = tuned
    trials = pd.read_parquet(output / "trials")
    assert sorted(trials.p) == [0.1, 0.5, 1]
    assert trials.ranking_score.nunique() == 3
    config = tomllib.loads((output / "best.toml").read_text())
    assert config == {"model": "smd", "lam": 0.9, "p": trials.p[trials.ranking_score.idxmin()]}
    inputs = {"interactions": files["interactions"], "social": files["social"], "output": "o"}
    for job in TrainJob, RecommendJob, RefreshJob:
        assert job.parse(config | inputs).parameters.p == config["p"]
    assert report["counts"]["validation"]["users"] == 12


@pytest.mark.slow
def test_the_winner_scores_on_the_test_rows_as_evaluate_does(tuned, tmp_path):
    files, output, report = tuned
    config = tomllib.loads((output / "best.toml").read_text())
    evaluated, _ = run_job("evaluate", tmp_path / "out", **files, **config)
    assert report["metrics"]["smd"] == pytest.approx(evaluated["metrics"]["smd"])


@pytest.mark.slow
def test_trials_ignore_the_test_rows_their_batch_and_a_stop(tuned, tmp_path, monkeypatch):
    files, _, report = tuned
    fit, fits = tuning.fit, []

    def stop_at_the_third(network, settings):
        fits.append(settings.p)
        if len(fits) == 3:
            raise KeyboardInterrupt
        return fit(network, settings)

    monkeypatch.setattr(tuning, "_WALKS_AT_ONCE", 2)
    monkeypatch.setattr(tuning, "fit", stop_at_the_third)
    given = {"interactions": files["interactions"], "social": files["social"], "lam": 0.9, **SEARCH}
    with pytest.raises(KeyboardInterrupt):
        run_job("tune", tmp_path / "out", **given)
    resumed, _ = run_job("tune", tmp_path / "out", **given)
    assert fits == [0.1, 0.5, 1, 1]
    values = [
        {trial["trial"]: trial["value"] for trial in one["tuning"]["trials"]}
        for one in (report, resumed)
    ]
    assert values[0] == pytest.approx(values[1])


@pytest.mark.slow
def test_a_trial_that_cannot_be_fitted_is_recorded(spark, tmp_path):
    files = write_world(tmp_path)
    strangers = write_rows(tmp_path / "strangers.tsv", [("x", "y")])
    given = {"interactions": files["interactions"], "social": strangers, **SEARCH}
    report, printed = run_job("tune", tmp_path / "out", **given)
    assert report["tuning"]["best"]["parameters"] == {"p": 1}
    assert "2 could not be measured" in printed
    assert pd.read_parquet(tmp_path / "out" / "trials").error.str.contains("same ids").sum() == 2


@pytest.mark.slow
def test_a_trial_over_a_limit_or_not_finite_does_not_end_the_search(spark, tmp_path, monkeypatch):
    files, fit = write_world(tmp_path), tuning.fit

    def diverge_once(network, settings):
        if settings.max_degree == 3:
            raise NotFiniteError("the factors are not finite")
        return fit(network, settings)

    monkeypatch.setattr(tuning, "fit", diverge_once)
    given = {"model": "md", "grid": {"max_degree": "2,3,none"}, "max_steps": 500}
    report, _ = run_job("tune", tmp_path / "out", interactions=files["interactions"], **given)
    best, diverged, too_long = report["tuning"]["trials"]
    assert (best["parameters"], best["value"] >= 0) == ({"max_degree": 2}, True)
    assert "not finite" in diverged["error"] and "the limit is" in too_long["error"]
