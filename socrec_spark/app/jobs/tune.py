from contextlib import ExitStack
from functools import cache, partial
from typing import Any

import pyarrow as pa
import tomli_w
from pyspark.sql.pandas.types import from_arrow_schema

from socrec_spark.app.job import Job, running
from socrec_spark.app.studying import Steps, Study
from socrec_spark.evaluation.holdout import TEST, Holdout
from socrec_spark.evaluation.splits import Split
from socrec_spark.evaluation.summary import values_of
from socrec_spark.evaluation.tuning import Outcome, batches, ranked, try_out
from socrec_spark.job_settings.grid import with_point
from socrec_spark.job_settings.models import ModelOptions
from socrec_spark.job_settings.studies import TuneJob
from socrec_spark.models.fitted import fit
from socrec_spark.reports import tuning
from socrec_spark.reports.page import PAGE
from socrec_spark.settings.engine import EngineSettings
from socrec_spark.settings.model import Parameters

BEST = "best.toml"
# These belong to one run: a nightly job must not inherit this one's dates.
_NOT_HANDED_ON = {*EngineSettings.model_fields, "since", "until"}


def run(settings: TuneJob) -> str:
    with running("tune", settings, "trials", BEST) as job:
        candidates, recorder = settings.candidates(), job.recorder
        models = [candidate.settings.changed(**job.engine) for candidate in candidates]
        study, steps = Study(job, settings, models), Steps(job)
        study.require_values([settings.goal])
        splits = study.splits(salt="validation")
        outcomes = [_search(job, settings, study, steps, splits, split, models) for split in splits]
        trials = ranked([candidate.point for candidate in candidates], outcomes, settings.goal)
        best, counts = trials[0], recorder.report["counts"]
        counts["validation"] = counts.pop(TEST)
        metrics = {settings.goal: best["value"]}
        if settings.test:
            with study.holdout(study.test_split()) as holdout:
                winner = {"best": fit(holdout.network, models[best["trial"] - 1])}
                metrics = values_of(holdout.score(winner, top=settings.top))["best"]
        recorder.note("metrics", **{settings.model: metrics})
        recorder.note(
            "tuning",
            metric=settings.goal,
            metrics_from="test" if settings.test else "validation",
            splits=[split.label for split in splits],
            best=best,
            trials=trials,
        )
        _write_trials(job, trials, settings.goal)
        job.write_text(BEST, _config(settings, best))
        with recorder.phase("report"):
            job.write_text(PAGE, tuning.page(recorder.report).to_html())
    return job.summary(*tuning.paragraphs(recorder.report))


def _search(
    job: Job,
    settings: TuneJob,
    study: Study,
    steps: Steps,
    splits: list[Split],
    split: Split,
    models: list[Parameters],
) -> list[Outcome]:
    """Every trial on one split, which is assembled only if a trial is still to do."""
    before, total = splits.index(split) * len(models), len(splits) * len(models)
    with ExitStack() as opened:

        @cache
        def holdout() -> Holdout:
            return opened.enter_context(study.holdout(split, settings.max_users))

        def measure(batch: range) -> list[Outcome]:
            def on_fit(done: int) -> None:
                job.recorder.progress("trials", before + batch.start + done, total)

            return try_out(
                holdout(), [models[number] for number in batch], settings.goal, settings.top, on_fit
            )

        return [
            outcome
            for batch in batches(models)
            for outcome in steps.once(f"{split.label}/{batch.start}", partial(measure, batch))
        ]


def _write_trials(job: Job, trials: list[dict[str, Any]], metric: str) -> None:
    rows = [
        {
            "trial": trial["trial"],
            **trial["parameters"],
            metric: trial["value"],
            "error": trial.get("error", ""),
        }
        for trial in trials
    ]
    table = pa.Table.from_pylist(rows)
    # A dot in a column's name would have to be quoted in every query.
    fields = [
        pa.field(
            field.name.replace(".", "_"),
            pa.string() if pa.types.is_null(field.type) else field.type,
        )
        for field in table.schema
    ]
    frame = job.spark.createDataFrame(
        [tuple(row.values()) for row in rows], from_arrow_schema(pa.schema(fields))
    )
    job.write("trials", frame.coalesce(1))


def _config(settings: TuneJob, best: dict[str, Any]) -> str:
    chosen = with_point(settings.given_of(ModelOptions), best["parameters"])
    kept = {
        name: value
        for name, value in chosen.items()
        if name not in _NOT_HANDED_ON and value is not None
    }
    header = f"# Validation {settings.goal} {best['value']:.6g}. Pass this file to --config.\n"
    return header + tomli_w.dumps({"model": settings.model, **kept})
