"""A store's life, on any file system: `python -m tests.storage.store_scenario URI CONF_JSON`.

It has a process of its own because S3's jars must be there when the JVM starts.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from socrec_spark.app.session import start_session
from socrec_spark.errors import InputError
from socrec_spark.storage import locks
from socrec_spark.storage.atomic import read_one_version
from socrec_spark.storage.output import staged_output, write_table
from socrec_spark.storage.paths import Location
from socrec_spark.storage.runs import RunStore, read_current


def live_through(root):
    spark, store = root.spark, RunStore(root / "store")

    def refresh(run_id, rows):
        with store.attempt(run_id) as attempt:
            if attempt.run is None:
                write_table(spark.range(rows), attempt.folder / "recommendations")
        return attempt.outcome

    def rows_served():
        return read_current(spark, str(store.root)).count()

    assert (refresh("a", 1), refresh("b", 2), rows_served()) == ("published", "published", 2)
    assert refresh("b", 9) == "unchanged"
    store.publish_table("lists")
    assert (store.rollback().id, rows_served()) == ("a", 1)
    store.publish_table("lists")
    assert spark.table("lists").count() == 1

    # A killed holder of the lock only delays the others, who then take turns.
    locks.LEASE_SECONDS = 12
    (store.root / "_socrec" / "lock" / "killed").write_text("")
    with ThreadPoolExecutor() as pool:
        list(pool.map(refresh, ["c", "d"], [3, 3]))
    assert store.current() == store.runs()[-1] and rows_served() == 3

    seen, enough = set(), Event()

    def watch():
        while not enough.is_set():
            seen.add(read_one_version(store.root / "CURRENT"))

    with ThreadPoolExecutor() as pool:
        watching = pool.submit(watch)
        try:
            for run_id in "cdcd":
                store.rollback(run_id)
        finally:
            enough.set()
        watching.result()
    assert seen == {"c", "d"}

    (store.current().location / "recommendations").glob("part-*")[0].delete()
    with pytest.raises(InputError, match="damaged"):
        rows_served()
    (store.root / "runs" / "a" / "notes.txt").write_text("mine")
    assert (refresh("e", 5), rows_served()) == ("published", 5)
    assert sorted(store.prune(1)) == ["a", "b", "c", "d"]
    assert (store.root / "runs" / "a").files() == {"notes.txt": 4}

    for rows in (1, 2):
        with staged_output(root / "out", True, []) as staging:
            write_table(spark.range(rows), staging / "links")
    assert spark.read.parquet((root / "out" / "links").escaped).count() == 2
    assert [entry.name for entry in (root / "out").children()] == ["_socrec-files.json", "links"]


if __name__ == "__main__":
    live_through(Location(start_session("scenario", None, json.loads(sys.argv[2])), sys.argv[1]))
