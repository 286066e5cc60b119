from dataclasses import asdict, replace
from typing import Any

from pyspark.sql import functions as F

from socrec_spark.app.job import running
from socrec_spark.data.cleaning import clean_interactions, common_id_type
from socrec_spark.data.reading.ids import check_spelling
from socrec_spark.errors import InputError
from socrec_spark.graph.pfnf import implicit_friendships
from socrec_spark.graph.social import Social, both_ways
from socrec_spark.job_settings.studies import ProfileJob
from socrec_spark.reports import profile
from socrec_spark.reports.page import PAGE
from socrec_spark.settings.links import LinkRule
from socrec_spark.spark.analytics.jars import require_graphframes
from socrec_spark.spark.analytics.profile import (
    describe_users,
    overlap,
    pairs_of,
    profile_relationship,
    profile_users,
)
from socrec_spark.spark.assembly import social_of


def run(settings: ProfileJob) -> str:
    if settings.jars:
        spark = settings.spark | {"spark.jars": settings.jars}
        settings = settings.model_copy(update={"spark": spark})
    with running("profile", settings, "users") as job:
        require_graphframes(job.spark)
        recorder, frames, events = (
            job.recorder,
            job.read_social(),
            job.read_if_given("interactions"),
        )
        people = [(frame, end) for frame in frames.values() for end in ("user", "friend")]
        active = [] if events is None else [events.select("user")]
        check_spelling([frame.select(end) for frame, end in people] + active, "user")
        social = social_of(frames, settings.model_copy(update=job.engine), recorder)
        if not social.friendships.summary.size:
            raise InputError(f"no friendship is left to describe: {recorder.report['counts']}")
        friendships, graph = pairs_of(social.friendships), {}
        if events is not None:
            with recorder.phase("clean"):
                cleaned = clean_interactions(events, settings)
                recorder.count("interactions", **cleaned.counts)
                graph["overlap"] = asdict(
                    overlap(cleaned.edges.selectExpr("source user"), friendships)
                )
        each = {
            name: replace(social, relationships={name: edges})
            for name, edges in social.relationships.items()
        }
        graph["relationships"] = {
            name: _before_and_after(one, settings.link_rule) for name, one in each.items()
        }
        if len(each) > 1:
            graph["union"] = _before_and_after(social, settings.link_rule)
        with recorder.phase("users"):
            users = profile_users(social.friendships)
            recorder.note("graph", **graph, **describe_users(users))
        kind = common_id_type(people)
        job.write(
            "users",
            users.withColumns(
                {name: F.col(name).cast(kind) for name in ("user", "component", "community")}
            ),
        )
        with recorder.phase("report"):
            job.write_text(PAGE, profile.page(recorder.report).to_html())
    return job.summary(*profile.paragraphs(recorder.report))


def _before_and_after(social: Social, rule: LinkRule) -> dict[str, Any]:
    before = after = social.friendships
    if before.summary.size:
        after = before.maximum(both_ways(implicit_friendships(social, rule)))
    with social.plan.recorder.phase("shape"):
        return {
            "before": asdict(profile_relationship(pairs_of(before))),
            "after": asdict(profile_relationship(pairs_of(after))),
        }
