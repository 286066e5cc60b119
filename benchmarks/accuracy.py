"""Measures the models with their default settings, and prints the tables of docs/accuracy.md.

    python -m benchmarks.accuracy [--data lastfm ...]

No held-out row is used for any choice. SOCREC_DATA names the folder of the public data sets.
"""

import argparse
import statistics
import time
from dataclasses import replace
from pathlib import Path

from pyspark.sql import functions as F

from benchmarks.data_sets import PUBLIC, SAME_WORK, DataSet
from socrec_spark import schema
from socrec_spark.algebra.scorer import Selection
from socrec_spark.app.session import start_session
from socrec_spark.data.reading import read_table
from socrec_spark.evaluation.holdout import Holdout
from socrec_spark.evaluation.splits import splits
from socrec_spark.graph.pfnf import link_scores
from socrec_spark.graph.social import Social
from socrec_spark.job_settings.models import ModelOptions
from socrec_spark.models.fitted import fit
from socrec_spark.recorder import Recorder
from socrec_spark.settings.splits import SplitSettings

CAPS = [{}, *({cap: size} for cap in ("max_degree", "max_neighbours") for size in (300, 50))]


def row(title: str, values: dict[str, float]) -> None:
    print(
        f"{title}: " + ", ".join(f"{name} {value:.4f}" for name, value in values.items()),
        flush=True,
    )


def measured(held, settings, names, metric, group="all", top=20):
    alone = replace(held.network, social=Social(held.network.plan, {}))
    models = {
        name: fit(
            alone if name.endswith(" alone") else held.network,
            settings.for_model(name.removesuffix(" alone")),
        )
        for name in names
    }
    return {
        name: found[metric][group].value
        for name, found in held.score(models, [metric], top).items()
    }


def capped(held, name):
    """The processor time that each approximation saves, and the accuracy that it costs."""
    network, exact = held.network, None
    for cap in CAPS:
        settings = ModelOptions.parse(cap).for_model("md")
        started = time.process_time()
        links = link_scores(network.social, settings.link_rule).ones
        between = time.process_time()
        network.plan.best(
            fit(network, settings).scorer, Selection(network.liked, 20, hidden=network.seen)
        ).table("rank")
        seconds = between - started, time.process_time() - between
        exact = exact or (links, seconds)
        kept = links.map(lambda edge, truth=exact[0]: edge.weight_in(truth)).summary.total
        facts = {
            "rai speed-up": exact[1][0] / seconds[0],
            "share of exact links": kept / exact[0].summary.size,
            "md speed-up": exact[1][1] / seconds[1],
        }
        row(
            f"{name}, {cap or 'exact'}",
            facts | measured(held, ModelOptions.parse(cap), ["md"], "ndcg", "1+"),
        )


def three_way(ratings, friends, settings):
    """Per-user 8:1:1. As in RecBole, lists hide the validation tenth, and no model learns it."""
    draws, halves = [], SplitSettings(split="per-user", test_share=0.5)
    for outer in splits(ratings, SplitSettings(split="per-user", test_share=0.2, repeats=3), 0):
        inner = next(splits(outer.test, halves, 0, "halves"))
        social = {"social": friends}
        with Holdout(
            outer.train,
            inner.test,
            social,
            [settings.for_model("auto")],
            Recorder(),
            exclude=inner.train,
        ) as held:
            draws.append(measured(held, settings, ["auto alone", "auto"], "ndcg", top=10))
    means = {model: statistics.fmean(draw[model] for draw in draws) for model in draws[0]}
    row("lastfm, per-user 8:1:1, NDCG@10, mean of three draws", means)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", nargs="+", choices=PUBLIC, default=list(PUBLIC))
    spark = start_session("accuracy")
    for name in parser.parse_args().data:
        data = DataSet(name, Path())
        contracts = zip(data.files, (schema.INTERACTIONS, schema.SOCIAL), strict=True)
        ratings, friends = (
            read_table(spark, str(path), contract).cache() for path, contract in contracts
        )
        settings, user = ModelOptions.parse({"values": data.values}), F.col("user").cast("long")

        def holdout(train, test, users=None, settings=settings, friends=friends):
            return Holdout(
                train,
                test,
                {"social": friends},
                [settings.for_model("auto")],
                Recorder(),
                users=users,
            )

        is_test = F.crc32(F.concat_ws(":", "user", "item")) % 5 == 0
        train, test = ratings.where(~is_test), ratings.where(is_test)
        is_scored = user % (10 if name == "epinions" else 1) == 0
        with holdout(train, test) as held:
            row(f"{name}, RMSE", measured(held, settings, ["bias", "pmf", "sr", "eisr"], "rmse"))
            if name == "epinions":
                everybody = measured(held, settings, ["auto alone", "auto"], "ndcg", "1+")
                row("epinions, NDCG@20 of all known users", everybody)
        with holdout(train, test.where(is_scored)) as held:
            names = ["popular", "md", "smd", "eisr-rank", "auto alone", "auto"]
            row(f"{name}, NDCG@20 of known users", measured(held, settings, names, "ndcg", "1+"))
            if name == "epinions":
                capped(held, name)
        alike = ModelOptions.parse({"values": data.values, **SAME_WORK})
        with holdout(train, test.where(is_scored), settings=alike) as held:
            found = measured(held, alike, ["auto"], "ndcg", "1+")
            row(f"{name}, NDCG@20 of known users, with every rating", found)
        public = ModelOptions.parse({"values": data.values, "min_friends": 1})
        people = friends.select("user").union(friends.select("friend"))
        with holdout(
            ratings.where(user % 5 != 0), ratings.where((user % 5 == 0) & is_scored), people
        ) as held:
            row(
                f"{name}, NDCG@20 of new users",
                measured(held, settings, ["popular", "auto"], "ndcg")
                | {"auto with min_friends=1": measured(held, public, ["auto"], "ndcg")["auto"]},
            )
        if name == "lastfm":
            three_way(ratings, friends, settings)


if __name__ == "__main__":
    main()
