"""Where the kernels run: on executors, or on the driver's threads when it is the only executor."""

import itertools
import shutil
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from socrec_spark.compat import context_of, session_folder
from socrec_spark.spark.sharing import Broadcast, Filed, Handle
from socrec_spark.spark.work_folder import Returned, unique_folder_name
from socrec_spark.spark.worker import quiet_worker

Result = TypeVar("Result")
Span = tuple[int, int]


def spans(count: int, size: int) -> list[Span]:
    return [(start, min(start + size, count)) for start in range(0, count, size)]


class Runner(ABC):
    """Calls `task(*values, start, stop)` for each span. Values go through `share` first."""

    slots: int

    @abstractmethod
    def share(self, value: Any, for_frame: bool = False) -> Handle[Any]:
        """The caller destroys it, unless it is for a frame's task: `close` releases those."""

    @abstractmethod
    def gather(
        self, task: Callable[..., Result], shared: Sequence[Handle[Any]], over: Sequence[Span]
    ) -> list[Result]: ...

    @abstractmethod
    def frame(
        self,
        task: Callable[..., pa.RecordBatch],
        value: Any,
        over: Sequence[Span],
        schema: pa.Schema,
    ) -> DataFrame: ...

    @abstractmethod
    def close(self, returned: Returned | None = None) -> None:
        """Release the broadcasts. Given all frames that are still in use, delete other files."""

    def once(self, task: Callable[..., Result], value: Any, over: Sequence[Span]) -> list[Result]:
        shared = self.share(value)
        try:
            return self.gather(task, [shared], over)
        finally:
            shared.destroy()


class Threads(Runner):
    """Kernels release the GIL, so threads do a local master's work without tasks or copies."""

    def __init__(self, slots: int, spark: SparkSession | None = None) -> None:
        self.slots = slots
        self._spark = spark
        self._frames: dict[Path, weakref.ref[DataFrame]] = {}

    def share(self, value: Any, for_frame: bool = False) -> Handle[Any]:
        return Handle(value)

    def close(self, returned: Returned | None = None) -> None:
        def delete(folder: Path) -> None:
            if returned and not returned.reads(folder.name):
                shutil.rmtree(folder, ignore_errors=True)

        while returned and self._frames:
            folder, reference = self._frames.popitem()
            if (frame := reference()) is None:
                delete(folder)
            else:
                # The model holds it, as it does its factors, and may use it again.
                weakref.finalize(frame, delete, folder)

    def gather(
        self, task: Callable[..., Result], shared: Sequence[Handle[Any]], over: Sequence[Span]
    ) -> list[Result]:
        values = [value.open() for value in shared]
        if len(over) == 1 or self.slots == 1:
            return [task(*values, *span) for span in over]
        pool = ThreadPoolExecutor(self.slots)
        try:
            return list(pool.map(lambda span: task(*values, *span), over))
        finally:
            # An interrupt should not wait for the spans that have not begun.
            pool.shutdown(cancel_futures=True)

    def frame(
        self,
        task: Callable[..., pa.RecordBatch],
        value: Any,
        over: Sequence[Span],
        schema: pa.Schema,
    ) -> DataFrame:
        assert self._spark is not None
        # Spark reads Parquet far faster than it takes rows from the driver.
        folder = session_folder(self._spark) / unique_folder_name()
        folder.mkdir()

        def write(start: int, stop: int) -> None:
            rows = pa.Table.from_batches([task(value, start, stop)])
            path = folder / f"{start:010}.parquet"
            pq.write_table(rows, path, use_dictionary=False, write_statistics=False)

        self.gather(write, [], over)
        frame = self._spark.read.schema(from_arrow_schema(schema)).parquet(f"file:{folder}")
        self._frames[folder] = weakref.ref(frame)
        return frame


class Tasks(Runner):
    """With a `folder` that every executor can open, arrays go both ways as files there."""

    # A few tasks a slot even out the executors; each costs about a tenth of a second.
    _TASKS_PER_SLOT = 2

    def __init__(self, spark: SparkSession, folder: Path | None = None) -> None:
        self._spark, self._folder = spark, folder
        self._context = context_of(spark)
        self._behind_frames: list[Handle[Any]] = []
        self._held_frames: weakref.WeakSet[DataFrame] = weakref.WeakSet()

    @property
    def slots(self) -> int:  # type: ignore[override]
        return self._context.defaultParallelism

    def share(self, value: Any, for_frame: bool = False) -> Handle[Any]:
        shared = Filed(self._folder, value) if self._folder else Broadcast(self._context, value)
        if for_frame:
            self._behind_frames.append(shared)
        return shared

    def close(self, returned: Returned | None = None) -> None:
        # A frame does not tell which values its tasks open, so one frame keeps them all.
        is_unused = returned is not None and not returned.count and not self._held_frames
        while self._behind_frames:
            shared = self._behind_frames.pop()
            if is_unused:
                shared.destroy()
            else:
                shared.release()

    def gather(
        self, task: Callable[..., Result], shared: Sequence[Handle[Any]], over: Sequence[Span]
    ) -> list[Result]:
        tasks, folder = max(1, min(len(over), self.slots)), self._folder

        def run(first: int) -> Handle[list[Result]]:
            values = [value.open() for value in shared]
            results = [task(*values, *span) for span in over[first::tasks]]
            quiet_worker()
            return Filed(folder, results) if folder else Handle(results)

        dealt = []
        for returned in self._context.parallelize(range(tasks), tasks).map(run).collect():
            dealt.append(returned.open())
            returned.destroy()
        return [dealt[index % tasks][index // tasks] for index in range(len(over))]

    def frame(
        self,
        task: Callable[..., pa.RecordBatch],
        value: Any,
        over: Sequence[Span],
        schema: pa.Schema,
    ) -> DataFrame:
        shared = self.share(value, for_frame=True)
        tasks = max(1, min(len(over), self.slots * self._TASKS_PER_SLOT))

        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            opened = shared.open()
            for first in itertools.chain.from_iterable(batch[0].to_pylist() for batch in batches):
                for span in over[first::tasks]:
                    yield task(opened, *span)
            quiet_worker()

        numbers = self._spark.range(tasks, numPartitions=tasks)
        frame = numbers.mapInArrow(run, from_arrow_schema(schema))  # type: ignore[arg-type]
        self._held_frames.add(frame)
        return frame
