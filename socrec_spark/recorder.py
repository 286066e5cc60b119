"""What a job counted, decided and measured, and how long each phase took."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

log = logging.getLogger("socrec")


class Recorder:
    """Collects the sections of `report.json`. Progress goes to the `socrec` logger."""

    def __init__(self) -> None:
        self.report: dict[str, Any] = {"counts": {}, "plan": {}, "seconds": {}, "metrics": {}}
        self._inner_seconds = [0.0]
        self._is_merged = False

    def count(self, table: str, **counts: int) -> None:
        self.report["counts"].setdefault(table, {}).update(counts)

    def note(self, section: str, **facts: Any) -> None:
        self.report.setdefault(section, {}).update(facts)

    def add(self, report: dict[str, Any]) -> None:
        """Take over what another recorder counted and noted."""
        for section, facts in deepcopy(report).items():
            if section == "counts":
                for table, counts in facts.items():
                    self.count(table, **counts)
            else:
                self.note(section, **facts)

    @contextmanager
    def as_one_phase(self, name: str) -> Iterator[None]:
        """A phase whose many inner phases are neither timed nor shown."""
        with self.phase(name):
            was_merged, self._is_merged = self._is_merged, True
            try:
                yield
            finally:
                self._is_merged = was_merged

    def progress(self, what: str, done: int, total: int) -> None:
        if self._is_merged:
            return
        log.debug("%s %d/%d", what, done, total, extra={"progress": (what, done, total)})

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Time a phase, less the phases inside it, so that the seconds add up."""
        if self._is_merged:
            yield
            return
        log.info(name, extra={"phase": name})
        started = time.perf_counter()
        self._inner_seconds.append(0.0)
        try:
            yield
        finally:
            elapsed = time.perf_counter() - started
            own = elapsed - self._inner_seconds.pop()
            self._inner_seconds[-1] += elapsed
            seconds = self.report["seconds"]
            seconds[name] = round(seconds.get(name, 0.0) + own, 3)
