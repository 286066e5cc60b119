"""A public data set, through the readers and cleaning rules that every job uses."""

from pyspark.sql import SparkSession

from socrec_spark import schema
from socrec_spark.data.reading import read_table
from socrec_spark.errors import InputError
from socrec_spark.graph.network import Network
from socrec_spark.job_settings.reproduce import DATA_SETS, ReproduceJob
from socrec_spark.recorder import Recorder
from socrec_spark.settings.data import DEFAULT_RELATIONSHIP, EVERY_RATING
from socrec_spark.settings.model import Parameters
from socrec_spark.spark.assembly import network_of
from socrec_spark.storage.paths import Location


def require_files(spark: SparkSession, settings: ReproduceJob) -> None:
    if missing := [path for path in settings.input_paths if not Location(spark, path).exists()]:
        raise InputError(
            f"not found: {', '.join(missing)}. docs/datasets.md says where to get each data set, "
            "and --dataset runs on only one"
        )


def load(spark: SparkSession, settings: ReproduceJob, name: str, recorder: Recorder) -> Network:
    """The whole data set, under the broadcast plan. As in the papers, every row counts."""
    interactions, social = settings.files_of(name)
    parameters = Parameters(
        values=DATA_SETS[name].values,
        min_rating=EVERY_RATING,
        direction="either",
        plan="broadcast",
        local_threads=settings.local_threads,
    )
    own = Recorder()
    with recorder.phase(f"{name} read"):
        events = read_table(spark, interactions, schema.INTERACTIONS, own)
        friends = read_table(spark, social, schema.SOCIAL, own)
        network = network_of(events, {DEFAULT_RELATIONSHIP: friends}, [parameters], own)
    for table, counts in own.report["counts"].items():
        recorder.count(f"{name}.{table}", **counts)
    recorder.note("plan", **own.report["plan"] | {"why": "each small fit needs the data whole"})
    return network
