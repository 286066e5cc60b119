from socrec_spark.app.job import running
from socrec_spark.job_settings.jobs import LinksJob
from socrec_spark.spark.links import find_links


def run(settings: LinksJob) -> str:
    with running("links", settings, "links") as job:
        social, users = job.read_social(), job.read_if_given("users")
        engine = settings.model_copy(update=job.engine)
        job.write("links", find_links(social, engine, job.recorder, users, settings.exact_ids))
    return job.summary()
