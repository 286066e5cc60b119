from functools import partial

from pyspark.sql import DataFrame

from socrec_spark.algebra.tables import ITEM, USER
from socrec_spark.app.job import Job, running
from socrec_spark.data.matching import ids_in, matches_in
from socrec_spark.data.reading import check_request
from socrec_spark.job_settings.jobs import PredictJob
from socrec_spark.models.base import Factors
from socrec_spark.runtime.saved import Saved
from socrec_spark.spark import saving
from socrec_spark.spark.joins.prediction import predictions_from_factors
from socrec_spark.spark.joins.vectors import JoinVectors
from socrec_spark.spark.serving import Serving
from socrec_spark.storage.paths import Location


def run(settings: PredictJob) -> str:
    with running("predict", settings, "predictions") as job:
        saved, pairs = job.read_model(settings.model_path), job.read("pairs")
        trained = saving.mapped(saved, job.engine, job.recorder)
        if trained is None and saved.description.model({}).is_only_factors:
            predictions = _from_factor_tables(job, saved, pairs, settings.exact_ids)
        else:
            model = Serving(job.spark, trained or saving.load(saved, job.engine, job.recorder))
            with job.recorder.phase("clean"):
                for space in (USER, ITEM):
                    model.match("pairs", ids_in(pairs, space), space, settings.exact_ids)
            with job.recorder.phase("score"):
                predictions = model.predict(pairs)
        job.write("predictions", predictions)
    return job.summary()


def _from_factor_tables(
    job: Job, saved: Saved[Location], pairs: DataFrame, exact_ids: bool
) -> DataFrame:
    """A model of any size, without reading its interactions or relationships."""
    description, tables = saved.description, saved.vectors(partial(saving.table_in, saved))
    parameters = description.model({}).parameters
    with job.recorder.phase("clean"):
        for space, rows in tables.items():
            check_request(pairs, space, partial(rows.select, "id"), description.id_types[space])
            matches = matches_in(ids_in(pairs, space).distinct(), rows.select("id"))
            matches.check("pairs", space, job.recorder, exact_ids)
    job.recorder.note("settings", **parameters.recorded())
    job.recorder.note("model", name=parameters.model)
    job.recorder.note("plan", name="join", why="factors are enough", runs_on="executors")
    vectors = (JoinVectors(space, parameters.rank_for(0), rows) for space, rows in tables.items())
    model = description.model({}, Factors(*vectors))
    return predictions_from_factors(model, pairs, (USER, ITEM), "prediction")
