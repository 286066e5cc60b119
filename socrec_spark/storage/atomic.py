"""Replacing a small file so that a reader sees the old text or the new, and never neither."""

import json
import os
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError

from socrec_spark.compat import context_of, jvm_of
from socrec_spark.storage.paths import Location

_OBJECT_STORES = {"s3", "s3a", "gs"}
# Elsewhere Hadoop's overwriting rename is a delete and then a rename, if it exists at all.
_RENAME_OVER_AT_ONCE = {"hdfs", "webhdfs", "swebhdfs"}
_READS = 3


def write_atomically(file: Location, text: str) -> None:
    """Read the file with `read_whole`."""
    writer_of(file)(text)


def writer_of(file: Location) -> Callable[[str], None]:
    """`write_atomically` for one file. That of a local file still works once the JVM is gone."""
    if local := file.local_path:
        return partial(_replace_local, local)
    # An upload shows only once it is whole, whereas a rename there is a copy and a delete.
    return file.write_text if file.scheme in _OBJECT_STORES else partial(_replace_remote, file)


def read_whole(file: Location) -> str:
    """The text of `file`, or of its draft while a store without atomic renames has it empty."""
    if text := read_one_version(file):
        return text
    for draft in reversed(_drafts_of(file)):
        with suppress(FileNotFoundError):
            if text := draft.read_text():
                return text
    return read_one_version(file)


def read_one_version(file: Location) -> str:
    """S3 fails a read if the file is replaced between opening it and fetching its bytes."""
    for _ in range(_READS - 1):
        with suppress(Py4JJavaError):
            return file.read_text()
    return file.read_text()


def write_json(file: Location, content: Any) -> None:
    write_atomically(file, json_text(content))


def json_text(content: Any) -> str:
    return json.dumps(content, indent=2, default=str) + "\n"


def make_durable(folder: Location) -> None:
    """Let a local folder outlive a power cut. Other stores see to that when a file is closed."""
    if local := folder.local_path:
        for path in (*local.rglob("*"), local, local.parent):
            _flush(path)


def _draft_name(name: str) -> str:
    return f".{name}.{time.time_ns()}-{uuid.uuid4().hex[:8]}.tmp"


def _drafts_of(file: Location) -> list[Location]:
    """Oldest first."""
    return file.parent.glob(f".{file.name}.*.tmp")


def _replace_local(file: Path, text: str) -> None:
    draft = file.with_name(_draft_name(file.name))
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_text(text, encoding="utf-8")
        _flush(draft)
        draft.replace(file)
        _flush(file.parent)
    finally:
        draft.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _replace_remote(file: Location, text: str) -> None:
    draft = file.parent / _draft_name(file.name)
    draft.write_text(text)
    # A mount table such as viewfs hides which store this is.
    stored = Location(file.spark, draft.file_system.resolvePath(draft.hadoop_path).toString())
    if stored.scheme in _RENAME_OVER_AT_ONCE:
        _rename_over(stored, stored.parent / file.name)
    elif not file.exists():
        draft.rename(file)
    else:
        # Empty for a moment, or after a kill, but never missing. The draft outlives a failure.
        file.write_text(text)
        for older in _drafts_of(file):
            if older.name <= draft.name:
                older.delete()


def _rename_over(source: Location, target: Location) -> None:
    # FileSystem's rename refuses an existing target; FileContext's replaces it.
    jvm = jvm_of(source.spark)
    rename_option = getattr(jvm, "org.apache.hadoop.fs.Options$Rename")
    options = context_of(source.spark)._gateway.new_array(rename_option, 1)  # type: ignore[union-attr]
    options[0] = rename_option.OVERWRITE
    file_context = getattr(jvm, "org.apache.hadoop.fs.FileContext").getFileContext(
        source.hadoop_path.toUri(), source.file_system.getConf()
    )
    file_context.rename(source.hadoop_path, target.hadoop_path, options)
