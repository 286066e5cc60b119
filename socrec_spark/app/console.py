"""Shows the `socrec` logger's phases, progress and messages on stderr."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import Any, Literal

from socrec_spark.recorder import log
from socrec_spark.reports.text import printable
from socrec_spark.secrets import redact, redact_message

_PROGRESS_LINES_PER_TASK = 4


@contextmanager
def console(log_format: Literal["text", "json"] = "text", quiet: bool = False) -> Iterator[None]:
    """Show the log while the block runs. `quiet` leaves only warnings and errors."""
    handler: logging.Handler
    if log_format == "json":
        handler = _LineHandler(_JsonFormatter())
    elif sys.stderr.isatty() and not quiet:
        handler = _TerminalHandler()
    else:
        handler = _LineHandler(_TextFormatter())
    level, propagate = log.level, log.propagate
    log.setLevel(logging.WARNING if quiet else logging.DEBUG)
    log.propagate = False
    log.addHandler(handler)
    # py4j logs a trace to the root logger for each error that it also raises.
    silence = logging.NullHandler()
    logging.root.addHandler(silence)
    try:
        with closing(handler):
            yield
    finally:
        logging.root.removeHandler(silence)
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate


def for_terminal(text: str) -> str:
    """`text` without its secrets, and with nothing that a terminal would obey."""
    return "\n".join(map(printable, redact(text).split("\n")))


def _public(record: logging.LogRecord, text: str) -> str:
    return redact_message(text) if record.levelno >= logging.WARNING else text


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        label = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return for_terminal(label + _public(record, super().format(record)))


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": _public(record, record.getMessage()),
        }
        if phase := getattr(record, "phase", None):
            entry["phase"] = phase
        if progress := getattr(record, "progress", None):
            entry["progress"] = dict(zip(("what", "done", "total"), progress, strict=True))
        if record.exc_info:
            entry["exception"] = _public(record, self.formatException(record.exc_info))
        return json.dumps(redact(entry))


class _LineHandler(logging.Handler):
    """One line a record, and only a few lines for the progress of any one task."""

    def __init__(self, formatter: logging.Formatter) -> None:
        super().__init__()
        self.setFormatter(formatter)
        self._last_step: dict[str, int] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.INFO or self._reaches_new_step(record):
            print(self.format(record), file=sys.stderr, flush=True)

    def _reaches_new_step(self, record: logging.LogRecord) -> bool:
        if not (progress := getattr(record, "progress", None)):
            return False
        what, done, total = progress
        step = done * _PROGRESS_LINES_PER_TASK // max(total, 1)
        previous, self._last_step[what] = self._last_step.get(what, 0), step
        return bool(step > previous)


class _TerminalHandler(logging.Handler):
    """One live line for the phase in hand, with messages above it."""

    def __init__(self) -> None:
        # Imported here, so that scheduled jobs do not pay for it.
        from rich import progress
        from rich.console import Console

        super().__init__()
        self.setFormatter(_TextFormatter())
        self._display = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            # Results printed meanwhile must still reach a redirected stdout.
            redirect_stdout=sys.stdout.isatty(),
            refresh_per_second=5,
        )
        self._display.start()

    def emit(self, record: logging.LogRecord) -> None:
        if progress := getattr(record, "progress", None):
            self._show(*progress)
        elif phase := getattr(record, "phase", None):
            self._show(phase, 0, None)
        elif record.levelno >= logging.INFO:
            style = "yellow" if record.levelno >= logging.WARNING else None
            self._display.console.out(self.format(record), style=style, highlight=False)

    def close(self) -> None:
        self._display.stop()
        super().close()

    def _show(self, what: str, done: int, total: int | None) -> None:
        description = for_terminal(what)
        for task in self._display.tasks:
            if task.description == description and total is not None and not task.finished:
                self._display.update(task.id, completed=done, total=total)
                return
            self._display.remove_task(task.id)
        self._display.add_task(description, completed=done, total=total)
