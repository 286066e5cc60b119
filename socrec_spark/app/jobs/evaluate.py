from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from socrec_spark.app.job import Job, running
from socrec_spark.app.studying import Steps, Study
from socrec_spark.errors import InputError
from socrec_spark.evaluation.comparison import sections_of
from socrec_spark.evaluation.hidden_links import HiddenLinks
from socrec_spark.evaluation.splits import Split
from socrec_spark.evaluation.summary import Summary, values_of
from socrec_spark.job_settings.studies import EvaluateJob
from socrec_spark.models.fitted import fit
from socrec_spark.reports import evaluation
from socrec_spark.reports.page import PAGE
from socrec_spark.settings.links import LinkSettings
from socrec_spark.spark.assembly import social_of
from socrec_spark.spark.links import known_users

_SUMMARY: TypeAdapter[Summary] = TypeAdapter(Summary)

# Measures one split: a summary, and facts about the models.
Round = Callable[[], tuple[Summary, dict[str, Any]]]


def run(settings: EvaluateJob) -> str:
    with running("evaluate", settings) as job:
        rounds = _link_rounds(job, settings) if settings.measure else _model_rounds(job, settings)
        recorder, steps = job.recorder, Steps(job)
        summaries = []
        for done, (label, measure) in enumerate(rounds.items(), 1):
            summary, models = steps.once(label, partial(_as_json, measure))
            summaries.append(_SUMMARY.validate_python(summary))
            facts = {
                "metrics": values_of(summaries[-1]),
                "counts": deepcopy(recorder.report["counts"]),
                "models": models,
            }
            recorder.note("splits", **{label: facts})
            recorder.progress("splits", done, len(rounds))
        recorder.report.update(sections_of(summaries, settings.compared[0]))
        if not recorder.report["metrics"]:
            asked, counts = ", ".join(settings.chosen_metrics), recorder.report["counts"]
            raise InputError(f"{asked}: not defined on these test rows: {counts}")
        with recorder.phase("report"):
            job.write_text(PAGE, evaluation.page(recorder.report).to_html())
    return job.summary(*evaluation.paragraphs(recorder.report))


def _as_json(measure: Round) -> list[Any]:
    summary, models = measure()
    return [_SUMMARY.dump_python(summary, mode="json"), models]


def _model_rounds(job: Job, settings: EvaluateJob) -> dict[str, Round]:
    models = {name: model.changed(**job.engine) for name, model in settings.models.items()}
    study = Study(job, settings, models.values())
    study.require_values(settings.metrics)

    def measure(split: Split) -> tuple[Summary, dict[str, Any]]:
        with study.holdout(split) as holdout:
            fitted = {}
            for done, (name, model) in enumerate(models.items(), 1):
                fitted[name] = fit(holdout.network, model)
                job.recorder.progress("models", done, len(models))
            summary = holdout.score(
                fitted, settings.chosen_metrics, settings.top, settings.compared[0]
            )
        return summary, {name: model.facts() for name, model in fitted.items()}

    splits = [study.test_split()] if settings.test else study.splits()
    return {split.label: partial(measure, split) for split in splits}


def _link_rounds(job: Job, settings: EvaluateJob) -> dict[str, Round]:
    frames, users = job.read_social(), job.read_if_given("users")
    links = LinkSettings.parse(settings.given_of(LinkSettings) | job.engine | {"measure": "rai"})
    social = social_of(frames, links, job.recorder)
    asked = None if users is None else known_users(social, users, settings.exact_ids)

    def measure(repeat: int) -> tuple[Summary, dict[str, Any]]:
        hidden = HiddenLinks(social, settings.test_share, settings.seed, str(repeat), asked)
        return hidden.score(
            settings.link_rules, settings.chosen_metrics, settings.top, settings.compared[0]
        ), {}

    repeats = range(1, settings.repeats + 1)
    return {f"hidden friendships {repeat}": partial(measure, repeat) for repeat in repeats}
