"""Each try at a run: its private working folder, and the status file that outlives it."""

import json
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from typing import Any

from socrec_spark.secrets import redact
from socrec_spark.storage.atomic import json_text, read_whole, writer_of
from socrec_spark.storage.manifest import Run
from socrec_spark.storage.paths import Location

_LATEST = "latest.json"
_STATUS_BYTES = 16 << 10


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def unique_name() -> str:
    """A name that sorts by time."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}-{uuid.uuid4().hex[:6]}"


class StatusLog:
    """`attempts/RUN_ID/` holds a file for each attempt, and a copy of the last one written."""

    def __init__(self, folder: Location) -> None:
        self._folder = folder
        # Kept, so that an attempt can still say how it ended if the JVM ended first.
        self._writer_of = cache(lambda run_id, name: writer_of(folder / run_id / name))

    def write(self, status: dict[str, Any], latest: bool = True) -> None:
        names = [f"{status['attempt']}.json", *([_LATEST] if latest else [])]
        for name in names:
            self._writer_of(status["run_id"], name)(json_text(redact(status)))

    def of(self, run_id: str) -> list[dict[str, Any]]:
        """Oldest first."""
        files = (self._folder / run_id).glob("[0-9]*.json")
        return [json.loads(read_whole(file)) for file in files]


class Workspace:
    """Where one attempt writes. Attempts share nothing, even under the same run id."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self.result = folder / "run"
        self.heartbeat = folder / "alive"
        self.claim = folder / "claim.json"
        """Written first and deleted first: while it is there, nothing has been swept away."""

    def claimed_by(self) -> dict[str, Any] | None:
        try:
            return dict(json.loads(self.claim.read_text()))
        except FileNotFoundError:
            return None

    def last_sign_of_life(self) -> float:
        times = self.folder.modification_times()
        return max(times.get(file.name, 0.0) for file in (self.claim, self.heartbeat))

    def reserve_room(self) -> None:
        """Should the disk fill up, discarding the workspace then makes room for the status."""
        (self.folder / "reserve").write_text(" " * _STATUS_BYTES)

    def discard(self) -> None:
        self.claim.delete()
        self.folder.delete()


@dataclass
class Attempt:
    """What `RunStore.attempt` hands to a job."""

    run_id: str
    workspace: Workspace
    parent: Run[Location] | None
    """The current run, if it is whole. It is not pruned while this attempt lives."""
    status: dict[str, Any]
    run: Run[Location] | None = None
    """Set once the run is whole: from the start, if an earlier attempt finished it."""
    facts: dict[str, Any] = field(default_factory=dict)
    """JSON data for the manifest and, even after a failure, for the status file."""

    @property
    def folder(self) -> Location:
        """Write the run's tables and reports here."""
        return self.workspace.result

    @property
    def outcome(self) -> str:
        return str(self.status["outcome"])
