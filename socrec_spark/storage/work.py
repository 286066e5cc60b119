"""This process's own folder in a `work_dir`, which a later job clears if this one is killed."""

import fcntl
import re
import socket
import threading
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

from py4j.protocol import Py4JError

from socrec_spark.errors import SocrecError
from socrec_spark.storage.locks import ABANDONED_AFTER_SECONDS
from socrec_spark.storage.paths import Location

_NAME = re.compile(r"socrec-work-[0-9a-f]{32}")
_ALIVE = "alive"
_BEATS_BEFORE_ABANDONED = 12
_claimed: dict[Location, Location] = {}


def own_folder(work_dir: Location) -> Location:
    """A folder in `work_dir` that lasts as long as the JVM. Taking it clears those of dead jobs."""
    known = _claimed.get(work_dir)
    if known is not None and known.exists():
        return work_dir / known.name
    folder = _claimed[work_dir] = work_dir / f"socrec-work-{uuid.uuid4().hex}"
    (folder / _ALIVE).write_text("")
    folder.file_system.deleteOnExit(folder.hadoop_path)
    lock = _lock_in(folder)
    threading.Thread(target=_keep_alive, args=(folder, lock), daemon=True).start()
    now = (folder / _ALIVE).modified()
    for other in work_dir.children():
        # Another user's folder, or one that another job is clearing, is no reason to fail.
        with suppress(Py4JError, SocrecError):
            if _NAME.fullmatch(other.name) and other != folder and _is_abandoned(other, now):
                other.delete()
    return folder


def _keep_alive(folder: Location, lock: Path | None) -> None:
    """Hold a lock for jobs on this host to see, and rewrite a file for those on others."""
    with ExitStack() as held:
        if lock:
            with suppress(OSError):
                # Named only once it is locked, or a job might find it free.
                draft = lock.with_name("lock")
                fcntl.flock(held.enter_context(draft.open("w")), fcntl.LOCK_EX)
                draft.rename(lock)
        while True:
            time.sleep(ABANDONED_AFTER_SECONDS / _BEATS_BEFORE_ABANDONED)
            with suppress(Exception):
                if not folder.exists():
                    return
                (folder / _ALIVE).write_text("")


def _is_abandoned(folder: Location, now: float) -> bool:
    lock = _lock_in(folder)
    if lock is None or not lock.exists():
        times = folder.modification_times().values()
        return max(times, default=folder.modified()) < now - ABANDONED_AFTER_SECONDS
    try:
        with lock.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _lock_in(folder: Location) -> Path | None:
    # By host, because a network mount may keep each host's locks to itself.
    local = folder.local_path
    return local and local / f"lock-{socket.gethostname()}"
