"""After each real failure, CURRENT names a whole run and the next run succeeds."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from socrec_spark import InputError, read_current
from socrec_spark.spark.work_folder import WorkFolder
from socrec_spark.storage.paths import Location
from socrec_spark.storage.runs import RunStore
from tests.refresh.drivers import QUICK_JVM, driver
from tests.refresh.nightly import SMALL_MODEL, Nightly, socrec

PHASES = ("read", "clean", "warm start", "pfnf", "fit", "validate", "score", "write", "check")
OWN_JVM = ("--spark", f"spark.driver.extraJavaOptions={QUICK_JVM}")


def served_run(spark, nightly):
    """The current run's id, once every file of it has been checked and its lists read."""
    run = RunStore(Location(spark, nightly.output)).current()
    run.verify()
    assert read_current(spark, str(nightly.output)).count() == 240 * 20
    return run.id


def own_process(nightly, run_id, *options):
    arguments = nightly.arguments(run_id, *SMALL_MODEL, *OWN_JVM, *options)
    # A killed job cannot tidy its temporary files away.
    scratch = {"TMPDIR": str(nightly.folder), "SPARK_LOCAL_DIRS": str(nightly.folder)}
    return driver([sys.executable, "-m", "socrec_spark", *arguments], os.environ | scratch)


@pytest.fixture
def nightly(spark, tmp_path):
    nightly = Nightly(tmp_path)
    assert nightly.refresh("first", *SMALL_MODEL) == 0
    return nightly


def in_phase(name):
    return lambda entry: entry.get("phase") == name


@pytest.mark.slow
def test_a_later_job_clears_a_killed_jobs_work_folder_and_no_live_one(spark, nightly):
    work = nightly.folder / "work"
    as_tasks = ("--work-dir", work, "--set", "local_threads=false")
    with own_process(nightly, "killed", *as_tasks) as job:
        job.wait_for(in_phase("fit"))
        job.process.send_signal(signal.SIGSTOP)
        (left,) = work.iterdir()
        # However long a live job has been silent.
        for file in left.iterdir():
            os.utime(file, (0, 0))
        WorkFolder(spark, str(work))
        assert left.exists()
        assert job.kill() == -signal.SIGKILL
    assert served_run(spark, nightly) == "first" and left.exists()
    with own_process(nightly, "next", *as_tasks) as job:
        job.finish()
    assert served_run(spark, nightly) == "next" and not left.exists()


@pytest.mark.slow
@pytest.mark.parametrize(("number", "exit_status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_during_a_spark_job(spark, nightly, number, exit_status):
    # The join plan runs one Spark job after another.
    with own_process(nightly, "stopped", "--plan", "join") as job:
        job.wait_for(in_phase("clean"))
        time.sleep(0.5)
        assert job.signal(number) == exit_status
    assert [json.loads(line) for line in job.lines][-1]["message"] == f"stopped by {number.name}"
    status = nightly.status("stopped")
    assert (status["outcome"], status["exit_status"]) == ("failed", exit_status)
    assert served_run(spark, nightly) == "first"
    assert not list((nightly.output / "_socrec" / "work").iterdir())


@pytest.mark.slow
def test_a_refresh_whose_jvm_ends_first_still_writes_its_status(nightly):
    with own_process(nightly, "stopped", "--plan", "join") as job:
        job.wait_for(in_phase("clean"))
        (jvm,) = psutil.Process(job.process.pid).children()
        jvm.terminate()
        assert "Traceback" not in job.process.stdout.read()
        assert job.process.wait() == 1
    assert nightly.status("stopped")["outcome"] == "failed"


@pytest.mark.heavy
@pytest.mark.parametrize("phase", PHASES)
def test_a_driver_killed_before_it_publishes(spark, nightly, phase):
    with own_process(nightly, "killed") as job:
        job.wait_for(in_phase(phase))
        assert job.kill() == -signal.SIGKILL
    assert served_run(spark, nightly) == "first"
    assert nightly.refresh("next", *SMALL_MODEL) == 0
    assert served_run(spark, nightly) == "next"


@pytest.mark.heavy
@pytest.mark.parametrize("sign", ["", "manifest.json"], ids=["moved in", "manifest written"])
def test_a_driver_killed_while_it_publishes(spark, nightly, sign):
    with own_process(nightly, "killed") as job:
        job.wait_for(in_phase("publish"))
        while not (nightly.run("killed") / sign).exists():
            assert job.process.poll() is None
            time.sleep(0.0005)
        assert job.kill() == -signal.SIGKILL
    assert served_run(spark, nightly) in ("first", "killed")
    assert nightly.refresh("killed", *SMALL_MODEL) == 0
    assert served_run(spark, nightly) == "killed"


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk]
    mounted = subprocess.run(command, capture_output=True, text=True)
    if mounted.returncode:
        pytest.skip(f"cannot mount a small tmpfs: {mounted.stderr.strip()}")
    yield disk
    # A writer that failed may have left a file open in the JVM.
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.heavy
def test_a_full_disk(spark, small_disk, tmp_path, capsys):
    nightly = Nightly(tmp_path, small_disk / "store")
    assert nightly.refresh("first", *SMALL_MODEL) == 0
    a_run = shutil.disk_usage(small_disk).used
    ballast = small_disk / "ballast"
    for share in (0, 0.1, 0.4, 0.7, 0.95):
        ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free - int(share * a_run)))
        assert nightly.refresh(f"full-{share}", *SMALL_MODEL) == 1
        said = capsys.readouterr().err
        assert "No space left on device" in said and "Traceback" not in said
        assert served_run(spark, nightly) == "first"
        if share:
            assert nightly.status(f"full-{share}")["outcome"] == "failed"
        ballast.unlink()
    assert nightly.refresh("next", *SMALL_MODEL) == 0
    assert served_run(spark, nightly) == "next"


@pytest.mark.heavy
@pytest.mark.parametrize("table", ["recommendations", "model/item-factors"])
def test_a_missing_part_file_of_the_current_run(spark, nightly, table):
    assert nightly.refresh("damaged", *SMALL_MODEL) == 0
    next((nightly.run("damaged") / table).glob("part-*")).unlink()
    with pytest.raises(InputError, match="damaged"):
        served_run(spark, nightly)

    # The damaged run's figures still guard the next.
    whole = nightly.ratings
    nightly.write(whole[:1000], nightly.friends)
    assert nightly.refresh("short", *SMALL_MODEL) == 3
    nightly.write(whole, nightly.friends)
    assert nightly.refresh("next", *SMALL_MODEL) == 0
    assert served_run(spark, nightly) == "next" and nightly.facts("next")["why_cold"]
    assert socrec("rollback", "--output", nightly.output) == 0
    assert served_run(spark, nightly) == "first"


@pytest.mark.heavy
def test_a_missing_part_file_of_the_input(spark, nightly):
    parts = nightly.folder / "parts"
    ratings = spark.read.csv(str(nightly.folder / "ratings.csv"), header=True, inferSchema=True)
    ratings.repartition(3).write.parquet(str(parts))
    next(parts.glob("part-*")).unlink()
    assert nightly.refresh("short", *SMALL_MODEL, "--interactions", parts) == 3
    assert served_run(spark, nightly) == "first"
    assert nightly.refresh("next", *SMALL_MODEL) == 0
