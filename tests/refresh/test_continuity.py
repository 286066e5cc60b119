import uuid

import numpy as np
import pytest

from socrec_spark.compat import session_folder
from socrec_spark.errors import GateError
from socrec_spark.job_settings.refresh import GateSettings
from socrec_spark.recorder import Recorder
from socrec_spark.refresh import continuity
from socrec_spark.refresh.continuity import Continuity
from socrec_spark.refresh.gate import Gate
from socrec_spark.runtime.saved import Saved
from socrec_spark.spark import saving, training
from socrec_spark.storage.paths import Location
from tests.plans import model

DAYS = 100


def log_of(spark, first, last, dated=True, user="id % 300", item="pmod(hash(id), 2000)"):
    """A hundred events a day."""
    rows = spark.range(100 * first, 100 * last)
    times = ["double(id div 100) * 86400 time"] if dated else []
    return rows.selectExpr(f"{user} user", f"{item} item", *times)


def compare(before, now, since=(None, None), **settings):
    def night(events, day):
        own = model("popular", since=day and day * 86400, **settings)
        trained = training.train(events, {}, own, Recorder())
        return trained, Continuity(events, trained.fitted.network, own)

    trained, last_night = night(before, since[0])
    folder = Location(before.sparkSession, session_folder(before.sparkSession) / uuid.uuid4().hex)
    saving.save(trained, folder)
    saved, tonight = Saved.read(folder), night(now, since[1])[1]
    facts = {}
    Gate(GateSettings(), {}, facts).check_overlaps(tonight.overlaps(saved, last_night.latest_time))
    return facts["overlaps"]


@pytest.mark.parametrize(("dated", "days"), [(False, 1), (False, 60), (True, 85), (True, 100)])
def test_a_sliding_window_passes(spark, dated, days):
    assert compare(log_of(spark, 0, DAYS, dated), log_of(spark, days, DAYS + days, dated))


@pytest.mark.parametrize("days", [0, 2])
def test_a_short_window_on_a_long_log_passes(spark, days):
    logs = (log_of(spark, 0, 1000 + last) for last in (0, days))
    assert compare(*logs, since=(990, 990 + days)) == {"pairs of user and item": 1}


def test_counts_of_zero_are_pairs_on_both_nights(spark):
    logs = (log_of(spark, first, first + 14) for first in (0, 7))
    counted = (log.selectExpr("*", "item % 2 value") for log in logs)
    assert compare(*counted, values="count") == {"pairs of user and item": 1}


def test_an_exports_date_does_not_excuse_permuted_users(spark):
    before = log_of(spark, 0, DAYS, False).selectExpr("*", "0d time")
    assert compare(before, before.withColumn("time", before["time"] + 86400))
    with pytest.raises(GateError, match="of the pairs"):
        compare(before, before.selectExpr("(user + 1) % 300 user", "item", "86400d time"))


def test_times_show_that_a_third_of_the_users_were_renumbered(spark, monkeypatch):
    monkeypatch.setattr(continuity, "_SAMPLE_ROWS", 5000)
    shifted = log_of(spark, 1, DAYS + 1, user="id % 300 + int(id % 300 >= 200)")
    with pytest.raises(GateError, match=r"6\d\.\d% of the pairs.*--max-fall"):
        compare(log_of(spark, 0, DAYS), shifted)


def test_respelled_items_are_noticed_when_the_windows_do_not_meet(spark):
    floats = log_of(spark, DAYS, 2 * DAYS, item="string(double(pmod(hash(id), 2000)))")
    with pytest.raises(GateError, match=r"0\.0% of the interactions' items"):
        compare(log_of(spark, 0, DAYS), floats)


def test_permuted_users_are_noticed_where_most_pairs_match_by_chance(spark):
    held = np.argwhere(np.random.default_rng(0).random((80, 30)) < 0.7).tolist()
    before = spark.createDataFrame(held, "user long, item long").localCheckpoint()
    with pytest.raises(GateError, match=r"[67]\d\.\d% of the pairs"):
        compare(before, before.selectExpr("(user + 1) % 80 user", "item"))
