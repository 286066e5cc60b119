import zlib

import numpy as np
import pytest

from socrec_spark.evaluation.holdout import Holdout
from socrec_spark.spark.analytics.communities import communities
from tests.evaluation.studies import HOSTILE, run_job, write_rows, write_world
from tests.oracles import from_rows
from tests.plans import AS_IN_THE_PAPERS


@pytest.fixture
def files(spark, tmp_path):
    return write_world(tmp_path)


def test_a_stopped_run_resumes_and_reports_the_mean_of_its_folds(files, tmp_path, monkeypatch):
    given = {
        "interactions": files["interactions"],
        "social": {HOSTILE: files["social"]},
        **{"model": "smd,md", "metrics": "ranking_score", "split": "k-fold", "folds": 2},
    }
    score, calls = Holdout.score, []

    def stop_at_the_second_fold(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return score(*arguments)

    monkeypatch.setattr(Holdout, "score", stop_at_the_second_fold)
    with pytest.raises(KeyboardInterrupt):
        run_job("evaluate", tmp_path / "out", **given)
    report, printed = run_job("evaluate", tmp_path / "out", **given)

    assert len(calls) == 3
    folds = list(report["splits"].values())
    assert (
        sum(fold["counts"]["test"]["pairs"] for fold in folds)
        == report["counts"]["unsplit"]["rows"]
    )
    values = [fold["metrics"]["md"]["ranking_score"] for fold in folds]
    assert list(report["metrics"]) == ["smd", "md"]
    assert report["metrics"]["md"] == {"ranking_score": pytest.approx(np.mean(values))}
    assert report["spread"]["md"]["ranking_score"]["deviation"] == pytest.approx(
        np.std(values, ddof=1)
    )
    gap = report["metrics"]["md"]["ranking_score"] - report["metrics"]["smd"]["ranking_score"]
    assert report["differences"]["models"]["md"]["ranking_score"]["all"]["value"] == pytest.approx(
        gap
    )
    assert f"{np.mean(values):.4f} ±" in printed
    page = (tmp_path / "out" / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page


def test_link_measures_are_compared_for_the_users_asked(files, tmp_path):
    users = write_rows(tmp_path / "users.tsv", [[f"u{number}"] for number in range(10)])
    given = {"social": files["social"], "measure": "rai,cn", "users": users, "test_share": 0.5}
    report, _ = run_job("evaluate", tmp_path / "out", **given)
    assert {name: list(found) for name, found in report["metrics"].items()} == {
        "rai": ["auc", "precision"],
        "cn": ["auc", "precision"],
    }
    assert 0 < report["groups"]["cn"]["auc"]["all"]["users"] <= 10


@pytest.mark.slow
def test_a_community_share_equals_its_cliques_given_as_a_relationship(
    graphframes_jars, spark, tmp_path
):
    files = write_world(tmp_path)
    groups = [range(start, start + 6) for start in range(0, 30, 6)]
    rings = [(f"u{a}", f"u{b}") for group in groups for a in group for b in group if 0 < b - a < 4]
    friends = write_rows(tmp_path / "friends.tsv", [*rings, ("u5", "u6")])
    both_ways = [pair[::way] for pair in [*rings, ("u5", "u6")] for way in (1, -1)]
    labels = communities(from_rows(spark, both_ways, "user friend")).collect()
    cliques = [(a, b) for a, one in labels for b, other in labels if one == other and a != b]
    assert set(cliques) != set(both_ways)
    given = {
        "interactions": files["interactions"],
        "model": "smd",
        "p": 0.3,
        "repeats": 2,
        "metrics": "ranking_score",
    }
    derived, _ = run_job(
        "evaluate", tmp_path / "a", social=friends, shares={"community": 0.5}, **given
    )
    social = {"social": friends, "cliques": write_rows(tmp_path / "cliques.tsv", cliques)}
    written, _ = run_job(
        "evaluate", tmp_path / "b", social=social, shares={"cliques": 0.5}, **given
    )
    assert derived["metrics"]["smd"] == pytest.approx(written["metrics"]["smd"])


@pytest.mark.slow
def test_filmtrust_gives_the_reference_values(real_data, spark, tmp_path):
    rows = [line.split() for line in (real_data / "filmtrust/ratings.txt").read_text().splitlines()]
    parts = {"interactions": [], "test": []}
    for row in rows:
        parts["interactions" if zlib.crc32(":".join(row[:2]).encode()) % 5 else "test"].append(row)
    report, _ = run_job(
        "evaluate",
        tmp_path / "out",
        **{name: write_rows(tmp_path / name, part) for name, part in parts.items()},
        social=str(real_data / "filmtrust/trust.txt"),
        model="popular,heats,hybrid,md,smd,smd2",
        metrics="ranking_score,ndcg",
        **AS_IN_THE_PAPERS,
    )
    scores = {"heats": 0.06907, "hybrid": 0.02641, "md": 0.02537, "smd": 0.02480, "smd2": 0.02475}
    assert {name: report["metrics"][name]["ranking_score"] for name in scores} == pytest.approx(
        scores, abs=1e-5
    )
    gains = {"popular": 0.6086, "md": 0.6262, "smd": 0.6231}
    assert {name: report["groups"][name]["ndcg"]["1+"]["value"] for name in gains} == pytest.approx(
        gains, abs=1e-4
    )
