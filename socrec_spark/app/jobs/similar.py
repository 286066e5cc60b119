from socrec_spark.app import modelling
from socrec_spark.app.job import running
from socrec_spark.job_settings.jobs import SimilarJob
from socrec_spark.spark.serving import Serving


def run(settings: SimilarJob) -> str:
    with running("similar", settings, "similar") as job:
        model = Serving(job.spark, modelling.train_or_load(job, settings))
        find = model.similar_items if settings.of == "items" else model.similar_users
        asked = job.read_if_given(settings.of)
        job.write("similar", find(settings.top, asked, exact_ids=settings.exact_ids))
    return job.summary()
