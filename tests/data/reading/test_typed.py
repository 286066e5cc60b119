"""Parquet, ORC, JSON Lines, tables and databases."""

from datetime import UTC, date, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from socrec_spark.data.frames import conformed
from socrec_spark.data.reading import read_table
from socrec_spark.errors import InputError
from socrec_spark.schema import INTERACTIONS, SOCIAL

BIG = 2**53 + 1


@pytest.mark.parametrize("write", [pq.write_table, pyarrow.orc.write_table])
def test_columnar_files_keep_id_types(write, read, tmp_path):
    table = {"a.b": [0], "Rating": pa.array([4], pa.int8()), "movieId": ["007"], "userId": [BIG]}
    write(pa.table(table), tmp_path / "no-extension")
    assert read(tmp_path) == [(BIG, "007", 4.0)]


@pytest.mark.parametrize(
    "time",
    [
        datetime(2024, 1, 15),
        datetime(2024, 1, 15, tzinfo=UTC),
        date(2024, 1, 15),
        1705276800000,
        "2024-01-15",
    ],
    ids=repr,
)
def test_typed_times_are_utc(time, read, tmp_path, unusual_session):
    pq.write_table(pa.table({"user": [1], "item": [2], "time": [time]}), tmp_path / "t")
    assert read(tmp_path / "t") == [(1, 2, 1705276800.0)]


def test_bad_typed_rows(read, tmp_path):
    table = {"user": [1, None, 3], "item": [1.0, 2.0, 2.0**53], "value": [float("nan"), 1, 1]}
    pq.write_table(pa.table(table), tmp_path / "t")
    with pytest.raises(InputError, match=r"(?s)3 of 3 rows.*finite.*missing.*loses digits"):
        read(tmp_path / "t")


def test_nested_id_is_refused(read, tmp_path):
    pq.write_table(pa.table({"user": [1], "friends": [[[2, 3]]]}), tmp_path / "t")
    with pytest.raises(InputError, match="friends is of type array"):
        read(tmp_path / "t", SOCIAL)
    pq.write_table(pa.table({"user": [1], "items": [[2, 3]]}), tmp_path / "u")
    with pytest.raises(InputError, match="items is of type array"):
        read(tmp_path / "u")


def test_delta_folder_is_not_taken_for_parquet(read, tmp_path):
    pq.write_table(pa.table({"user": [1], "item": [2]}), tmp_path / "part.parquet")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="--format delta"):
        read(tmp_path)


def test_json_lines(save, read):
    path = save(
        f'\ufeff{{"userId": {BIG}, "item": "007", "rating": 4.5, "tags": [1]}}\r\n\r\n'
        '{"rating": "3", "item": 7, "userId": "null"}\n'
        '{"userId": null, "item": 7, "rating": 1}\n'
        '{"userId": 1, "item": 7, "rating": 1\n'
    )
    assert read(path, max_bad_rows=2) == [(str(BIG), "007", 4.5), ("null", "7", 3.0)]


def test_catalog_table(spark, read):
    spark.sql("select 1 as src, 2 as dst").createOrReplaceTempView("reading_edges")
    assert read("table:reading_edges", SOCIAL) == [(1, 2)]
    spark.catalog.dropTempView("reading_edges")
    with pytest.raises(InputError, match="cannot read table:reading_edges"):
        read_table(spark, "table:reading_edges", INTERACTIONS)


def test_unknown_format(read, save):
    with pytest.raises(InputError, match="parqet"):
        read(save("1,2\n"), format="parqet")


@pytest.mark.slow
def test_jdbc(spark, read, tmp_path):
    spark._jvm.System.setProperty("derby.stream.error.file", str(tmp_path / "derby.log"))
    url = "jdbc:derby:memory:reading;create=true"
    spark.sql("select 1 as user_id, 2 as item_id, 3.5 as rating").write.jdbc(url, "ratings")
    assert read(url, options={"dbtable": "ratings"}) == [(1, 2, 3.5)]


