import json
import os
import sys

import pytest

from socrec_spark.app.jvm import spark_home
from tests.processes import LOOPBACK
from tests.refresh.drivers import QUICK_JVM, ROOT, run_to_the_end


def scenario_then_plain_spark_submit(folder, uri, conf, *table):
    """What a last refresh prints, whose settings only Spark can fetch."""
    conf = conf | {"spark.driver.extraJavaOptions": QUICK_JVM}
    environment = os.environ | {
        "PYTHONPATH": str(ROOT),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": LOOPBACK,
    }
    scenario = [sys.executable, "-m", "tests.refresh.scenario", folder, uri, json.dumps(conf)]
    run_to_the_end(*scenario, *table, cwd=folder, env=environment)
    return run_to_the_end(
        *(spark_home() / "bin" / "spark-submit", "--master", "local[2]"),
        *(word for name, value in conf.items() for word in ("--conf", f"{name}={value}")),
        *(ROOT / "jobs" / "refresh.py", "--config", f"{uri}/job.toml", "--run-id", "c"),
        *(word for name in table for word in ("--table", name)),
        cwd=folder,
        env=environment,
    )


@pytest.mark.remote
@pytest.mark.parametrize("kind", ["hdfs", "s3"])
def test_refresh_twice_roll_back_and_read(kind, request, tmp_path):
    store = request.getfixturevalue(kind)
    printed = scenario_then_plain_spark_submit(tmp_path, f"{store.uri}/refreshes", store.conf)
    assert "warm start from run a" in printed and "Published run c" in printed
    assert "not-a-real-secret" not in printed


@pytest.mark.heavy
def test_a_table_in_a_hive_metastore_follows_the_current_run(tmp_path):
    conf = {"spark.sql.catalogImplementation": "hive"}
    printed = scenario_then_plain_spark_submit(tmp_path, f"file:{tmp_path}", conf, "lists")
    assert "The table lists shows the current run" in printed
    # The version before is kept only if this job found the table that the last one left.
    assert len(list((tmp_path / "store" / "tables" / "default.lists").iterdir())) == 2
