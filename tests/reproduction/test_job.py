import json
from functools import partial

import pytest

from socrec_spark.app.jobs.reproduce import run
from socrec_spark.errors import InputError, SettingsError
from socrec_spark.job_settings.reproduce import ReproduceJob
from socrec_spark.recorder import Recorder
from socrec_spark.reproduction.bench import Bench
from socrec_spark.reproduction.eisr import links, trials
from socrec_spark.spark.runners import Tasks
from socrec_spark.storage.journal import Journal
from socrec_spark.storage.output import JOURNAL
from tests.plans import model


@pytest.fixture(scope="module")
def data(world, tmp_path_factory):
    """Last.fm and FilmTrust, each in its publisher's notation."""
    folder = tmp_path_factory.mktemp("data")
    ratings = world.interaction_rows()
    friends = [row[:2] for row in world.social_rows("social")]

    def write(name, rows, separator=" ", end="\n"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("".join(separator.join(map(str, row)) + end for row in rows))

    plays = [(user, item, 2 * 10 ** (int(rating) - 1)) for user, item, rating in ratings]
    write("lastfm/user_artists.dat", [("userID", "artistID", "weight"), *plays], "\t", "\r\n")
    write("lastfm/user_friends.dat", [("userID", "friendID"), *friends], "\t", "\r\n")
    write("filmtrust/ratings.txt", ratings)
    write("filmtrust/trust.txt", [(*pair, 1) for pair in friends])
    return folder


@pytest.fixture
def reproduce(spark, data, tmp_path):
    def reproduce(paper, dataset, output="out"):
        given = {"data": str(data), "output": str(tmp_path / output), "quick": True}
        summary = run(ReproduceJob.parse({"paper": paper, "dataset": dataset, **given}))
        return summary, json.loads((tmp_path / output / "report.json").read_text())

    return reproduce


def test_eisr_sets_our_errors_beside_the_papers(reproduce, world, tmp_path):
    summary, report = reproduce("eisr", "lastfm")
    found, page = report["metrics"]["lastfm"], (tmp_path / "out" / "report.html").read_text()
    sampled = (world.friendships > 0).sum(axis=1) >= 5
    assert found["size"]["ratings"] == world.adjacency[sampled].sum()
    for column in ("paper's settings", "defaults"):
        rmse = found["errors"][column]["80"]["EISR-RAI"]["rmse"]["mean"]
        assert f"{rmse:.4f}" in page and f"{rmse:.4f}" in summary
        assert found["ranks"][column]["50"]["rmse"] == rmse
    assert "0.5201" in page
    as_published = found["errors"]["paper's settings"]["80"]
    assert found["betas"]["0"]["0"]["mae"] == as_published["PMF"]["mae"]["mean"]
    assert found["betas"]["0.0002"]["0"]["mae"] == as_published["SR"]["mae"]["mean"]
    verdicts = [
        v["held"] for claim in report["claims"]["lastfm"] for v in claim["verdicts"].values()
    ]
    assert page.count("NOT HELD") == verdicts.count(False)
    assert page.count("<img") == len(list((tmp_path / "out" / "plots").glob("*.svg"))) == 6


def test_a_stopped_run_resumes_to_the_same_results(reproduce, tmp_path, monkeypatch):
    _, unbroken = reproduce("smd", "filmtrust", "unbroken")
    record, recorded = Journal.__setitem__, []

    def stop_at_the_fourth(journal, key, value):
        recorded.append(key)
        if len(recorded) == 4:
            raise KeyboardInterrupt
        record(journal, key, value)

    monkeypatch.setattr(Journal, "__setitem__", stop_at_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        reproduce("smd", "filmtrust")
    assert [entry.name for entry in (tmp_path / "out").iterdir()] == [JOURNAL]
    _, resumed = reproduce("smd", "filmtrust")
    assert not set(recorded[:3]) & set(recorded[3:])
    assert resumed["counts"]["journal"] == {"units_resumed": 3}
    assert (resumed["metrics"], resumed["claims"]) == (unbroken["metrics"], unbroken["claims"])
    assert not (tmp_path / "out" / JOURNAL).exists()


def test_spark_tasks_give_what_threads_give(spark, bench, network):
    sample = links.with_friends(network, 5)
    links.count_links(sample.social, "rai", 100)
    models = [model("eisr-paper", rank=4, max_iter=2), model("hybrid")]
    units = {seed: partial(trials.errors_of, models, 80, seed, fit_too=False) for seed in range(2)}
    as_tasks = Bench("made up", Tasks(spark), {}, Recorder()).run("errors", sample, units)
    assert as_tasks == bench.run("errors", sample, units)
    assert as_tasks[0] != as_tasks[1]


def test_a_missing_data_set_is_named_before_any_work(reproduce, tmp_path):
    with pytest.raises(InputError, match=r"douban/ratings\.txt.*docs/datasets\.md"):
        reproduce("eisr", None)
    assert not (tmp_path / "out").exists()


def test_another_papers_data_set_is_refused(reproduce):
    with pytest.raises(SettingsError, match="uses epinions and filmtrust"):
        reproduce("smd", "lastfm")
