"""Time the reader on each form of text, against spark.read.csv told that form and its schema.

python -m benchmarks.reading_forms [--rows 3000000]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.reading import timed
from socrec_spark import schema
from socrec_spark.app.session import start_session
from socrec_spark.data.reading import read_table
from socrec_spark.settings.sources import Source

DAYS = pd.date_range("2010-01-01", periods=3000).strftime("%d/%m/%Y")
# The values that some columns are drawn from, and what spark.read.csv must be told.
FORMS = {
    "commas": ({}, {}),
    "spaces": ({}, {"sep": " "}),
    "doubled quotes": ({"review": ["fine, really", 'a so-called "classic"', "ok"]}, {}),
    "day-first dates": ({"time": DAYS}, {"dateFormat": "d/M/yyyy"}),
    "a few bad rows": ({"rating": ["n/a", *"12345" * 100_000]}, {}),
    "Latin-1": ({"review": ["café"]}, {"encoding": "iso-8859-1"}),
    "line breaks in cells": ({"review": ["fine,\nreally", "dull", "ok"]}, {"multiLine": True}),
}


def write(path: Path, rows: int, columns: dict, options: dict) -> str:
    """Gives the file's schema."""
    random = np.random.default_rng(0)
    ranges = {"user": (0, 10**6), "item": (0, 10**5), "rating": (1, 6), "time": (10**9, 2 * 10**9)}
    table = {name: random.integers(*ends, rows) for name, ends in ranges.items()}
    table |= {name: random.choice(values, rows) for name, values in columns.items()}
    pd.DataFrame(table).to_csv(
        path, index=False, sep=options.get("sep", ","), encoding=options.get("encoding")
    )
    kinds = {"rating": "double", "time": "date" if "dateFormat" in options else "double"}
    return ", ".join(f"{name} {kinds.get(name, 'string')}" for name in table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=3_000_000)
    rows, spark = parser.parse_args().rows, start_session("reading", "local[2]")

    def by_spark(path: str, columns: str, options: dict):
        reader = spark.read.options(header=True, escape='"', **options).schema(columns)
        return reader.csv(path).drop("review")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.csv")
        for name, (columns, options) in FORMS.items():
            kinds, encoding = write(path, rows, columns, options), options.get("encoding", "utf-8")
            source = Source(str(path), values="rating", max_bad_rows=rows, encoding=encoding)
            readers = (
                partial(by_spark, str(path), kinds, options),
                partial(read_table, spark, source, schema.INTERACTIONS),
            )
            theirs, ours = (min(timed(read)[0] for _ in range(3)) for read in readers)
            print(f"{name:22} {theirs:5.1f} s {ours:5.1f} s {theirs / ours:5.2f}", flush=True)


if __name__ == "__main__":
    main()
