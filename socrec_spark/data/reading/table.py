"""Reading one input, from its path to its checked rows."""

from collections.abc import Callable

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from socrec_spark.data.reading.failures import as_input_error
from socrec_spark.data.reading.opening import open_source
from socrec_spark.data.reading.stages import CheckedTable
from socrec_spark.data.reading.validation import validate
from socrec_spark.errors import SettingsError
from socrec_spark.recorder import Recorder
from socrec_spark.schema import Contract
from socrec_spark.settings.sources import Source


def read_table(
    spark: SparkSession,
    source: Source | str,
    contract: Contract,
    recorder: Recorder | None = None,
    set_aside: Callable[[DataFrame], None] | None = None,
) -> DataFrame:
    """The contract's ids, and those of its optional columns that the input has.

    Ids are strings from text and keep their type otherwise. `value` and `weight` are doubles, and
    so is `time`, in epoch seconds. Bad rows raise `InputError`, unless the source allows that
    many: then `set_aside` gets their `file`, `text` and `reason`. Nothing is cached.
    """
    if isinstance(source, str):
        source = Source(source, "social" if "friend" in contract.ids else "interactions")
    if problems := source.problems(contract):
        raise SettingsError("\n".join(problems))
    try:
        table = _checked(spark, source, contract)
    except (Py4JJavaError, PySparkException) as error:
        if input_error := as_input_error(error, source):
            # Java's own text may hold a password.
            raise input_error from None
        raise
    if recorder:
        recorder.count(source.option, rows=table.count, bad_rows=table.bad_count)
    if set_aside and table.bad_rows is not None:
        set_aside(table.bad_rows)
    return table.rows


def _checked(spark: SparkSession, source: Source, contract: Contract) -> CheckedTable:
    table = open_source(spark, source, contract)
    if table is None:
        nothing = (F.lit(None).cast("string").alias(column) for column in contract.ids)
        return CheckedTable(spark.range(0).select(*nothing), 0)
    return validate(table, source, contract)
