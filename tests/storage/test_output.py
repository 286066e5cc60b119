import csv
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from pyspark.sql import DataFrameWriter
from pyspark.sql import functions as F

from socrec_spark.errors import InputError, SettingsError, SocrecError
from socrec_spark.storage.output import RECORD, staged_output, write_table
from socrec_spark.storage.paths import Location
from socrec_spark.storage.staging import Staging


class Killed(BaseException):
    pass


@pytest.fixture
def out(spark, tmp_path):
    return Location(spark, tmp_path / "out")


def job(out, text, table="links", overwrite=True, inputs=()):
    with staged_output(out, overwrite, inputs) as staging:
        (staging / table / f"part-{text}").write_text(text)
        (staging / "report.json").write_text(text)


def content(out):
    return {name: (out / name).read_text() for name in out.files() if name != RECORD}


def users(spark, ids):
    return spark.range(1, numPartitions=1).select(F.explode(F.lit(ids)).alias("user"))


def test_results_appear_only_at_the_end(out):
    with staged_output(out, False, []) as staging:
        (staging / "report.json").write_text("a")
        assert not (out / "report.json").exists()
    assert content(out) == {"report.json": "a"}


def test_a_used_folder_is_refused_on_entering(out):
    job(out, "a")
    with pytest.raises(SettingsError, match="--overwrite"):
        staged_output(out, False, []).__enter__()


def test_overwrite_replaces_our_files_and_no_others(out):
    job(out, "a")
    (out / "notes.txt").write_text("mine")
    job(out, "b", table="model")
    assert content(out) == {"model/part-b": "b", "notes.txt": "mine", "report.json": "b"}


def test_a_users_file_in_the_way_stops_the_job(out):
    job(out, "a")
    (out / "links" / "notes.txt").write_text("mine")
    before = content(out)
    with pytest.raises(SettingsError, match=r"notes\.txt is in the way"):
        job(out, "b")
    with pytest.raises(SettingsError, match="in the way"):
        staged_output(out, True, [], writes=["links"]).__enter__()
    assert content(out) == before


@pytest.mark.parametrize("given", ["out/links", "out/l*/part-*", "out", "alias", "folder"])
def test_an_input_is_never_replaced(out, tmp_path, given):
    job(out, "a")
    (tmp_path / "alias").symlink_to(tmp_path / "out" / "links")
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "edges").symlink_to(tmp_path / "out" / "links" / "part-a")
    with pytest.raises(SettingsError, match="is an input"):
        job(out, "b", inputs=[str(tmp_path / given)])
    assert content(out) == {"links/part-a": "a", "report.json": "a"}


@pytest.mark.parametrize("name", ["l*", "link?", "[l"])
def test_an_inputs_own_name_is_no_glob(out, name):
    job(out, "a")
    (out / name).write_text("mine")
    job(out, "b", inputs=[str(out / name)])
    assert content(out) == {name: "mine", "links/part-b": "b", "report.json": "b"}


def test_an_input_beside_the_result_is_kept_and_is_still_ours(out):
    job(out, "a", table="model")
    job(out, "b", inputs=[str(out / "model")])
    assert content(out) == {"links/part-b": "b", "model/part-a": "a", "report.json": "b"}
    job(out, "c", table="model")
    assert content(out) == {"model/part-c": "c", "report.json": "c"}


def test_a_failed_job_changes_nothing(out):
    def fail():
        with pytest.raises(ZeroDivisionError), staged_output(out, True, []) as staging:
            (staging / "report.json").write_text("b")
            raise ZeroDivisionError

    fail()
    assert not out.exists()
    job(out, "a")
    fail()
    assert content(out) == {"links/part-a": "a", "report.json": "a"}


def test_a_job_killed_at_work_does_not_block_the_next(out):
    (Staging.create(out).result / "links" / "part-a").write_text("a")
    job(out, "b", overwrite=False)
    assert content(out) == {"links/part-b": "b", "report.json": "b"}


@pytest.mark.parametrize("renames_done", [0, 2, 4, 5])
def test_a_job_killed_while_swapping_is_finished_by_the_next(out, monkeypatch, renames_done):
    job(out, "a")
    rename, allowed = Location.rename, iter(range(renames_done))

    def rename_or_die(source, target):
        if next(allowed, None) is None:
            raise Killed
        rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Location, "rename", rename_or_die)
        job(out, "b")
    with pytest.raises(SettingsError, match="not empty"):
        job(out, "c", overwrite=False)
    assert content(out) == {"links/part-b": "b", "report.json": "b"}


def test_a_job_that_starts_during_anothers_swap_waits(out, monkeypatch):
    job(out, "a")
    rename, has_begun = Location.rename, Event()

    def second_job():
        with staged_output(out, True, []):
            has_begun.set()
            raise Killed

    def start_the_second_job(source, target):
        monkeypatch.setattr(Location, "rename", rename)
        started.append(pool.submit(second_job))
        assert not has_begun.wait(1.5)
        rename(source, target)

    with ThreadPoolExecutor() as pool:
        started = []
        monkeypatch.setattr(Location, "rename", start_the_second_job)
        job(out, "b")
    assert isinstance(started[0].exception(), Killed)
    assert content(out) == {"links/part-b": "b", "report.json": "b"}


@pytest.mark.parametrize("format", ["parquet", "csv", "json", "orc"])
def test_a_result_that_lacks_rows_replaces_nothing(spark, out, monkeypatch, format):
    monkeypatch.setattr("socrec_spark.storage.output.is_local", lambda _: False, raising=False)
    rows = spark.range(6, numPartitions=2).selectExpr("id user", "'two\\nlines' item")
    with staged_output(out, True, []) as staging:
        write_table(rows, staging / "links", format)
        write_table(rows.where("false"), staging / "none", format)
    before = out.files()

    method = "csv" if format == "csv" else "save"
    write = getattr(DataFrameWriter, method)

    def write_and_lose_a_part(writer, path):
        write(writer, path)
        Location(spark, path).glob("part-*")[0].delete()

    monkeypatch.setattr(DataFrameWriter, method, write_and_lose_a_part)
    complaint = pytest.raises(SocrecError, match=r"6 rows were written .* finds 3")
    with complaint, staged_output(out, True, []) as staging:
        write_table(rows, staging / "links", format)
    assert out.files() == before


def test_an_overtaken_job_does_not_publish_half_a_result(out):
    with pytest.raises(SocrecError, match="another job"), staged_output(out, True, []) as slow:
        (slow / "links" / "part-a").write_text("a")
        job(out, "b")
        (slow / "report.json").write_text("a")
    assert content(out) == {"links/part-b": "b", "report.json": "b"}


def test_csv_gives_ids_back_unchanged(spark, out):
    ids = ["-1", "+4930123", "007", " padded ", 'a,"b"', "back\\slash", "two\nlines", "x=1"]
    write_table(users(spark, ids), out, "csv")
    (part,) = out.local_path.glob("part-*")
    with part.open(newline="") as lines:
        assert [row["user"] for row in csv.DictReader(lines)] == ids


@pytest.mark.parametrize("text", ["=1+1", "-1+1", "\t@SUM(1)"])
def test_csv_is_refused_for_formulas(spark, out, text):
    frame = users(spark, ["a", text])
    with pytest.raises(InputError, match="formula"):
        write_table(frame, out, "csv")


@pytest.mark.parametrize("format", ["parquet", "json", "orc"])
def test_other_formats_hold_any_id(spark, out, format):
    write_table(spark.sql("SELECT '=1+1' AS user"), out, format)
    assert spark.read.format(format).load(out.escaped).first().user == "=1+1"
