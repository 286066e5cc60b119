"""Copying a store's current run to a local folder, from which `OnlineModel` serves it."""

import uuid
from collections.abc import Iterator

from socrec_spark.errors import InputError, SettingsError
from socrec_spark.storage.atomic import make_durable, write_atomically, write_json
from socrec_spark.storage.locks import exclusive
from socrec_spark.storage.manifest import CURRENT, MANIFEST, RUNS, Run
from socrec_spark.storage.paths import Location
from socrec_spark.storage.runs import RunStore

# Marks a folder as one that only fetch writes, and holds its lock and its unfinished copy.
_PRIVATE = "_socrec-fetch"


class RunCopies:
    """`runs/` and `CURRENT`, as in a store. CURRENT moves only once a copy is whole."""

    def __init__(self, folder: Location) -> None:
        if folder.local_path is None:
            raise SettingsError(f"--output {folder} is not on this machine: name a local folder")
        self._folder, self._private = folder, folder / _PRIVATE
        self._discarded = self._private / "discarded"
        # In one listing, since another fetch may be starting here.
        names = [child.name for child in folder.children()]
        if (folder.exists() and not folder.is_dir()) or (names and _PRIVATE not in names):
            raise SettingsError(
                f"--output {folder} holds files that fetch did not write: name another folder"
            )

    def fetch(self, store: RunStore) -> tuple[Run[Location], bool]:
        """The store's current run, and whether it had to be copied."""
        if store.root.contains(self._folder) or self._folder.contains(store.root):
            raise SettingsError("the store and --output must lie apart: name another folder")
        store.published()
        with exclusive(self._private):
            # Read under the lock, so that a slower fetch cannot put back an older run.
            run, served = store.published(), RunStore(self._folder).current()
            copy = Run.at(self._folder / RUNS / run.id)
            is_needed = not copy or copy.manifest() != run.manifest() or bool(copy.damaged_files())
            if is_needed:
                self._copy(run)
            if not served or served.id != run.id:
                write_atomically(self._folder / CURRENT, run.id)
                # A server may be opening the run that was current a moment ago.
                for old in self._copies_but(run.id, served.id if served else None):
                    self._set_aside(old)
            self._discarded.delete()
        return run, is_needed

    def _copy(self, run: Run[Location]) -> None:
        run.verify()
        unfinished, target = self._private / "unfinished", self._folder / RUNS / run.id
        unfinished.delete()
        try:
            local = unfinished.on_this_machine()
            for name in run.files:
                if not (local / name).resolve().is_relative_to(local.resolve()):
                    raise InputError(f"{run.location / MANIFEST} names a file outside its run")
                (run.location / name).download(local / name)
            write_json(unfinished / MANIFEST, run.manifest())
            if unfinished.files() != run.files | {MANIFEST: (unfinished / MANIFEST).size()}:
                raise InputError(f"run {run.id} changed while it was copied: fetch again")
            make_durable(unfinished)
            target.parent.mkdir()
            self._set_aside(target)
            unfinished.rename(target)
        finally:
            unfinished.delete()

    def _copies_but(self, *run_ids: str | None) -> Iterator[Location]:
        folders = (self._folder / RUNS).children()
        return (folder for folder in folders if folder.name not in run_ids and Run.at(folder))

    def _set_aside(self, copy: Location) -> None:
        """Moved, to be deleted later, so that no half of a run is ever left under `runs/`."""
        if copy.exists():
            self._discarded.mkdir()
            copy.rename(self._discarded / uuid.uuid4().hex)
