"""Refreshes on the cluster, each of which loses an executor in the middle of its fit."""

import pytest

from tests.refresh.drivers import QUICK_JVM, driver
from tests.refresh.nightly import Nightly, assert_same_lists

EISR = ("--model", "eisr", "--set", "rank=4", "--set", "reg=2", "--set", "tol=0", "--top", 5)


def is_sweep(entry):
    return entry.get("progress", {}).get("what") == "sweep"


@pytest.mark.parametrize(
    ("plan", "sweeps"),
    [
        pytest.param("broadcast", 100, marks=pytest.mark.cluster),
        pytest.param("join", 3, marks=pytest.mark.cluster),
        pytest.param("join", 100, marks=pytest.mark.heavy),
    ],
)
def test_results_equal_local_modes_though_an_executor_dies(spark, cluster, tmp_path, plan, sweeps):
    options = [*EISR, "--set", f"max_iter={sweeps}", "--set", "shrinkage=4", "--no-gate"]
    local, remote = Nightly(tmp_path / "local"), Nightly(tmp_path / "cluster")
    assert local.refresh("a", *options) == 0

    command = cluster.command(
        *("--driver-java-options", QUICK_JVM),
        *("--conf", f"spark.executor.extraJavaOptions={QUICK_JVM} -XX:+UseSerialGC"),
        *("--conf", "spark.log.level=WARN"),
        *remote.arguments("a", *options, "--plan", plan),
    )
    with driver(command, cluster.driver_environment) as job:
        job.wait_for(is_sweep)
        cluster.executors()[0].kill()
        printed = job.finish()

    assert "Lost executor" in printed
    expected, report = local.json("a", "report.json"), remote.json("a", "report.json")
    assert (report["plan"]["name"], report["plan"]["runs_on"]) == (plan, "executors")
    assert len(report["model"]["objective"]) == sweeps
    assert report["model"]["objective"] == pytest.approx(expected["model"]["objective"], rel=1e-5)
    assert_same_lists(remote.rows("a"), local.rows("a"))
    assert remote.rows("a", "popular") == local.rows("a", "popular")
    assert not list(remote.output.rglob("_work"))
