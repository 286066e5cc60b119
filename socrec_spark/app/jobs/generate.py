from socrec_spark.app.job import running
from socrec_spark.data.generate import generate
from socrec_spark.job_settings.jobs import GenerateJob


def run(settings: GenerateJob) -> str:
    with running("generate", settings, "interactions", "social") as job:
        with job.recorder.phase("generate"):
            interactions, social = generate(job.spark, settings)
        job.write("interactions", interactions)
        job.write("social", social)
    return job.summary()
