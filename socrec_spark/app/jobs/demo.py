"""Every main job in turn, on generated data in a temporary folder."""

import tempfile
from pathlib import Path

from socrec_spark.app.job import session_for
from socrec_spark.app.jobs import evaluate, generate, links, recommend, show
from socrec_spark.job_settings.jobs import DemoJob, GenerateJob, LinksJob, RecommendJob, ShowJob
from socrec_spark.job_settings.studies import EvaluateJob
from socrec_spark.reports.tables import ReportTable

_SHOWN = 5
_MODELS = ["popular", "md", "smd", "bias", "eisr", "auto"]


def run(settings: DemoJob) -> str:
    spark = session_for("demo", settings)
    with tempfile.TemporaryDirectory(prefix="socrec-demo-") as scratch:
        folder = {
            name: f"file:{Path(scratch, name)}" for name in ("data", "links", "lists", "report")
        }
        social = {"social": f"{folder['data']}/social"}
        inputs = social | {"interactions": f"{folder['data']}/interactions"}
        generate.run(GenerateJob.parse({"seed": settings.seed, "output": folder["data"]}))
        links.run(LinksJob.parse(social | {"output": folder["links"]}))
        recommended = recommend.run(RecommendJob.parse(inputs | {"output": folder["lists"]}))
        compared = evaluate.run(
            EvaluateJob.parse(inputs | {"model": _MODELS, "output": folder["report"]})
        )

        lists = spark.read.parquet(f"{folder['lists']}/recommendations").where("rank = 1")
        samples = lists.groupBy("source").min("user").orderBy("source", ascending=False).collect()
        user = samples[0][1]
        implicit = spark.read.parquet(f"{folder['links']}/links")
        rows = implicit.where(implicit["user"] == user).orderBy("rank").take(_SHOWN)
        friends = ReportTable(
            ["rank", "friend", "score"], [[row.rank, str(row.friend), row.score] for row in rows]
        )
        shown = [
            show.run(
                ShowJob.parse({"folder": folder["lists"], "user": str(sample[1]), "top": _SHOWN})
            )
            for sample in samples
        ]
    sections = {
        f"socrec links: implicit friends of user {user}": friends.to_text(),
        "socrec recommend": _without_paths(recommended),
        "socrec show: a known user, and a new one who has only friends": "\n\n".join(shown),
        "socrec evaluate": _without_paths(compared),
    }
    return "\n\n".join(f"== {title} ==\n\n{text}" for title, text in sections.items())


def _without_paths(summary: str) -> str:
    """A summary ends by naming its folder, which is gone by now."""
    return summary.rpartition("\n\n")[0]
