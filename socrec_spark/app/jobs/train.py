from socrec_spark.app import modelling
from socrec_spark.app.job import running
from socrec_spark.job_settings.jobs import TrainJob
from socrec_spark.runtime.saved import MODEL


def run(settings: TrainJob) -> str:
    with running("train", settings, MODEL) as job:
        modelling.save(job, modelling.train(job, settings))
    return job.summary()
