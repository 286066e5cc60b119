from pathlib import Path

from socrec_spark.app.job import session_for
from socrec_spark.job_settings.refresh import FetchJob
from socrec_spark.secrets import public_address
from socrec_spark.storage.fetching import RunCopies
from socrec_spark.storage.paths import Location
from socrec_spark.storage.runs import RunStore


def run(settings: FetchJob) -> str:
    spark = session_for("fetch", settings)
    # A bare path would otherwise be one on the cluster's default file system.
    has_scheme = ":/" in settings.output
    folder = settings.output if has_scheme else f"file:{Path(settings.output).absolute()}"
    store = RunStore(Location(spark, settings.store))
    fetched, was_copied = RunCopies(Location(spark, folder)).fetch(store)
    output = public_address(settings.output)
    if not was_copied:
        return f"Run {fetched.id} is current in {output}, which had it already"
    return f"Fetched run {fetched.id} ({sum(fetched.files.values()) / 1e6:,.1f} MB) into {output}"