def write_rows(path, write=pq.write_table, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    write(pa.table(columns), path)


@pytest.mark.parametrize(
    ("write", "names"),
    [
        (pq.write_table, ["base", "2024-01-02/new", "dt=3/new"]),
        (pq.write_table, ["2024-01-01/a", "2024-01-02/a", "2024-01-02/late/a"]),
        (pyarrow.orc.write_table, ["base", "2024-01-02/new", "dt=3/new"]),
    ],
    ids=["parquet", "only-dated", "orc"],
)
def test_files_in_subfolders_are_all_read(write, names, read, tmp_path):
    for user, name in enumerate(names):
        write_rows(tmp_path / name, write, user=[user], item=[9])
    assert read(tmp_path) == [(0, 9), (1, 9), (2, 9)]


@pytest.mark.slow
def test_keyed_folders_give_columns_at_any_depth(read, tmp_path):
    write_rows(tmp_path / "date=1970-01-02" / "a", user=[1], item=[9])
    write_rows(tmp_path / "late" / "date=1970-01-03" / "a", user=[2], item=[9])
    assert read(tmp_path) == [(1, 9, 86400.0), (2, 9, 172800.0)]


@pytest.mark.slow
def test_files_that_spark_is_told_to_leave_out(spark, read, tmp_path):
    write_rows(tmp_path / "in" / "a.parquet", user=[1], item=[9])
    stream = spark.readStream.schema("user long, item long").parquet(str(tmp_path / "in"))
    sink = stream.writeStream.option("checkpointLocation", str(tmp_path / "state"))
    sink.trigger(availableNow=True).start(str(tmp_path / "out")).awaitTermination()
    write_rows(tmp_path / "out" / "uncommitted.parquet", user=[2], item=[9])
    assert read(tmp_path / "out") == [(1, 9)]
    (tmp_path / "in" / "notes.txt").write_text("not a table")
    only_tables = {"pathGlobFilter": "*.parquet"}
    assert read(tmp_path / "in", format="parquet", options=only_tables) == [(1, 9)]


def test_parts_of_which_only_some_have_ratings(read, tmp_path):
    write_rows(tmp_path / "a.parquet", user=[1], item=[9])
    write_rows(tmp_path / "b.parquet", user=[2], item=[9], rating=[4])
    with pytest.raises(
        InputError, match=r"a\.parquet has user, item, but .*b\.parquet has .*value"
    ):
        read(tmp_path)


@pytest.mark.slow
def test_parts_of_different_types_keep_their_ids(read, tmp_path):
    write_rows(tmp_path / "a", user=[7], item=pa.array([1], pa.int8()), time=[date(1970, 1, 2)])
    write_rows(tmp_path / "b", userId=["007"], item=[BIG], time=[1705276800000])
    assert read(tmp_path) == [("007", BIG, 1705276800.0), ("7", 1, 86400.0)]


def test_empty_days_change_no_type(read, tmp_path):
    pd.DataFrame().to_parquet(tmp_path / "1")
    pd.DataFrame({"user": [], "item": []}).to_parquet(tmp_path / "2")
    write_rows(tmp_path / "3", user=[7], item=[9])
    assert read(tmp_path) == [(7, 9)]


def test_pandas_nanoseconds(spark, read, tmp_path):
    times = pd.to_datetime(["1970-01-02", "2024-01-15"]).as_unit("ns")
    table = {"user": [1, 2], "item": [9, 9], "time": times, "seen.at": times.tz_localize("UTC")}
    pd.DataFrame(table).to_parquet(tmp_path / "t")
    settings = spark.sql("set").collect()
    assert read(tmp_path / "t") == [(1, 9, 86400.0), (2, 9, 1705276800.0)]
    assert read(tmp_path / "t", columns="time=_") == [(1, 9), (2, 9)]
    assert spark.sql("set").collect() == settings


@pytest.fixture
def jvm_in_tokyo(spark):
    zones = spark._jvm.java.util.TimeZone
    before = zones.getDefault()
    zones.setDefault(zones.getTimeZone("Asia/Tokyo"))
    yield
    zones.setDefault(before)


@pytest.mark.slow
def test_orc_times_ignore_the_machines_zone(spark, read, tmp_path, jvm_in_tokyo):
    write = pyarrow.orc.write_table
    write_rows(tmp_path / "clock", write, user=[1], item=[9], time=[datetime(2024, 1, 15)])
    instant = spark.sql("select 2 as user, 9 as item, timestamp_seconds(1705276800) as time")
    instant.write.orc(str(tmp_path / "instant"))
    assert read(tmp_path) == [(1, 9, 1705276800.0), (2, 9, 1705276800.0)]


@pytest.mark.slow
def test_jdbc_times_ignore_the_machines_zone(spark, read, tmp_path, jvm_in_tokyo):
    spark._jvm.System.setProperty("derby.stream.error.file", str(tmp_path / "derby.log"))
    query = """select * from (values (1, 9, timestamp('2024-01-15 00:00:00'))) t (u, i, ts)"""
    rows = read("jdbc:derby:memory:zones;create=true", options={"query": query})
    assert rows == [(1, 9, 1705276800.0)]


@pytest.mark.slow
def test_typed_columns_that_are_wholly_null(spark, read, tmp_path):
    write_rows(tmp_path / "t", user=[1], item=[9], rating=pa.array([None], "double"), time=[None])
    assert read(tmp_path / "t") == [(1, 9)]
    frame = spark.sql("select 1 as user, 9 as item, null as rating")
    assert conformed(frame, INTERACTIONS, "interactions").columns == ["user", "item"]


@pytest.mark.parametrize("write", [pq.write_table, pyarrow.orc.write_table])
@pytest.mark.slow
def test_colons_in_columnar_paths(write, read, tmp_path):
    for user in (1, 2):
        write_rows(tmp_path / "02:30" / f"02:3{user}", write, user=[user], item=[9])
    assert read(tmp_path) == [(1, 9), (2, 9)]
