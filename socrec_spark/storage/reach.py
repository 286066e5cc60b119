"""Whether a cluster's executors see the same folder as the driver."""

import socket
import uuid
from pathlib import Path

from socrec_spark.compat import context_of, is_local
from socrec_spark.errors import SettingsError
from socrec_spark.storage.paths import Location

# More tasks than slots, so that every executor is likely to get one.
_TASKS_PER_SLOT = 2
# By application, the folders that have passed.
_shared: dict[str, list[str]] = {}


def check_shared(folder: Location, setting: str) -> None:
    """Refuse a local folder unless tasks can read a token that the driver writes there.

    Each executor would otherwise write its rows to its own disk, and Spark would report success.
    `setting` says how the user named the folder.
    """
    if folder.scheme != "file" or is_local(folder.spark):
        return
    context = context_of(folder.spark)
    passed = _shared.setdefault(context.applicationId, [])
    if f"{folder}/".startswith(tuple(passed)):
        return
    token = folder / f"_socrec-token-{uuid.uuid4().hex}"
    path = str(token.local_path)

    def host_without_it(_: int) -> list[str]:
        try:
            Path(path).read_bytes()
        except OSError:
            return [socket.gethostname()]
        return []

    token.write_text("")
    try:
        tasks = _TASKS_PER_SLOT * context.defaultParallelism
        hosts = context.parallelize(range(tasks), tasks).flatMap(host_without_it).collect()
    finally:
        token.delete()
    if hosts:
        raise SettingsError(
            f"{setting} is on the driver's disk, and an executor on {min(hosts)} cannot read it: "
            "name a folder that every node shares, such as hdfs://…, s3a://… or a network mount"
        )
    passed.append(f"{folder}/")
