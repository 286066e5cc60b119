"""CURRENT on a store that cannot rename one file over another, as ABFS cannot."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from socrec_spark.storage.paths import Location
from socrec_spark.storage.runs import RunStore

PART = "recommendations/part-0"


class Killed(BaseException):
    pass


@pytest.fixture(params=["viewfs", "plain"])
def store(request, spark, tmp_path):
    """Hadoop's mount table over the local disk. `plain` has no AbstractFileSystem."""
    table = tmp_path.name.replace("_", "-")
    conf = {
        "fs.plain.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme",
        f"fs.viewfs.mounttable.{table}.link./disk": tmp_path.as_uri(),
    }
    for name, value in conf.items():
        spark.conf.set(name, value)
    yield RunStore(Location(spark, f"{request.param}://{table}/disk/store"))
    for name in conf:
        spark.conf.unset(name)


def refresh(store, run_id):
    with store.attempt(run_id) as attempt:
        (attempt.folder / PART).write_text(run_id)


def test_current_is_never_missing(store, tmp_path):
    for run_id in "ab":
        refresh(store, run_id)
    pointer, enough = tmp_path / "store" / "CURRENT", Event()

    def watch():
        while not enough.wait(0.0001):
            assert pointer.exists()

    with ThreadPoolExecutor() as pool:
        watching = pool.submit(watch)
        try:
            for run_id in "ababa":
                store.rollback(run_id)
                assert pointer.read_text() == run_id
        finally:
            enough.set()
        watching.result()
    assert not list(tmp_path.rglob("*.tmp"))
    assert json.loads((store.root / "attempts/b/latest.json").read_text())["outcome"] == "published"


def test_a_kill_while_current_is_empty_loses_nothing(store, monkeypatch):
    refresh(store, "a")
    write_text = Location.write_text

    def open_and_die(file, text):
        write_text(file, "" if file.name == "CURRENT" else text)
        if file.name == "CURRENT":
            raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Location, "write_text", open_and_die)
        refresh(store, "b")
    assert store.current().id == "b"
    with store.attempt("c") as attempt:
        assert (store.root / "CURRENT").read_text() == attempt.parent.id == "b"
        (attempt.folder / PART).write_text("c")
