import shutil
from pathlib import Path

import pytest

import socrec_spark
from socrec_spark.job_settings.jobs import LinksJob
from socrec_spark.storage.journal import Journal
from socrec_spark.storage.output import RECORD, staged_output
from socrec_spark.storage.paths import Location


class Stopped(BaseException):
    pass


@pytest.fixture
def friends(tmp_path):
    (tmp_path / "friends").mkdir()
    file = tmp_path / "friends" / "part.txt"
    file.write_text("1 2\n")
    return file


@pytest.fixture
def job(spark, tmp_path, friends):
    """Runs two units, and says which of them it had to compute."""

    def run(stop=False, social=friends.parent, **given):
        settings = LinksJob.parse({"output": str(tmp_path / "out"), "social": str(social), **given})
        computed = []
        with staged_output(Location(spark, settings.output), settings.overwrite, []) as folder:
            journal = Journal.of(folder, settings)
            assert journal.once("a/1", lambda: computed.append("a") or (1, 0.1)) == [1, 0.1]
            if stop:
                raise Stopped
            journal.once("b", lambda: computed.append("b"))
            (folder / "report.json").write_text("{}")
        return computed

    return run


def test_a_stopped_job_resumes_and_a_finished_one_leaves_no_journal(job, tmp_path):
    with pytest.raises(Stopped):
        job(stop=True)
    assert job(quiet=True) == ["b"]
    assert {entry.name for entry in (tmp_path / "out").iterdir()} == {"report.json", RECORD}
    assert job(overwrite=True) == ["a", "b"]


def test_other_settings_start_again(job):
    with pytest.raises(Stopped):
        job(stop=True)
    assert job(measure="cn") == ["a", "b"]


@pytest.mark.parametrize("pattern", ["", "part.txt", "*.txt"])
def test_a_changed_input_starts_again(job, friends, pattern):
    with pytest.raises(Stopped):
        job(stop=True, social=friends.parent / pattern)
    friends.write_text("1 2\n2 3\n")
    assert job(social=friends.parent / pattern) == ["a", "b"]


def test_work_on_a_table_is_never_resumed(job):
    with pytest.raises(Stopped):
        job(stop=True, social="table:friends")
    assert job(social="table:friends") == ["a", "b"]


@pytest.mark.parametrize("option", ["pathGlobFilter", "password"])
def test_a_changed_option_starts_again_and_is_not_stored(job, tmp_path, option):
    with pytest.raises(Stopped):
        job(stop=True, social_options={option: "first-value"})
    (entry,) = (tmp_path / "out").rglob("*.json")
    assert "first-value" not in f"{entry} {entry.read_text()}"
    assert job(social_options={option: "second-value"}) == ["a", "b"]


@pytest.mark.parametrize(("change", "computed"), [("", ["b"]), ("\nSTRENGTH = 2\n", ["a", "b"])])
def test_an_upgrade_starts_again(job, tmp_path, monkeypatch, change, computed):
    with pytest.raises(Stopped):
        job(stop=True)
    installed = shutil.copytree(Path(socrec_spark.__file__).parent, tmp_path / "installed")
    with (installed / "models" / "eisr.py").open("a") as source:
        source.write(change)
    monkeypatch.setattr("socrec_spark.storage.journal._PACKAGE", installed, raising=False)
    assert job() == computed
