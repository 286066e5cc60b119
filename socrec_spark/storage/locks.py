"""Locks and signs of life that a killed process cannot leave behind for good."""

import fcntl
import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from socrec_spark.errors import SocrecError
from socrec_spark.storage.paths import Location

LEASE_SECONDS = 60.0
ABANDONED_AFTER_SECONDS = 3600.0

Check = Callable[[], None]
"""Raises if the lock may have passed to someone else. Call it before each decisive step."""


class Heartbeat:
    """Rewrites a file while the block runs, so that its age tells others that we are alive."""

    def __init__(self, file: Location) -> None:
        self._file = file
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)
        self._last_beat = time.time()
        self._longest_gap = 0.0

    def __enter__(self) -> "Heartbeat":
        self._beat()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    def longest_silence(self) -> float:
        return max(self._longest_gap, time.time() - self._last_beat)

    def _beat(self) -> None:
        began = time.time()
        self._file.write_text("")
        self._longest_gap, self._last_beat = self.longest_silence(), began

    def _keep_beating(self) -> None:
        while not self._stopped.wait(LEASE_SECONDS / 6):
            # A beat that fails shows as silence.
            with suppress(Exception):
                self._beat()


@contextmanager
def exclusive(folder: Location) -> Iterator[Check]:
    """Wait until no other process holds the lock that `folder` stands for, and hold it."""
    local = folder.local_path
    with _kernel_lock(local) if local else lease(folder) as check:
        yield check


@contextmanager
def _kernel_lock(folder: Path) -> Iterator[Check]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "flock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield lambda: None


@contextmanager
def lease(folder: Location, prefix: str = "") -> Iterator[Check]:
    """A lock for any store whose listings show every finished write, as HDFS's and S3's do.

    Each contender writes a ticket and then lists the folder. Of two at once, at least one sees
    the other and stands back. Tickets expire by the store's clock, so the hosts' need not agree.
    In a folder that holds other files too, `prefix` starts the tickets' names.
    """
    while True:
        ticket = folder / f"{prefix}{uuid.uuid4().hex}"
        try:
            with Heartbeat(ticket) as heartbeat:
                if not _has_rival(ticket, prefix):
                    yield lambda: _check_lease(heartbeat, folder)
                    return
        finally:
            ticket.delete()
        time.sleep(random.uniform(0, LEASE_SECONDS / 60))


def _has_rival(ticket: Location, prefix: str) -> bool:
    times = ticket.parent.modification_times()
    written = {name: moment for name, moment in times.items() if name.startswith(prefix)}
    now = written.pop(ticket.name)
    expired = [name for name, moment in written.items() if moment < now - LEASE_SECONDS]
    for name in expired:
        (ticket.parent / name).delete()
    return len(written) > len(expired)


def _check_lease(heartbeat: Heartbeat, folder: Location) -> None:
    if heartbeat.longest_silence() > LEASE_SECONDS / 2:
        raise SocrecError(f"this process stalled and may have lost the lock {folder}: try again")
