"""Social tables that give all of a user's friends in one cell."""

from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from socrec_spark.data.reading.cells import literal
from socrec_spark.data.reading.stages import RawTable
from socrec_spark.errors import InputError
from socrec_spark.settings.sources import Source

# What separates the friends in a cell, the likeliest first.
_SEPARATORS = ",;| "
LIST_MARKS = "[" + _SEPARATORS


def may_be_list() -> Column:
    return F.col("friend").cast("string").rlike(f"[{literal(LIST_MARKS)}]")


def with_one_friend_a_row(table: RawTable, source: Source) -> RawTable:
    """`table` itself, unless its friend cells are lists."""
    if dict(table.rows.dtypes).get("friend") != "string":
        return table
    user, cell = F.col("user").cast("string"), F.col("friend")
    array = F.when(cell.startswith("[") & ~user.startswith("["), F.from_json(cell, "array<string>"))
    has_arrays, *found = table.rows.agg(
        F.max(array.isNotNull()),
        *(
            F.struct(
                F.max(user.contains(mark)),
                F.min(F.when(array.isNull() & cell.contains(mark), cell)),
            )
            for mark in _SEPARATORS
        ),
    ).collect()[0]
    friends = None
    for mark, (is_in_users, example) in zip(_SEPARATORS, found, strict=True):
        # A mark that the users' own ids hold is part of the friends' ids too.
        is_suspect = not is_in_users or (mark == "," and table.header.many_friends)
        if example is None or source.exact_ids or not is_suspect:
            continue
        parts = F.transform(
            F.split(cell, literal(mark)), lambda part: F.btrim(part, F.lit(" '\"[]{}"))
        )
        parts = F.array_remove(parts, "")
        is_named = table.header.many_friends and mark != " "
        if not is_in_users and (is_named or _are_ids(table.rows, parts, mark)):
            friends = parts
            break
        if mark == "," or table.header.many_friends:
            raise InputError(
                f"{source.label}: {example[:100]!r} could be one friend's id or a list of friends; "
                "pass --exact-ids if it is one id, or else write one friend a row, or JSON arrays"
            )
    if friends is None and not has_arrays and not table.header.many_friends:
        return table
    # Yelp writes None for a user without friends.
    listed = F.when(~cell.isin("", "None"), F.array(cell) if friends is None else friends)
    is_faulty = F.col("fault").isNotNull()
    each = F.explode(F.when(is_faulty, F.array(cell)).otherwise(F.coalesce(array, listed)))
    nested = F.when(cell.startswith('{"'), "the friends are JSON objects, not ids")
    rows = table.rows.withColumn("friend", each).withColumn("fault", F.coalesce("fault", nested))
    return replace(table, rows=rows, proven_count=None)


def _are_ids(rows: DataFrame, parts: Column, mark: str) -> bool:
    """Whether most parts of the cells with this mark are users of the table, or numbers."""
    users = rows.select(F.col("user").cast("string").alias("part"), F.lit(True).alias("is_user"))
    cell = F.col("friend")
    return bool(
        rows.where(cell.contains(mark))
        .select(cell, F.explode(parts).alias("part"))
        .join(users.distinct(), "part", "left")
        # 1,234 may be one number with a thousands mark.
        .select(
            F.col("is_user").isNotNull() | cell.rlike(r"^(?!\d{1,3}(\D\d{3})+$)[\d,;| \[\]{}]+$")
        )
        .toDF("is_id")
        .agg(2 * F.count_if("is_id") > F.count("*"))
        .collect()[0][0]
    )
