"""Finding the GraphFrames jars."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from socrec_spark.compat import jvm_of, spark_build_suffix
from socrec_spark.errors import SocrecError


def coordinate(library: str = "graphframes") -> str:
    """The value for `spark.jars.packages`. It does not start Spark."""
    return f"io.graphframes:{library}-{spark_build_suffix()}:{version('graphframes-py')}"


def offline_coordinates() -> tuple[str, str]:
    """The jars for `--jars`, which resolves no dependencies."""
    return coordinate(), coordinate("graphframes-graphx")


def _remedy() -> str:
    return (
        f"This needs GraphFrames, which spark-submit gets by --packages {coordinate()}. "
        f"Offline, pass --jars with the files of {' and '.join(offline_coordinates())}; "
        "scripts/fetch-graphframes.sh fetches them."
    )


@contextmanager
def naming_the_remedy() -> Iterator[None]:
    """Around the start of Spark, which fails if it cannot fetch the coordinate."""
    try:
        yield
    except SocrecError as error:
        if "unresolved dependency" not in str(error):
            raise
        raise SocrecError(f"GraphFrames could not be fetched. {_remedy()}") from None


def require_graphframes(spark: SparkSession) -> None:
    loader = jvm_of(spark).Thread.currentThread().getContextClassLoader()
    try:
        loader.loadClass("org.graphframes.GraphFramePythonAPI")
        loader.loadClass("org.apache.spark.graphframes.graphx.Graph")
    except Py4JJavaError as error:
        raise SocrecError(_remedy()) from error
