"""Reading a `--config` file that only Hadoop can reach, before Spark is started by its settings."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from py4j.protocol import Py4JJavaError

from socrec_spark.app.session import launch_jvm
from socrec_spark.compat import connect_to_jvm, running_gateway, stop_gateway


def read_remote(uri: str, conf: Mapping[str, str]) -> str:
    """The file's text. `conf` holds the Spark properties that are known so far."""
    with _jvm(conf) as jvm:
        spark, hadoop = jvm.org.apache.spark, jvm.org.apache.hadoop
        properties = spark.SparkConf(True)
        for name, value in conf.items():
            properties.set(name, value)
        try:
            path = hadoop.fs.Path(uri)
            # Not Hadoop's cached instance, which would keep these settings for the whole job.
            file_system = hadoop.fs.FileSystem.newInstance(
                path.toUri(), spark.deploy.SparkHadoopUtil.get().newConfiguration(properties)
            )
            try:
                return bytes(file_system.open(path).readAllBytes()).decode()
            finally:
                file_system.close()
        except Py4JJavaError as error:
            cause = error.java_exception
            is_missing = cause.getClass().getName() == "java.io.FileNotFoundException"
            raise (FileNotFoundError if is_missing else OSError)(cause.getMessage()) from None


@contextmanager
def _jvm(conf: Mapping[str, str]) -> Iterator[Any]:
    """spark-submit's JVM, or else one of its own: a heap and a class path are fixed at launch."""
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        connect_to_jvm()
    if gateway := running_gateway():
        yield gateway.jvm
        return
    gateway = launch_jvm({**conf, "spark.master": "local"})
    try:
        yield gateway.jvm
    finally:
        stop_gateway(gateway)
