import json
from typing import Any, TypeVar

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark import schema
from socrec_spark.app.console import for_terminal
from socrec_spark.app.job import SHORTENED, session_for
from socrec_spark.data.cleaning import as_text, clean_interactions
from socrec_spark.data.reading import read_table
from socrec_spark.errors import InputError, SettingsError
from socrec_spark.graph.values import LEAST_TOTAL
from socrec_spark.job_settings.jobs import Inputs, ShowJob
from socrec_spark.reports.tables import Heading, ReportTable
from socrec_spark.runtime.saved import MODEL, Saved
from socrec_spark.secrets import HIDDEN, public_address, redact_message
from socrec_spark.settings.base import Settings
from socrec_spark.settings.data import DataSettings
from socrec_spark.spark.saving import table_in
from socrec_spark.storage.manifest import REPORT
from socrec_spark.storage.output import read_written
from socrec_spark.storage.paths import Location
from socrec_spark.storage.runs import RunStore

Group = TypeVar("Group", bound=Settings)


def run(settings: ShowJob) -> str:
    spark = session_for("show", settings)
    folder = Location(spark, settings.folder)
    if current := RunStore(folder).current():
        folder = current.location
    if not (folder / "recommendations").exists() or not (folder / REPORT).exists():
        raise InputError(f"{settings.folder} is not the output of recommend or refresh")
    report = json.loads((folder / REPORT).read_text())
    lists = read_written(
        folder / "recommendations", report["settings"].get("output_format", "parquet")
    )
    lists = _of_user(lists, settings.user).orderBy(F.col("rank").cast("int"))
    listed = lists.select(
        F.col("rank").cast("int"), "item", F.col("score").cast("double"), "source"
    ).take(settings.top)
    try:
        history = _of_user(_interactions(folder, report, settings), settings.user)
        had = history.orderBy(F.desc("value"), "item").select("item", "value").collect()
        why_no_history = None
    except (InputError, SettingsError) as error:
        had, why_no_history = [], redact_message(str(error))
    if not listed and not had:
        if why_no_history:
            raise InputError(
                f"{settings.folder} has no list for user {settings.user}, and no history: "
                f"{why_no_history}"
            )
        raise InputError(f"{settings.folder} knows no user {settings.user}")
    shown = had[: settings.top]
    names: dict[str, str] = {}
    if settings.names:
        named = read_table(spark, settings.source("names"), schema.NAMES)
        named = named.select(as_text(named, "item").alias("item"), "name")
        wanted = named.where(F.col("item").isin([row.item for row in [*shown, *listed]]))
        names = {row.item: row.name for row in wanted.collect()}

    def item(row: Any) -> list[str]:
        return [row.item, names.get(row.item, "")] if settings.names else [row.item]

    titles = ["item", "name"] if settings.names else ["item"]
    tables = (
        ReportTable(
            [*titles, Heading("value", style=",g")],
            [[*item(row), row.value] for row in shown],
            f"History of user {settings.user}: {len(shown):,} of {len(had):,} items",
        ),
        ReportTable(
            ["rank", *titles, "score", "source"],
            [[row.rank, *item(row), row.score, row.source] for row in listed],
            f"List for user {settings.user}",
        ),
    )
    history_text, list_text = (table.to_text() for table in tables)
    if why_no_history:
        history_text = for_terminal(f"No history of user {settings.user}: {why_no_history}")
    return f"{history_text}\n\n{list_text}"


def _settings(group: type[Group], given: dict[str, Any]) -> Group:
    return group.parse({name: given[name] for name in group.model_fields if name in given})


def _of_user(rows: DataFrame, user: str) -> DataFrame:
    return rows.where(as_text(rows, "user") == user).withColumn("item", as_text(rows, "item"))


def _interactions(folder: Location, report: dict[str, Any], settings: ShowJob) -> DataFrame:
    """From the model if there is one, and else from where the job read them."""
    inputs, given = report.get("inputs", {}), report["settings"]
    if (folder / MODEL).exists():
        return table_in(Saved.read(folder), "interactions")
    meaning, new = _settings(DataSettings, given), None
    if "interactions" in inputs:
        path = settings.interactions or _whole_address(report, "interactions", "--interactions")
        options = given.get("options", {}) | settings.options
        if missing := [name for name, value in options.items() if HIDDEN in value]:
            wanted = " ".join(f"--options {name}=…" for name in missing)
            raise InputError(f"the report holds no values of the reader's options; pass {wanted}")
        reading = _settings(Inputs, given | {"options": options})
        events = read_table(folder.spark, reading.source("interactions", path), schema.INTERACTIONS)
        new = clean_interactions(events, meaning)
    if MODEL in inputs:
        path = settings.model_path or _whole_address(report, MODEL, "--model-path")
        saved = Saved.read(Location(folder.spark, path))
        if new is None:
            return table_in(saved, "interactions")
        old, rows = (
            table_in(saved, "interactions", "returned"),
            new.edges.toDF("user", "item", "value"),
        )
        # A report without this setting is from a version that always replaced.
        if given.get("replace_history", True):
            old = old.join(rows, "user", "anti")
        elif new.repeats != "sum":
            old = old.join(rows, ["user", "item"], "anti")
        rows = old.unionByName(rows)
    else:
        assert new is not None
        rows = new.edges.toDF("user", "item", "value")
    if new.repeats != "sum":
        return rows
    totals = rows.groupBy("user", "item").agg(F.sum("value").alias("value"))
    return totals.where(F.col("value") >= LEAST_TOTAL)


def _whole_address(report: dict[str, Any], label: str, flag: str) -> str:
    """A login that lacks its password must not be tried: it may lock the account."""
    address: str = report["inputs"][label]
    if label in report.get(SHORTENED, []) or HIDDEN in address:
        raise InputError(
            f"the report holds only a part of the URL {public_address(address)}; "
            f"pass all of it as {flag}"
        )
    return address
