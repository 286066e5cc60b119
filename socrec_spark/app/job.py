"""What every job does: start Spark, read its inputs, write its output whole, and report."""

import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession

from socrec_spark.app.session import start_session
from socrec_spark.compat import is_local
from socrec_spark.data.reading import read_table
from socrec_spark.errors import InputError
from socrec_spark.graph.assembly import label_of
from socrec_spark.job_settings.jobs import JobSettings, OutputSettings, SessionSettings, SocialInput
from socrec_spark.recorder import Recorder
from socrec_spark.reports.summary import summary_of
from socrec_spark.runtime.saved import MODEL, Saved
from socrec_spark.secrets import public_address, public_settings, redact
from socrec_spark.settings.engine import EngineSettings
from socrec_spark.settings.sources import CONTRACTS, InputSettings, Source
from socrec_spark.storage.inputs import is_path, read_by_both, real_places
from socrec_spark.storage.manifest import REPORT
from socrec_spark.storage.output import staged_output, write_table
from socrec_spark.storage.paths import Location
from socrec_spark.storage.reach import check_shared

SHORTENED = "shortened_inputs"
"""The report's list of the inputs whose URLs held more than it records."""
_WORK = "_work"


def session_for(name: str, settings: SessionSettings) -> SparkSession:
    conf = dict(settings.spark)
    if getattr(settings, "needs_graphframes", False) and "spark.jars" not in conf:
        from socrec_spark.spark.analytics.jars import coordinate, naming_the_remedy

        conf.setdefault("spark.jars.packages", coordinate())
        with naming_the_remedy():
            return start_session(f"socrec {name}", settings.master, conf)
    return start_session(f"socrec {name}", settings.master, conf)


def _refuse_one_file_in_two_inputs(spark: SparkSession, settings: JobSettings) -> None:
    """Ratings and friendships look alike, so either would be read as the other without an error."""
    if not isinstance(settings, SocialInput):
        return

    def places_of(source: Source) -> set[str]:
        # What is no path is the reader's to judge.
        with suppress(InputError):
            if is_path(source.path):
                return real_places(Location(spark, source.path))
        return {source.path}

    rated = [
        settings.source(name) for name in ("interactions", "test") if getattr(settings, name, None)
    ]
    social = [settings.source("social", path) for path in settings.social.values()]
    if (
        len(rated) == 2
        and rated[0].options == rated[1].options
        and (both := read_by_both(*map(places_of, rated)))
    ):
        raise InputError(
            f"{both.removeprefix('file:')} is in two inputs, --interactions and --test: "
            "name each input's own files"
        )
    for ratings, friends in itertools.product(rated, social):
        if ratings.options != friends.options:
            continue
        theirs, ours = places_of(ratings), places_of(friends)
        # The ratings' own --columns do not keep their folder from taking in the friends' file.
        if ratings.columns != friends.columns and (friends.columns or theirs == ours):
            continue
        if both := read_by_both(theirs, ours):
            raise InputError(
                f"{both.removeprefix('file:')} is in two inputs, --{ratings.option} and --social: "
                "name each input's own files, or say with --social-columns which columns hold "
                "the friendships"
            )


class Job:
    """A running job, which writes into `folder`."""

    def __init__(
        self, name: str, settings: JobSettings, folder: Location, recorder: Recorder
    ) -> None:
        self.name, self.settings, self.folder, self.recorder = name, settings, folder, recorder
        self.spark = folder.spark
        self.written: list[str] = []
        self._optional: dict[str, DataFrame] = {}
        recorder.note("settings", **public_settings(settings.recorded()))
        _refuse_one_file_in_two_inputs(self.spark, settings)
        if work_dir := getattr(settings, "work_dir", None):
            check_shared(Location(self.spark, work_dir), f"--work-dir {work_dir}")

    @property
    def engine(self) -> dict[str, Any]:
        """The engine's settings; on a cluster the output is the one folder known to be shared."""
        work_dir = None if is_local(self.spark) else str(self.folder / _WORK)
        return {"work_dir": work_dir} | {
            name: value
            for name, value in self.settings.given_of(EngineSettings).items()
            if value is not None
        }

    def read(self, name: str, path: str | None = None, label: str | None = None) -> DataFrame:
        assert isinstance(self.settings, InputSettings)
        label, own = label or name, Recorder()

        def set_aside(rows: DataFrame) -> None:
            write_table(rows, self.folder / "bad-rows" / label, "json")

        with self.recorder.phase("read"):
            table = read_table(
                self.spark, self.settings.source(name, path), CONTRACTS[name], own, set_aside
            )
        self.note_input(label, path or getattr(self.settings, name))
        self.recorder.count(label, **own.report["counts"][name])
        return table

    def note_input(self, label: str, path: str) -> None:
        """In full, so that the report holds from any working folder."""
        full = str(Location(self.spark, path)) if is_path(path) else path
        self.recorder.note("inputs", **{label: public_address(full)})
        if public_address(full) != full:
            self.recorder.report.setdefault(SHORTENED, []).append(label)

    def read_model(self, path: str) -> Saved[Location]:
        self.note_input(MODEL, path)
        return Saved.read(Location(self.spark, path))

    def read_if_given(self, name: str) -> DataFrame | None:
        if name not in self._optional and getattr(self.settings, name) is not None:
            self._optional[name] = self.read(name)
        return self._optional.get(name)

    def read_social(self) -> dict[str, DataFrame]:
        assert isinstance(self.settings, SocialInput)
        paths = self.settings.social
        return {name: self.read("social", path, label_of(name)) for name, path in paths.items()}

    def write(self, name: str, table: DataFrame, **kinds: Column) -> None:
        """Write a table, and count its rows, and those of each kind, on the way."""
        format = getattr(self.settings, "output_format", "parquet")
        with self.recorder.phase("write"):
            self.recorder.count(name, **write_table(table, self.folder / name, format, **kinds))
        self.written.append(f"{name}/")

    def write_text(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)
        self.written.append(name)

    def finish(self) -> None:
        (self.folder / _WORK).delete()
        report = redact({"job": self.name, **self.recorder.report})
        self.write_text(REPORT, json.dumps(report, indent=2, default=str) + "\n")

    def summary(self, *more: str) -> str:
        wrote = f"Wrote {', '.join(self.written)} in {public_address(self.settings.output)}"
        return summary_of(self.recorder.report, *more, wrote)


@contextmanager
def running(name: str, settings: OutputSettings, *writes: str) -> Iterator[Job]:
    """A job whose output appears when the block ends without an error."""
    recorder = Recorder()
    with recorder.phase("start"):
        spark = session_for(name, settings)
    target = Location(spark, settings.output)
    paths = [path for path in settings.input_paths if is_path(path)]
    with staged_output(target, settings.overwrite, paths, [REPORT, *writes]) as folder:
        job = Job(name, settings, folder, recorder)
        yield job
        job.finish()
