import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from socrec_spark.errors import GateError, InputError, SettingsError, SocrecError
from socrec_spark.storage import locks, runs
from socrec_spark.storage.catalog import publish_table
from socrec_spark.storage.paths import Location
from socrec_spark.storage.runs import RunStore, read_current

PART = "recommendations/part-0"


class Killed(BaseException):
    pass


@pytest.fixture
def store(spark, tmp_path):
    return RunStore(Location(spark, tmp_path / "store"))


def write(attempt, text=None):
    (attempt.folder / PART).write_text(text or attempt.run_id)


def refresh(store, run_id, text=None):
    with store.attempt(run_id) as attempt:
        if attempt.run is None:
            write(attempt, text)
    return attempt.outcome


def served(store):
    store.current().verify()
    return (store.root / "runs" / (store.root / "CURRENT").read_text() / PART).read_text()


def ids(store):
    return [run.id for run in store.runs()]


def test_the_current_lists_are_read_and_verified(spark, store):
    with pytest.raises(InputError, match="run refresh first"):
        read_current(spark, str(store.root))
    with store.attempt() as attempt:
        spark.range(6, numPartitions=2).write.parquet(str(attempt.folder / "recommendations"))
    lists = attempt.run.location / "recommendations"
    (lists / "notes.txt").write_text("mine")
    assert read_current(spark, str(store.root)).count() == 6
    lists.glob("part-*")[0].delete()
    with pytest.raises(InputError, match="damaged"):
        read_current(spark, str(store.root))


def test_manifests_come_in_order_with_parents_and_facts(store):
    for run_id in "zy":
        with store.attempt(run_id) as attempt:
            write(attempt)
            attempt.facts |= {"rows": 1, "input": "ftp://me:pw@h/x"}
    assert [(run.id, run.parent) for run in store.runs()] == [("z", None), ("y", "z")]
    assert store.current().facts == {"rows": 1, "input": "ftp://h/x"}
    assert store.current().files == {PART: 1}


def test_a_retry_repeats_nothing_but_repairs_damage(store):
    assert [refresh(store, "a", text) for text in "12"] == ["published", "unchanged"]
    assert served(store) == "1"
    (store.current().location / PART).delete()
    assert (refresh(store, "a", "3"), served(store)) == ("published", "3")
    assert len(store.statuses.of("a")) == 3


@pytest.mark.parametrize(
    ("error", "outcome", "exit_status"),
    [(GateError("rows fell"), "refused", 3), (OSError("disk full"), "failed", 1)],
)
def test_a_failure_is_recorded_and_publishes_nothing(store, error, outcome, exit_status):
    refresh(store, "a")
    with pytest.raises(type(error)), store.attempt("b") as attempt:
        write(attempt)
        raise error
    status = json.loads((store.root / "attempts" / "b" / "latest.json").read_text())
    assert (status["outcome"], status["exit_status"]) == (outcome, exit_status)
    assert status["error"] == str(error)
    assert (served(store), ids(store), attempt.folder.exists()) == ("a", ["a"], False)
    assert refresh(store, "c") == "published"
    assert (refresh(store, "b"), served(store)) == ("superseded", "c")


def test_a_slow_run_keeps_its_parent_and_does_not_move_current_backwards(store):
    refresh(store, "parent")
    with store.attempt("slow") as slow:
        write(slow)
        refresh(store, "fast")
        assert store.prune(1) == []
    assert (slow.outcome, served(store)) == ("superseded", "fast")
    assert store.prune(1) == ["parent", "slow"]


def test_runs_at_once_leave_whole_runs_and_the_newest_current(store):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda job: refresh(store, *job), ["a1", "a2", "b3", "b4"]))
    assert sorted(ids(store)) == ["a", "b"]
    assert store.current() == store.runs()[-1]
    assert not any(run.damaged_files() for run in store.runs())


@pytest.mark.parametrize("dies_writing", ["b", "manifest.json", "CURRENT"])
def test_a_kill_while_publishing_leaves_the_old_run_current(store, monkeypatch, dies_writing):
    refresh(store, "a")
    write_text = Path.write_text

    def write_or_die(file, text, **options):
        if file.name.startswith(f".{dies_writing}."):
            write_text(file, text[:1])
            raise Killed
        write_text(file, text, **options)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "write_text", write_or_die)
        patch.setattr(Path, "unlink", lambda self, missing_ok: None)
        patch.setattr(Location, "delete", lambda self: None)
        refresh(store, "b")
    assert served(store) == "a"
    assert (refresh(store, "b"), served(store)) == ("published", "b")


