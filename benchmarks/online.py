"""Times `OnlineModel` beside `implicit`, and prints the online tables of docs/performance.md.

    python -m benchmarks.online lists [--data epinions] [--scratch DIR]
    python -m benchmarks.online opening [--data generated-10x] [--scratch DIR]

Run it with nothing else on the machine. SOCREC_DATA names the folder of the public data sets.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from implicit.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.commands import SOCREC, arguments
from benchmarks.data_sets import GENERATED, PUBLIC, DataSet
from benchmarks.measure import measure
from socrec_spark import OnlineModel

TOP, REQUESTS, ROUNDS, NEW_RATINGS, NEW_FRIENDS = 20, 1000, 3, 5, 3
MODELS = {"eisr-rank": "TEN", "auto": "", "smd": ""}
PEER = "`implicit` ALS, rank 64"
OPENING = """
import sys, time
from socrec_spark import OnlineModel
started = time.perf_counter()
model = OnlineModel.open(sys.argv[1])
opened = time.perf_counter()
model.recommend("1", history={"1": 5})
print(opened - started, time.perf_counter() - opened)
"""

Requests = list[Callable[[], object]]


def trained(data: DataSet, model: str) -> Path:
    folder = data.scratch / data.name / f"online-{model}"
    if not (folder / "model").exists():
        options = f"RATINGS FRIENDS --model {model} {MODELS[model]}"
        measure([*SOCREC, *arguments("train", options, data, folder)])
    return folder


def requests_by_case(data: DataSet) -> dict[tuple[str, str], Requests]:
    """Users are drawn evenly. New items and friends are drawn as often as the data has them."""
    (ratings, friends), random = data.tables(), np.random.default_rng(0)
    (rows, users), (columns, items) = (ratings[end].factorize() for end in ("user", "item"))
    owned = sparse.csr_matrix((np.ones(len(ratings), np.float32), (rows, columns))).sign()
    asking = random.choice(len(users), REQUESTS)
    added = random.choice(columns, (REQUESTS, NEW_RATINGS))
    met = random.choice(friends["friend"], (REQUESTS, NEW_FRIENDS)).tolist()
    best = float(ratings["value"].max())

    peer = AlternatingLeastSquares(64, iterations=10, num_threads=1, use_gpu=False)
    peer.fit(owned, show_progress=False)

    def theirs(liked: np.ndarray) -> Callable[[], object]:
        # Its row is made here, and so is not timed.
        liked = np.unique(liked)
        values = np.ones(len(liked), np.float32), liked, [0, len(liked)]
        row = sparse.csr_matrix(values, shape=(1, len(items)))
        return partial(peer.recommend, 0, row, N=TOP, recalculate_user=True)

    def history(new: np.ndarray) -> dict[str, float]:
        return dict.fromkeys(map(str, items[new]), best)

    known, new, drawn = (
        "A user with a new rating",
        "A new user",
        list(zip(asking, added, strict=True)),
    )
    rated = f"{new} with {NEW_RATINGS} ratings"
    cases = {
        (known, PEER): [theirs(np.append(owned[user].indices, own[0])) for user, own in drawn],
        (rated, PEER): [theirs(own) for own in added],
    }
    for name in MODELS:
        ask = partial(OnlineModel.open(trained(data, name)).recommend, top=TOP)
        cases[known, name] = [
            partial(ask, str(users[user]), history=history(own[:1])) for user, own in drawn
        ]
        cases[rated, name] = [partial(ask, None, history=history(own)) for own in added]
        cases[f"{new} with {NEW_FRIENDS} friends", name] = [
            partial(ask, None, friends=own) for own in met
        ]
        cases["A user as fitted", name] = [partial(ask, str(users[user])) for user in asking]
    return cases


def time_lists(data: DataSet) -> None:
    cases = requests_by_case(data)
    seconds = {case: [] for case in cases}
    # The first round loads the kernels and the pages. Cases take turns, so all meet the same noise.
    for is_timed in [False, *[True] * ROUNDS]:
        for case, requests in cases.items():
            for request in requests:
                started = time.perf_counter()
                request()
                seconds[case] += [time.perf_counter() - started] * is_timed
    print("| Request | Model | Median, ms | 99th percentile, ms | Times as fast, at the median |")
    print("|---|---|--:|--:|--:|")
    for (request, model), own in sorted(seconds.items(), key=lambda entry: entry[0][0]):
        median, slowest = np.percentile(own, [50, 99])
        peer = seconds.get((request, PEER)) if model != PEER else None
        ratio = f"{np.median(peer) / median:.1f}" if peer else ""
        print(f"| {request} | {model} | {1e3 * median:.2f} | {1e3 * slowest:.2f} | {ratio} |")


def time_opening(data: DataSet) -> None:
    folder = trained(data, "eisr-rank")
    phases = json.loads((folder / "report.json").read_text())["seconds"]
    runs = [measure([sys.executable, "-c", OPENING, folder]).printed.split() for _ in range(5)]
    opening, first = (statistics.median(map(float, column)) for column in zip(*runs, strict=True))
    size = (folder / "model" / "arrays.bin").stat().st_size
    print(f"arrays.bin: {size / 1e9:.2f} GB; the solver's sweeps alone: {phases['fit']:.1f} s")
    print(f"opening: {1e3 * opening:.1f} ms, or 1/{phases['fit'] / opening:,.0f} of those")
    print(f"the first request, which loads the compiled kernels: {first:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["lists", "opening"])
    parser.add_argument("--data", choices=[*PUBLIC, *GENERATED])
    parser.add_argument("--scratch", type=Path, help="keep the prepared data and models here")
    given = parser.parse_args()
    work, usual = (
        (time_lists, "epinions") if given.what == "lists" else (time_opening, "generated-10x")
    )
    with tempfile.TemporaryDirectory() as temporary, threadpool_limits(1):
        data = DataSet(given.data or usual, (given.scratch or Path(temporary)).resolve())
        data.prepare()
        work(data)


if __name__ == "__main__":
    main()
