"""Publishing a DataFrame as a table of the session catalog, such as a Hive metastore."""

import re

from pyspark.sql import DataFrame, SparkSession

from socrec_spark.errors import SettingsError
from socrec_spark.storage.atomic import make_durable
from socrec_spark.storage.attempts import unique_name
from socrec_spark.storage.output import write_table
from socrec_spark.storage.paths import Location

_DESCRIPTION = "Published by socrec-spark"
_TABLE_NAME = re.compile(r"(?:spark_catalog\.)?(?:(\w+)\.)?(\w+)", re.ASCII)
_VERSION = re.compile(r"\d{8}T\d{12}Z-[0-9a-f]{6}")


def check_lasting_table(spark: SparkSession, name: str) -> str:
    """As `check_table`, for a job: its session ends with it, and a catalog in memory does too."""
    in_memory = spark.conf.get("spark.sql.catalogImplementation") == "in-memory"
    if in_memory and spark.conf.get("spark.sql.catalog.spark_catalog", None) in (None, "builtin"):
        raise SettingsError(
            f"--table {name}: Spark's catalog is in memory, so the table would end with this job; "
            "use a metastore, as with --spark spark.sql.catalogImplementation=hive"
        )
    return check_table(spark, name)


def check_table(spark: SparkSession, name: str) -> str:
    """Refuse a table that we cannot or must not replace. Returns its `database.table`."""
    parts = _TABLE_NAME.fullmatch(name)
    if not parts:
        raise SettingsError(f"--table {name}: give TABLE or DATABASE.TABLE of the session catalog")
    database = parts[1] or spark.catalog.currentDatabase()
    if not spark.catalog.databaseExists(f"spark_catalog.`{database}`"):
        raise SettingsError(f"--table {name}: the session catalog has no database {database}")
    full_name = f"{database}.{parts[2]}".lower()
    table = _identifier(full_name)
    exists = spark.catalog.tableExists(table)
    if exists and spark.catalog.getTable(table).description != _DESCRIPTION:
        raise SettingsError(f"--table {name} exists and was not made by socrec: name another")
    return full_name


def publish_table(frame: DataFrame, name: str, folder: Location) -> None:
    """Write `frame` to a new place under `folder`, then point the table at it in one step.

    Spark's own overwrite drops the old table before it writes the new one. The version before
    stays on disk for queries that are still reading it. Callers must take turns.
    """
    spark = frame.sparkSession
    full_name = check_table(spark, name)
    table, versions = _identifier(full_name), folder / full_name
    exists = spark.catalog.tableExists(table)
    in_use = set()
    if exists:
        spark.catalog.refreshTable(table)
        old = spark.table(table)
        if old.dtypes != frame.dtypes:
            raise SettingsError(
                f"--table {name} has the columns {old.schema.simpleString()}, but the new lists "
                f"have {frame.schema.simpleString()}: drop the table, or name another"
            )
        in_use = {file.split("/")[-2] for file in old.inputFiles()}
    version = versions / unique_name()
    write_table(frame, version)
    make_durable(version)
    if exists:
        spark.sql(f"ALTER TABLE {table} SET LOCATION {_literal(str(version))}")
    else:
        spark.catalog.createTable(table, str(version), "parquet", frame.schema, _DESCRIPTION)
    for other in versions.children():
        if _VERSION.fullmatch(other.name) and other.name not in {*in_use, version.name}:
            other.delete()


def _identifier(full_name: str) -> str:
    return ".".join(f"`{part}`" for part in ("spark_catalog", *full_name.split(".")))


def _literal(text: str) -> str:
    # LOCATION takes no parameter, and Spark would expand ${...} even inside quotes.
    return "'" + re.sub(r"['\\$]", lambda found: f"\\u{ord(found[0]):04x}", text) + "'"