def test_a_silent_attempt_is_swept_and_cannot_publish_its_remains(store, monkeypatch):
    with pytest.raises(SocrecError, match="stalled"), store.attempt("a") as stalled:
        write(stalled)
        monkeypatch.setattr(runs, "ABANDONED_AFTER_SECONDS", -60)
        refresh(store, "b")
        assert store.statuses.of("a")[0]["outcome"] == "killed"
        (stalled.folder / "report.json").write_text("{}")
    assert ids(store) == ["b"]


def test_rollback_skips_damaged_runs_and_survives_a_retry(store):
    for run_id in "abc":
        refresh(store, run_id)
    (store.root / "runs" / "b" / PART).write_text("longer")
    assert (store.rollback().id, served(store), ids(store)) == ("a", "a", ["a"])
    assert (refresh(store, "c"), store.prune(1), served(store)) == ("superseded", [], "a")
    for target, complaint in [(None, "no earlier"), ("b", "damaged"), ("x", "no run x")]:
        with pytest.raises(InputError, match=complaint):
            store.rollback(target)
    assert (store.rollback("c").id, served(store)) == ("c", "c")


def test_pruning_leaves_what_we_did_not_write(store):
    for run_id in "abcd":
        refresh(store, run_id)
    foreign = ["a/recommendations/notes.txt", "mine/manifest.json", "readme"]
    for name in foreign:
        (store.root / "runs" / name).write_text("{}")
    assert store.prune(2) == ["a", "b"]
    assert [name for name in (store.root / "runs").files() if name[0] not in "cd"] == foreign
    with pytest.raises(SettingsError, match="did not write"):
        refresh(store, "mine")


@pytest.mark.parametrize("run_id", ["", "..", "a/b", "_a", "12:00"])
def test_a_run_id_is_one_plain_name(store, run_id):
    with pytest.raises(SettingsError, match="run id"):
        refresh(store, run_id)


def test_someone_elses_current_file_is_not_replaced(store):
    (store.root / "CURRENT").write_text("MANIFEST-000004")
    with pytest.raises(SettingsError, match="no socrec job wrote"):
        refresh(store, "a")


def test_a_lease_outlasts_a_dead_holder_and_admits_one_at_a_time(store):
    (store.root / "dead").write_text("")
    os.utime((store.root / "dead").local_path, (0, 0))
    events = []

    def hold(_):
        with locks.lease(store.root) as check:
            events.append("in")
            time.sleep(0.05)
            check()
            events.append("out")

    with ThreadPoolExecutor() as pool:
        list(pool.map(hold, range(2)))
    assert events == ["in", "out"] * 2 and store.root.children() == []


def test_a_stalled_holder_learns_that_its_lease_is_gone(store, monkeypatch):
    with locks.lease(store.root) as check, monkeypatch.context() as patch:
        later = time.time() + locks.LEASE_SECONDS
        patch.setattr(locks.time, "time", lambda: later)
        with pytest.raises(SocrecError, match="lost the lock"):
            check()


def test_a_table_is_replaced_only_by_a_whole_one(spark, tmp_path):
    folder = Location(spark, tmp_path / "it's $HOME")
    try:
        for rows in (1, 2, 3):
            publish_table(spark.range(rows, numPartitions=1), "served", folder)
        assert len((folder / "default.served").children()) == 2
        with pytest.raises(Exception, match="broken"):
            failing = spark.range(1).where("raise_error('broken') IS NULL")
            publish_table(failing, "served", folder)
        with pytest.raises(SettingsError, match="has the columns"):
            publish_table(spark.range(1).toDF("other"), "served", folder)
        assert spark.table("served").count() == 3
    finally:
        spark.sql("DROP TABLE IF EXISTS served")


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("theirs", "not made by socrec"), ("a b", "give TABLE"), ("absent.t", "no database")],
)
def test_a_table_that_is_not_ours_is_refused(spark, store, name, complaint):
    spark.sql("CREATE TABLE theirs (id BIGINT) USING parquet")
    try:
        with pytest.raises(SettingsError, match=complaint):
            publish_table(spark.range(1), name, store.root)
    finally:
        spark.sql("DROP TABLE theirs")
