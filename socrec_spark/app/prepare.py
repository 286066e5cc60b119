"""`python -m socrec_spark.app.prepare`: makes later jobs in this environment start sooner.

Most of a short job's JVM time goes into loading and verifying Spark's classes. Java can keep
them in a class-data archive, which it checks against the jars and ignores if they have changed.
"""

import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

from socrec_spark.app.jvm import class_archive, quoted
from socrec_spark.app.session import start_session
from socrec_spark.compat import running_gateway, stop_gateway, to_arrow
from socrec_spark.errors import SocrecError


def build_class_archive() -> Path:
    """Run a small job in a new JVM, and keep the classes that it loaded."""
    archive = class_archive()
    archive.parent.mkdir(parents=True, exist_ok=True)
    archive.unlink(missing_ok=True)
    # A half-written archive could crash the JVM, so it gets its name last.
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        unfinished = Path(scratch, archive.name)
        dump = quoted(f"-XX:ArchiveClassesAtExit={unfinished}")
        # Java 11 cannot write such an archive.
        options = f"-XX:+IgnoreUnrecognizedVMOptions {dump} -XX:TieredStopAtLevel=1"
        spark = start_session("socrec prepare", None, {"spark.driver.extraJavaOptions": options})
        _rehearse(spark, Path(scratch))
        spark.stop()
        stop_gateway(running_gateway())
        if not unfinished.exists():
            raise SocrecError("this Java wrote no class-data archive; jobs will run without one")
        unfinished.replace(archive)
    return archive


def _rehearse(spark: SparkSession, folder: Path) -> None:
    """Use the parts of Spark that every job does."""
    text, table = folder / "rows.csv", str(folder / "table")
    text.write_text("a,b,1\na,c,2\n")
    fields = F.split(F.trim("value"), ",")
    rows = spark.read.text(str(text)).select(fields[0].alias("user"), fields[1].alias("item"))
    rows = rows.unionByName(spark.read.csv(str(text)).toDF("user", "item", "value").drop("value"))
    counts = rows.groupBy("user", "item").agg(F.count("*").alias("n"), F.max("item")).cache()
    ranked = counts.withColumn("rank", F.row_number().over(Window.partitionBy("user").orderBy("n")))
    ranked.join(rows.distinct(), ["user", "item"]).drop("max(item)").write.parquet(table)
    read = spark.read.parquet(table).orderBy(F.xxhash64("user"))
    spark.createDataFrame(to_arrow(read).to_pandas()).collect()
    read.mapInArrow(lambda batches: batches, read.schema).count()


if __name__ == "__main__":
    try:
        print(f"wrote {build_class_archive()}")
    except (SocrecError, OSError) as error:
        sys.exit(str(error))
