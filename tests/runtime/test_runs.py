"""Serving a refresh's runs: their filters, reloading, and fetching."""

import json
import shutil
from pathlib import Path

import pytest

from socrec_spark import InputError, OnlineModel
from socrec_spark.storage.paths import Location
from tests.refresh.nightly import Nightly, socrec

QUICK = "--model", "md", "--no-gate", "--top", 6


@pytest.fixture(scope="module")
def nightly(spark, tmp_path_factory):
    """The run `plain` has no filter, and `filtered` has them all."""
    nightly = Nightly(tmp_path_factory.mktemp("nightly"))
    assert nightly.refresh("plain", *QUICK) == 0
    best = [row for row in nightly.rows("plain") if row["rank"] == 1]
    lists = {
        "allow-items": ["item", *(f"i{number}" for number in range(90))],
        "deny-items": ["item", *(row["item"] for row in best[:5])],
        "exclude": ["user,item", *(f"{row['user']},{row['item']}" for row in best)],
    }
    options = ["--include-seen", "--no-fill"]
    for name, lines in lists.items():
        (nightly.folder / name).write_text("\n".join(lines) + "\n")
        options += [f"--{name}", nightly.folder / name]
    assert nightly.refresh("filtered", *QUICK, *options) == 0
    for name in lists:
        (nightly.folder / name).unlink()
    return nightly


@pytest.fixture
def store(nightly, tmp_path):
    return shutil.copytree(nightly.output, tmp_path / "store")


def assert_serves(online, nightly, run_id):
    expected = {f"u{user}": [] for user in range(240)}
    for row in sorted(nightly.rows(run_id), key=lambda row: row["rank"]):
        expected[row["user"]].append((row["item"], row["score"], row["source"]))
    assert online.run_id == run_id
    assert {user: online.recommend(user, 6) for user in expected} == expected


def test_a_run_is_served_with_its_filters_until_another_is_current(nightly, store):
    online = OnlineModel.open(store)
    assert_serves(online, nightly, "filtered")
    assert online.recommend("stranger") == [] != online.recommend("stranger", fill=True)
    assert online.recommend("u1", allow_items=["i91", "i97"]) == []
    assert all(int(row.item[1:]) < 90 for row in online.similar_items("i1"))
    assert not online.reload()
    assert socrec("rollback", "--output", store) == 0
    shutil.rmtree(store / "runs" / "filtered")
    assert_serves(online, nightly, "filtered")
    assert online.reload()
    assert_serves(online, nightly, "plain")


@pytest.mark.parametrize("lost", ["model/arrays.bin", "filters/deny_items/*.parquet"])
def test_a_damaged_run_is_refused_and_the_open_one_stays(nightly, store, lost):
    (store / "CURRENT").write_text("plain")
    online = OnlineModel.open(store)
    next((store / "runs" / "filtered").glob(lost)).write_bytes(b"")
    (store / "CURRENT").write_text("filtered")
    with pytest.raises(InputError, match="missing or has changed"):
        online.reload()
    assert_serves(online, nightly, "plain")


def test_a_released_run_is_served_unless_its_filters_were_not_kept(tmp_path):
    released = Path(__file__).parents[1] / "fixtures" / "run-store-1" / "store"
    assert len(OnlineModel.open(released).recommend("u5", 5)) == 5
    run = shutil.copytree(released / "runs" / "released", tmp_path / "released")
    report = (run / "report.json").read_text()
    (run / "report.json").write_text(report.replace('"deny_items": null', '"deny_items": "no"'))
    with pytest.raises(InputError, match="filtered by --deny-items"):
        OnlineModel.open(run)


def test_fetch_follows_the_store_and_keeps_one_earlier_run(nightly, store, tmp_path, capsys):
    copy = tmp_path / "copy"
    assert socrec("fetch", store, "--output", copy) == 0
    online = OnlineModel.open(copy)
    assert_serves(online, nightly, "filtered")
    assert socrec("fetch", store, "--output", copy) == 0
    assert "had it already" in capsys.readouterr().out and not online.reload()
    again = shutil.copytree(store / "runs" / "plain", store / "runs" / "again")
    for run_id in ("plain", again.name):
        (store / "CURRENT").write_text(run_id)
        assert socrec("fetch", store, "--output", copy) == 0
        assert online.reload() and online.run_id == run_id
    assert {run.name for run in (copy / "runs").iterdir()} == {"plain", "again"}


def test_a_fetch_that_fails_changes_nothing(nightly, store, tmp_path, monkeypatch):
    copy, download, copied = tmp_path / "copy", Location.download, []
    assert socrec("fetch", store, "--output", copy) == 0
    before = sorted(copy.rglob("*"))

    def failing(location, target):
        if len(copied) == 3:
            raise OSError("the link is down")
        copied.append(download(location, target))

    (store / "CURRENT").write_text("plain")
    monkeypatch.setattr(Location, "download", failing)
    assert socrec("fetch", store, "--output", copy) == 1
    assert sorted(copy.rglob("*")) == before
    assert_serves(OnlineModel.open(copy), nightly, "filtered")


def test_fetch_writes_only_in_a_folder_of_its_own(nightly, store, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "CURRENT").write_text("my notes")
    for output in (tmp_path / "mine", store, store / "copy", nightly.output):
        assert socrec("fetch", store, "--output", output) == 2
    assert socrec("fetch", tmp_path / "mine", "--output", tmp_path / "copy") == 2
    assert (tmp_path / "mine" / "CURRENT").read_text() == "my notes"
    assert not (tmp_path / "copy").exists()
    manifest = store / "runs" / "filtered" / "manifest.json"
    listed = json.loads(manifest.read_text())
    listed["files"]["../../CURRENT"] = len("filtered")
    manifest.write_text(json.dumps(listed))
    assert socrec("fetch", store, "--output", tmp_path / "copy") == 2
