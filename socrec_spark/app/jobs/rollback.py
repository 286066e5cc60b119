from socrec_spark.app.job import session_for
from socrec_spark.job_settings.refresh import RollbackJob
from socrec_spark.recorder import log
from socrec_spark.secrets import public_address
from socrec_spark.storage.catalog import check_lasting_table
from socrec_spark.storage.paths import Location
from socrec_spark.storage.runs import RunStore


def run(settings: RollbackJob) -> str:
    spark = session_for("rollback", settings)
    store = RunStore(Location(spark, settings.output))
    table = settings.table and check_lasting_table(spark, settings.table)
    before, now = store.current(), store.rollback(settings.to)
    instead = f", in place of {before.id}" if before and before.id != now.id else ""
    lines = [f"Run {now.id} is current in {public_address(settings.output)}{instead}"]
    if table:
        store.publish_table(table)
        lines.append(f"The table {settings.table} shows the current run")
    for other in store.tables():
        if other != table:
            remedy = f"run rollback --to {now.id} --table {other}"
            log.warning("the table %s was left as it is; to change it too, %s", other, remedy)
    return "\n".join(lines)
