"""Refresh, fetch, roll back, read: `python -m tests.refresh.scenario FOLDER URI CONF_JSON [TABLE]`.

It has a process of its own because S3's jars, and the kind of catalog, are fixed as Spark starts.
It leaves its settings in URI/job.toml.
"""

import json
import sys
from pathlib import Path

import tomli_w

from socrec_spark import OnlineModel, RecommenderModel, read_current
from socrec_spark.app.session import start_session
from socrec_spark.storage.paths import Location
from socrec_spark.storage.runs import RunStore
from tests.refresh.nightly import Nightly, socrec


def live_through(folder, uri, conf, table=None):
    spark = start_session("scenario", None, json.loads(conf))
    nightly, config, output = Nightly(folder), f"{uri}/job.toml", f"{uri}/store"
    settings = {"interactions": nightly.inputs[1], "social": nightly.inputs[3], "output": output}
    settings |= {"model": "eisr-rank", "rank": 8, "spark": json.loads(conf)}
    Location(spark, config).write_text(tomli_w.dumps(settings))
    store, to_table = RunStore(Location(spark, output)), ["--table", table] if table else []

    def newcomers_rows():
        served = read_current(spark, output)
        if table:
            spark.catalog.refreshTable(table)
            assert sorted(spark.table(table).collect()) == sorted(served.collect())
        return served.where("user = 'newcomer'").count()

    assert socrec("refresh", "--config", config, "--run-id", "a", *to_table) == 0
    nightly.write([*nightly.ratings, ("newcomer", "i0", 5)], nightly.friends)
    assert socrec("refresh", "--config", config, "--run-id", "b", *to_table) == 0
    second = store.current()
    assert (second.id, second.parent, second.facts["why_cold"]) == ("b", "a", None)
    assert newcomers_rows() == 20
    copy = Path(folder, "fetched")
    properties = (word for pair in json.loads(conf).items() for word in ("--spark", "=".join(pair)))
    assert socrec("fetch", output, "--output", copy, *properties) == 0
    with RecommenderModel.load(str(second.location)) as loaded:
        for lists in (read_current(spark, output), loaded.recommend(20, "newcomer")):
            rows = (
                lists.where("user = 'newcomer'").orderBy("rank").select("item", "score", "source")
            )
            assert OnlineModel.open(copy).recommend("newcomer") == rows.collect()
    assert socrec("rollback", "--output", output, *to_table) == 0
    assert (store.current().id, newcomers_rows()) == ("a", 0)

    texts = [name for name in store.root.files() if name.endswith((".json", ".html"))]
    assert "runs/b/report.json" in texts
    assert not any("not-a-real-secret" in (store.root / name).read_text() for name in texts)


if __name__ == "__main__":
    live_through(*sys.argv[1:])
