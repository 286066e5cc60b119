"""What a failure of Spark's while reading becomes."""

import traceback

import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from socrec_spark.data.reading import validation
from socrec_spark.errors import InputError


@pytest.mark.slow
def test_failed_task_is_not_the_inputs_fault(spark, read):
    # As when an executor's disk fills up, the task dies whatever the rows hold.
    dying = "java_method('java.nio.ByteBuffer', 'allocate', cast(-1 - id as int))"
    spark.sql(f"select id as user, {dying} as item from range(1)").createTempView("reading_dies")
    with pytest.raises((Py4JJavaError, PySparkException)):
        read("table:reading_dies")
    spark.catalog.dropTempView("reading_dies")


def test_damaged_parquet_is_the_inputs_fault(save, read):
    with pytest.raises(InputError, match=r"cannot read .*not a Parquet file"):
        read(save(b"PAR1\x15" + bytes(99)))


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("jdbc:nosuch://db/USER=a,PASSWORD=hunter2", {"dbtable": "t"}),
        ("jdbc:nosuch://db", {"dbtable": "t", "driver": "hunter2"}),
        ("nosuch://key:hunter2@bucket/ratings.csv", {}),
    ],
)
def test_messages_hold_no_login_and_no_option_value(path, options, read):
    with pytest.raises(InputError, match="nosuch://") as caught:
        read(path, options=options)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_bad_rows_name_their_file_without_a_login(spark):
    judged = spark.sql("select 's3a://key:a%2Fb@bucket/a@b.csv' as file, '' as text, '' as reason")
    assert validation._bad_rows(judged).first().file == "s3a://bucket/a@b.csv"
