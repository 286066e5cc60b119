"""Time a sweep of ten values of p against one evaluation, in one Spark session.

    SOCREC_DATA=FOLDER python -m benchmarks.tuning [lastfm] [--metric ndcg] [--repeats 2]

Each job reads the text files, splits them, and writes its reports. The evaluation works out only
the sweep's metric. Spark's start is in neither time, and a first evaluation warms it up.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from benchmarks.data_sets import PUBLIC, DataSet
from socrec_spark.app.jobs import evaluate, tune
from socrec_spark.job_settings.studies import EvaluateJob, TuneJob


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="lastfm", choices=PUBLIC)
    parser.add_argument("--metric", default="ndcg")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data, output = DataSet(arguments.data, Path(scratch)), Path(scratch, "out")
        interactions, social = map(str, data.files)
        shared = {"interactions": interactions, "social": social, "values": data.values}
        shared |= {"model": "smd", "output": str(output), "overwrite": "true"}
        one = EvaluateJob.parse(shared | {"metrics": arguments.metric})
        grid = {"p": [step / 10 for step in range(1, 11)]}
        ten = TuneJob.parse(shared | {"metric": arguments.metric, "grid": grid})
        evaluate.run(one)
        for _ in range(arguments.repeats):
            started = time.perf_counter()
            evaluate.run(one)
            between = time.perf_counter()
            tune.run(ten)
            once, sweep = between - started, time.perf_counter() - between
            users = json.loads((output / "report.json").read_text())["counts"]["validation"][
                "users"
            ]
            print(
                f"evaluate {once:.1f} s, sweep {sweep:.1f} s ({users:,} users), "
                f"ratio {sweep / once:.2f}"
            )


if __name__ == "__main__":
    main()
