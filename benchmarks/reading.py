"""Time the reader on messy text against spark.read.csv with a given schema.

    python benchmarks/reading.py [--rows 10000000] [--repeats 2]

Both read the same file and sum a hash of every cell. The reader's time includes finding the
layout and its pass that checks every row.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from socrec_spark import schema
from socrec_spark.data.reading import read_table
from socrec_spark.settings.sources import Source

CHUNK_ROWS = 500_000
TOP = "\ufeff# Ratings export\r\nUserID; MovieID; Rating; Timestamp\r\n"


def write_messy(path: Path, rows: int) -> None:
    """A mark, a comment, CRLF, semicolons, blanks, quoted items and decimal commas."""
    random = np.random.default_rng(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(TOP)
        for start in range(0, rows, CHUNK_ROWS):
            size = min(CHUNK_ROWS, rows - start)
            user, item, stars, half, moment = (
                pa.array(random.integers(low, high, size)).cast(pa.string())
                for low, high in ((0, 10**6), (0, 10**5), (1, 5), (0, 10), (10**9, 2 * 10**9))
            )
            lines = pc.binary_join_element_wise(
                user, '; "m', item, '"; ', stars, ",", half, "; ", moment, "\r\n", ""
            )
            file.write("".join(lines.to_pylist()))


def read_with_schema(spark: SparkSession, path: str) -> DataFrame:
    """Spark's reader, told everything. It knows no decimal comma in a double, so we swap it."""
    rows = spark.read.csv(
        path,
        schema="user string, item string, value string, time double",
        sep=";",
        header=True,
        comment="#",
        ignoreLeadingWhiteSpace=True,
    )
    return rows.withColumn("value", F.replace("value", F.lit(","), F.lit(".")).cast("double"))


def timed(read: Callable[[], DataFrame]) -> tuple[float, int]:
    started = time.perf_counter()
    rows = read()
    digest = rows.agg(F.sum(F.hash(*rows.columns))).collect()[0][0]
    return time.perf_counter() - started, digest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    spark = (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.memory", "2g")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .getOrCreate()
    )
    spark.sparkContext.setLogLevel("ERROR")
    readers = {
        "spark.read.csv": partial(read_with_schema, spark),
        "read_table": lambda path: read_table(
            spark, Source(path, values="rating"), schema.INTERACTIONS
        ),
    }
    best = dict.fromkeys(readers, float("inf"))
    digests = set()
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "warm-up.csv"), Path(folder, "ratings.csv")
        write_messy(small, 100_000)
        write_messy(large, arguments.rows)
        print(f"{arguments.rows:,} rows, {large.stat().st_size / 1e6:.0f} MB, local[2]")
        for read in readers.values():
            timed(partial(read, str(small)))
        for _ in range(arguments.repeats):
            for name, read in readers.items():
                seconds, digest = timed(partial(read, str(large)))
                best[name] = min(best[name], seconds)
                digests.add(digest)
    spark.stop()
    if len(digests) > 1:
        raise SystemExit("the two readers disagree")
    for name, seconds in best.items():
        print(f"{name:15} {seconds:6.1f} s")
    print(f"speed ratio     {best['spark.read.csv'] / best['read_table']:6.2f} (target: 0.5)")


if __name__ == "__main__":
    main()
