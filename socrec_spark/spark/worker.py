"""Housekeeping in Spark's Python workers."""

import gc


def quiet_worker() -> None:
    """A worker collects garbage after every task; this spares it the libraries' objects."""
    if not gc.get_freeze_count():
        gc.freeze()
