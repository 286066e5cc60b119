from socrec_spark.algebra.tables import ITEM, USER
from socrec_spark.app.job import running
from socrec_spark.data.matching import ids_in, match_ids
from socrec_spark.job_settings.jobs import PredictJob
from socrec_spark.spark.joins.prediction import is_only_factors, predict_from_factors
from socrec_spark.spark.serving import Serving
from socrec_spark.spark.training import restore


def run(settings: PredictJob) -> str:
    with running("predict", settings, "predictions") as job:
        saved, pairs = job.read_model(settings.model_path), job.read("pairs")
        with job.recorder.phase("clean"):
            for space in (USER, ITEM):
                known = saved.tables.get(f"{space}-factors")
                match_ids(
                    ids_in(pairs, space).distinct(),
                    known.select("id") if known else saved.tables["interactions"].select(space),
                    label="pairs",
                    space=space,
                    recorder=job.recorder,
                    exact_ids=settings.exact_ids,
                )
        if is_only_factors(saved):
            own = saved.description["settings"]
            job.recorder.note("settings", **own)
            job.recorder.note("model", name=own["model"])
            job.recorder.note("plan", name="join", why="factors are enough", runs_on="executors")
            predictions = predict_from_factors(saved, pairs)
        else:
            predictions = Serving(job.spark, restore(saved, job.engine, job.recorder)).predict(
                pairs
            )
        job.write("predictions", predictions)
    return job.summary()
