"""The steps that several jobs share: getting a model, and asking it for lists."""

import tomli_w
from pyspark.sql import DataFrame

from socrec_spark.app.job import Job
from socrec_spark.job_settings.jobs import Explaining, Listing, OneModel, TrainedOrSaved
from socrec_spark.runtime.saved import MODEL
from socrec_spark.spark import saving, training
from socrec_spark.spark.folding import fold_in
from socrec_spark.spark.serving import Serving

CHOICE = "choice.toml"


def train(job: Job, settings: OneModel) -> training.Trained:
    model = settings.parameters.changed(**job.engine)
    trained = training.train(job.read("interactions"), job.read_social(), model, job.recorder)
    if choice := trained.fitted.model.choice:
        header = f"# What {model.model} chose. Pass this file to --config to skip the search.\n"
        job.write_text(CHOICE, header + tomli_w.dumps({"model": model.model, **choice}))
    return trained


def train_or_load(job: Job, settings: TrainedOrSaved) -> training.Trained:
    if settings.model_path is None:
        return train(job, settings)
    saved = job.read_model(settings.model_path)
    events, social = job.read_if_given("interactions"), job.read_social()
    trained = saving.load(saved, job.engine, job.recorder)
    if events is None and not social:
        return trained
    window = {"since": settings.since, "until": settings.until}
    return fold_in(
        job.spark, trained, events, social, job.recorder, settings.replace_history, **window
    )


def save(job: Job, trained: training.Trained) -> None:
    with job.recorder.phase("write"):
        saving.save(trained, job.folder / MODEL)
    job.written.append(f"{MODEL}/")


def recommend(job: Job, settings: Listing, model: Serving) -> DataFrame:
    """Write the lists."""
    lists = model.recommend(
        settings.top,
        job.read_if_given("users"),
        allow_items=job.read_if_given("allow_items"),
        deny_items=job.read_if_given("deny_items"),
        exclude=job.read_if_given("exclude"),
        include_seen=settings.include_seen,
        fill=settings.fill,
        exact_ids=settings.exact_ids,
    )
    if isinstance(settings, Explaining) and settings.explain:
        # Tasks would otherwise score everybody again.
        lists.persist()
    sources = {f"from_{name}": lists["source"] == name for name in ("model", "friends", "popular")}
    job.write("recommendations", lists, users=lists["rank"] == 1, **sources)
    return lists


def explain(job: Job, settings: Explaining, model: Serving, lists: DataFrame) -> None:
    """Write the lists' explanations, if they were asked for."""
    if settings.explain:
        parts = model.explain(lists, settings.explain_top, reveal_friends=settings.reveal_friends)
        job.write("explanations", parts)
        lists.unpersist()
