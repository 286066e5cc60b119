"""The units of work that a long job has finished, so that the same command resumes after a stop."""

import hashlib
import json
import uuid
from collections.abc import Callable
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any

from socrec_spark.job_settings.jobs import JobSettings, OutputSettings, SessionSettings
from socrec_spark.storage.atomic import read_whole, write_json
from socrec_spark.storage.inputs import is_path, matches_of
from socrec_spark.storage.output import JOURNAL
from socrec_spark.storage.paths import Location

_PACKAGE = resources.files("socrec_spark")
_NO_BEARING_ON_RESULTS = {*SessionSettings.model_fields, *OutputSettings.model_fields}


class Journal:
    """JSON values by key, under the job's output until `staged_output` ends well there.

    What was recorded by other code, under other settings or from other input files is dropped.
    """

    def __init__(self, target: Location, fingerprint: str) -> None:
        self._folder = target / JOURNAL / fingerprint
        for other in self._folder.parent.children():
            if other != self._folder:
                other.delete()
        files = [file for file in self._folder.children() if file.name.endswith(".json")]
        self._finished: dict[str, Any] = dict(json.loads(read_whole(file)) for file in files)
        self.resumed = len(self._finished)

    @classmethod
    def of(cls, job_folder: Location, settings: JobSettings) -> "Journal":
        """The journal of a running job, given `job.folder` and its settings."""
        spark = job_folder.spark
        # With the options' values, of which only the digest is stored.
        chosen = settings.model_dump(mode="json", exclude=_NO_BEARING_ON_RESULTS)
        inputs = [_state_of(job_folder, path) for path in settings.input_paths]
        fingerprint = _digest(
            [spark.version, _sources_in(_PACKAGE), type(settings).__name__, chosen, inputs]
        )
        return cls(Location(spark, settings.output), fingerprint)

    def __contains__(self, key: str) -> bool:
        return key in self._finished

    def __getitem__(self, key: str) -> Any:
        return self._finished[key]

    def __setitem__(self, key: str, value: Any) -> None:
        # Through JSON now, so that a value reads the same whether or not the job was resumed.
        value = json.loads(json.dumps(value))
        write_json(self._folder / f"{_digest(key)}.json", [key, value])
        self._finished[key] = value

    def once(self, key: str, compute: Callable[[], Any]) -> Any:
        if key not in self:
            self[key] = compute()
        return self[key]


def _sources_in(folder: Traversable) -> dict[str, Any]:
    """The code itself, since the package's version stays the same between commits."""
    return {
        entry.name: _sources_in(entry) if entry.is_dir() else entry.read_text(encoding="utf-8")
        for entry in folder.iterdir()
        if entry.name.endswith(".py") or (entry.is_dir() and entry.name != "__pycache__")
    }


def _state_of(anywhere: Location, path: str) -> Any:
    if not is_path(path):
        # Nothing tells whether a table has changed, so work on one is never resumed.
        return uuid.uuid4().hex
    files = [
        file
        for match in matches_of(Location(anywhere.spark, path))
        for file in ([match / name for name in match.files()] if match.is_dir() else [match])
    ]
    return [(str(file), file.size(), file.modified()) for file in files]


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]
