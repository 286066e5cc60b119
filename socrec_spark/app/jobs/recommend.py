from socrec_spark.app import modelling
from socrec_spark.app.job import running
from socrec_spark.job_settings.jobs import RecommendJob
from socrec_spark.spark.serving import Serving


def run(settings: RecommendJob) -> str:
    with running("recommend", settings, "recommendations") as job:
        model = Serving(job.spark, modelling.train_or_load(job, settings))
        lists = modelling.recommend(job, settings, model)
        modelling.explain(job, settings, model, lists)
    return job.summary()
