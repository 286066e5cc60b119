"""Arrays on their way from one block to another, as rows that Spark can shuffle.

Where executors reach the work folder as a plain path, a block writes its messages to one file
there and the rows only say where, which spares the JVM several copies. Elsewhere the rows hold
the bytes.
"""

import io
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from socrec_spark.kernels.arrays import Array

MESSAGES = pa.schema(
    [
        ("block", pa.int32()),
        ("kind", pa.string()),
        ("origin", pa.int32()),
        ("file", pa.string()),
        ("start", pa.int64()),
        ("stop", pa.int64()),
        ("bytes", pa.binary()),
        ("totals", pa.list_(pa.float64())),
    ]
)
TOTALS = "totals"
# Spark holds thousands of rows at a time, so a row must be small however large its message is.
_PIECE_BYTES = 4096
_BATCH_BYTES = 2048 * _PIECE_BYTES


class Message(NamedTuple):
    """One of kind TOTALS has a single array, for the driver, which reads that column alone."""

    block: int
    kind: str
    arrays: Iterable[Array]


def post(
    step: Callable[[int, pa.Table], Iterable[Message]],
    folder: Path | None,
    origin: int,
    rows: pa.Table,
) -> Iterator[pa.RecordBatch]:
    """Run a block's step, and turn what it sends into rows."""
    # A name of its own, since a retried task may run beside its first attempt.
    path = folder and folder / uuid.uuid4().hex
    labels = []
    with path.open("wb") if path else nullcontext() as file:
        for block, kind, arrays in step(origin, rows):
            label = {"block": block, "kind": kind, "origin": origin}
            if kind == TOTALS:
                labels.append(label | {"totals": next(iter(arrays))})
            elif file:
                start = file.tell()
                _write(file, arrays)
                labels.append(label | {"file": str(path), "start": start, "stop": file.tell()})
            else:
                _write(stream := io.BytesIO(), arrays)
                row = pa.RecordBatch.from_pylist([label], MESSAGES)
                yield from _in_pieces(row, pa.py_buffer(stream.getbuffer()))
    yield pa.RecordBatch.from_pylist(labels, MESSAGES)


def _write(stream: BinaryIO, arrays: Iterable[Array]) -> None:
    for array in arrays:
        np.save(stream, array, allow_pickle=False)


def _in_pieces(label: pa.RecordBatch, payload: pa.Buffer) -> Iterator[pa.RecordBatch]:
    for start in range(0, len(payload), _BATCH_BYTES):
        part = payload[start : start + _BATCH_BYTES]
        ends = np.append(np.arange(0, len(part), _PIECE_BYTES), len(part)).astype(np.int32)
        count = len(ends) - 1
        columns = dict(
            zip(MESSAGES.names, label.take(np.zeros(count, np.int32)).columns, strict=True)
        )
        columns["start"] = pa.array(ends[:-1].astype(np.int64) + start)
        columns["bytes"] = pa.Array.from_buffers(
            pa.binary(), count, [None, pa.py_buffer(ends), part]
        )
        yield pa.record_batch(list(columns.values()), schema=MESSAGES)


class Inbox:
    """The messages that one block received."""

    def __init__(self, messages: pa.Table) -> None:
        self._messages = messages
        labels = messages.select(["kind", "origin", "start"])
        labels = labels.append_column("row", pa.array(np.arange(messages.num_rows)))
        grouped = labels.sort_by("start").group_by(["kind", "origin"], use_threads=False)
        self._rows = {
            (group["kind"], group["origin"]): group["row_list"]
            for group in grouped.aggregate([("row", "list")]).to_pylist()
        }

    def origins(self, kind: str) -> list[int]:
        return sorted(origin for own, origin in self._rows if own == kind)

    def open(self, kind: str, origin: int) -> list[Array]:
        rows, pieces = self._rows[kind, origin], self._messages["bytes"]
        path, start, stop = (
            self._messages[key][rows[0]].as_py() for key in ("file", "start", "stop")
        )
        if path:
            with Path(path).open("rb") as file:
                return _read(file, start, stop)
        whole = b"".join(pieces[row].as_buffer() for row in rows)
        return _read(io.BytesIO(whole), 0, len(whole))


def _read(stream: BinaryIO, start: int, stop: int) -> list[Array]:
    arrays = []
    stream.seek(start)
    while stream.tell() < stop:
        arrays.append(np.load(stream, allow_pickle=False))
    return arrays
