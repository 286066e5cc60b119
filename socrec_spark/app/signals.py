"""Ctrl-C and SIGTERM end a job with `Stopped`, so that it tidies up as after any failure."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from socrec_spark.errors import Stopped

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_CANCEL_SECONDS = 5.0
_RESEND_SECONDS = 0.05


@contextmanager
def stoppable() -> Iterator[None]:
    """Raise `Stopped` in the block on either signal. A second Ctrl-C ends the process at once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(number: int, _: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # A scheduler may signal the process and then its whole group.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        # Not imported, since the signal may have come before Spark was loaded, or meanwhile.
        if abandon := getattr(sys.modules.get("socrec_spark.compat"), "abandon_spark_work", None):
            abandon(_CANCEL_SECONDS)
        raise Stopped(number)

    def stop_again(dropped: Any) -> None:
        """Python drops what is raised in a finaliser, and py4j runs one for each Java object."""
        if isinstance(dropped.exc_value, Stopped):
            number = dropped.exc_value.number
            signal.signal(number, stop)
            threading.Timer(_RESEND_SECONDS, os.kill, (os.getpid(), number)).start()
        else:
            usual_hook(dropped)

    usual = {number: signal.signal(number, stop) for number in _SIGNALS}
    usual_hook, sys.unraisablehook = sys.unraisablehook, stop_again
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        for number, handler in usual.items():
            signal.signal(number, handler)


@contextmanager
def keeping_ctrl_c() -> Iterator[None]:
    """Undo the handler that a new SparkContext sets, which breaks the call that it interrupts."""
    handler = signal.getsignal(signal.SIGINT)
    yield
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, handler)
