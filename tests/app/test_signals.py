import os
import signal
import threading
import time

import pytest

from socrec_spark.app.signals import stoppable
from socrec_spark.errors import Stopped


def test_a_signal_cancels_sparks_job_and_leaves_the_jvm_usable(spark, tmp_path):
    tracker = spark.sparkContext.statusTracker()

    def signal_once_at_work():
        while not tracker.getActiveJobsIds():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGTERM)

    endless = spark.range(10**13, numPartitions=2).where("xxhash64(id) = 0")
    with pytest.raises(Stopped, match="SIGTERM"), stoppable():
        threading.Thread(target=signal_once_at_work, daemon=True).start()
        endless.write.parquet(str(tmp_path / "rows"))
    assert spark.range(3).count() == 3


def test_a_signal_that_arrives_in_a_finaliser_is_not_lost():
    class Interrupted:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(Stopped, match="SIGINT"), stoppable():
        Interrupted()
        time.sleep(30)
