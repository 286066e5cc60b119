"""Small inputs with a clear signal, and a store to refresh from them."""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from socrec_spark.app import cli

SMALL_MODEL = ("--model", "eisr-rank", "--set", "rank=8")


def tasteful_rows(users=240, items=120, tastes=6, each=12, seed=0):
    """Ratings, and friendships, that stay within a user's taste."""
    random = np.random.default_rng(seed)
    ratings, friends = [], []
    for user in range(users):
        liked = random.choice(range(user % tastes, items, tastes), each, replace=False)
        ratings += [(f"u{user}", f"i{item}", int(random.integers(1, 6))) for item in liked]
        alike = random.choice(range(user % tastes, users, tastes), 2, replace=False)
        friends += [(f"u{user}", f"u{other}") for other in alike if other != user]
    return ratings, friends


def socrec(*arguments):
    """The command, in this process. Returns its exit status."""
    with pytest.raises(SystemExit) as ending:
        cli.main([str(word) for word in arguments])
    return ending.value.code


class Nightly:
    def __init__(self, folder, output=None):
        self.folder, self.output = Path(folder), output or Path(folder, "store")
        self.folder.mkdir(parents=True, exist_ok=True)
        self.write(*tasteful_rows())

    def write(self, ratings, friends):
        self.ratings, self.friends = ratings, friends
        for name, header, rows in (
            ("ratings", "user,item,rating", ratings),
            ("friends", "user,friend", friends),
        ):
            lines = [header, *(",".join(map(str, row)) for row in rows)]
            (self.folder / f"{name}.csv").write_text("\n".join(lines) + "\n")

    @property
    def inputs(self):
        ratings, friends = (f"file:{self.folder / name}.csv" for name in ("ratings", "friends"))
        return ["--interactions", ratings, "--social", friends]

    def arguments(self, run_id, *options):
        words = ["refresh", *self.inputs, "--output", self.output, "--run-id", run_id, *options]
        return [str(word) for word in words]

    def refresh(self, run_id, *options):
        return socrec(*self.arguments(run_id, *options))

    @property
    def current(self):
        return (self.output / "CURRENT").read_text()

    def run(self, run_id):
        return self.output / "runs" / run_id

    def json(self, run_id, name):
        return json.loads((self.run(run_id) / name).read_text())

    def facts(self, run_id):
        return self.json(run_id, "manifest.json")["facts"]

    def status(self, run_id):
        return json.loads((self.output / "attempts" / run_id / "latest.json").read_text())

    def rows(self, run_id, table="recommendations"):
        return pq.read_table(self.run(run_id) / table).to_pylist()


def assert_same_lists(found, expected):
    """Equal up to rounding, which may swap items whose scores all but tie."""
    places = [{(row["user"], row["rank"]): row for row in rows} for rows in (found, expected)]
    assert len(found) == len(expected) > 0 and places[0].keys() == places[1].keys()
    scores = {(row["user"], row["item"]): row["score"] for row in expected}
    last = {row["user"]: row["score"] for row in sorted(expected, key=lambda row: row["rank"])}
    for place, row in places[0].items():
        close = pytest.approx(row["score"], rel=1e-3, abs=1e-4)
        assert places[1][place]["score"] == close
        assert scores.get((row["user"], row["item"]), last[row["user"]]) == close
