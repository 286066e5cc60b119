"""Whole jobs, from files to files, as people start them."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.data_sets import GENERATED, SAME_WORK, DataSet

ROOT = Path(__file__).parents[1]
SOCREC = [sys.executable, "-m", "socrec_spark"]
SUBMIT = [ROOT / "spark-submit.sh", "--master", "local[2]", "--driver-memory", "2g"]
# Whole jobs that walk on the largest data do so for one user in this many.
SAMPLE_ONE_IN = 20

Command = Callable[[DataSet, Path], list[object]]


def arguments(job: str, options: str, data: DataSet, output: Path) -> list[object]:
    ratings, friends = data.files
    given = {
        "RATINGS": [
            "--interactions",
            ratings,
            "--values",
            data.values,
            "--min-rating",
            SAME_WORK["min_rating"],
        ],
        "FRIENDS": ["--social", friends, "--direction", SAME_WORK["direction"]],
        "PAIRS": ["--pairs", ratings, "--model-path", data.scratch / data.name / "model"],
        "SOME": ["--users", data.sample(SAMPLE_ONE_IN)] if GENERATED.get(data.name, 1) > 1 else [],
        "JARS": ["--jars", jars] if (jars := os.environ.get("SOCREC_GRAPHFRAMES_JARS")) else [],
        "TEN": ["--set", "max_iter=10", "--set", "tol=0"],
    }
    words = [part for word in options.split() for part in given.get(word, [word])]
    return [job, *words, "--output", output, *([] if job == "refresh" else ["--overwrite"])]


JOBS = {
    "links": ("links", "FRIENDS"),
    "train eisr": ("train", "RATINGS FRIENDS --model eisr TEN"),
    "predict": ("predict", "PAIRS"),
    "recommend eisr-rank": ("recommend", "RATINGS FRIENDS --model eisr-rank TEN"),
    "recommend md": ("recommend", "RATINGS --model md SOME"),
    "recommend smd": ("recommend", "RATINGS FRIENDS --model smd SOME"),
    "recommend auto": ("recommend", "RATINGS FRIENDS SOME"),
    "similar": ("similar", "RATINGS FRIENDS --model eisr-rank --of users TEN SOME"),
    "evaluate md": ("evaluate", "RATINGS --model md SOME"),
    "tune smd": ("tune", "RATINGS FRIENDS --model smd --grid p=0.6,0.8 SOME"),
    "refresh eisr-rank": ("refresh", "RATINGS FRIENDS --model eisr-rank"),
    "profile": ("profile", "RATINGS FRIENDS JARS"),
}


def _ours(launcher: list[object], name: str, *more: str) -> Command:
    def command(data: DataSet, output: Path) -> list[object]:
        # A model is kept for predict.
        output = data.scratch / data.name / "model" if name == "train eisr" else output
        return [*launcher, *arguments(*JOBS[name], data, output), *more]

    return command


def _peer(job: str) -> Command:
    script = [sys.executable, "-m", "benchmarks.spark_peers", job]
    return lambda data, output: [*script, data.files[job == "links"], output]


SMALL_HEAP = ["--spark", "spark.driver.memory=1g"]
COMMANDS: dict[str, Command] = {
    **{f"socrec {name}": _ours(SOCREC, name) for name in JOBS},
    **{
        f"spark-submit.sh {name}": _ours(SUBMIT, name)
        for name in ("links", "train eisr", "recommend eisr-rank")
    },
    **{f"1 GB heap: {name}": _ours(SOCREC, name, *SMALL_HEAP) for name in JOBS},
    "self-join script": _peer("links"),
    "MLlib script": _peer("recommend"),
}
