"""The work folder: frames that are written and read back to cut lineage, and tasks' own files."""

import itertools
import uuid

from pyspark.sql import DataFrame, SparkSession

from socrec_spark.compat import context_of, is_local, session_folder
from socrec_spark.errors import SettingsError
from socrec_spark.storage.paths import Location


def _work_root(spark: SparkSession, work_dir: str | None) -> Location:
    if work_dir is not None:
        return Location(spark, work_dir)
    if is_local(spark):
        return Location(spark, f"file:{session_folder(spark)}")
    root = Location(spark, context_of(spark).getCheckpointDir() or ".socrec-work")
    if root.scheme == "file" and context_of(spark).getCheckpointDir() is None:
        raise SettingsError("the join plan needs work_dir: a folder that every executor can reach")
    return root


class Scratch:
    """A cache would leave plans long, and a local checkpoint is lost with its executor."""

    def __init__(self, spark: SparkSession, work_dir: str | None) -> None:
        self.spark = spark
        self._folder = _work_root(spark, work_dir) / f"socrec-{uuid.uuid4().hex}"
        self._folder.mkdir()
        self._folder.file_system.deleteOnExit(self._folder.hadoop_path)
        self._numbers = itertools.count()
        self._saved: dict[DataFrame, list[Location]] = {}

    def save(self, frame: DataFrame, beside: Location | None = None, **options: str) -> DataFrame:
        """`beside` is a folder from `plain_folder`, which is deleted with the frame."""
        location = self._folder / str(next(self._numbers))
        frame.write.options(**options).parquet(str(location))
        saved = self.spark.read.schema(frame.schema).parquet(location.escaped)
        self._saved[saved] = [location, beside] if beside else [location]
        return saved

    def plain_folder(self) -> Location | None:
        """A new folder that Python workers can open themselves, if the work folder is such."""
        if self._folder.local_path is None:
            return None
        folder = self._folder / str(next(self._numbers))
        folder.mkdir()
        return folder

    def delete(self, saved: DataFrame) -> None:
        for location in self._saved.pop(saved):
            location.delete()
