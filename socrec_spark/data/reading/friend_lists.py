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
    is_plural = table.header.many_friends
    if source.exact_ids and not is_plural:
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
        if example is None or source.exact_ids:
            continue
        parts = F.transform(
            F.split(cell, literal(mark)), lambda part: F.btrim(part, F.lit(" '\"[]{}()"))
        )
        parts = F.array_remove(parts, "")
        if is_plural and mark in ",;" and not is_in_users:
            friends = parts
            break
        are_users, are_numbers, is_one_user = _votes(table.rows, parts, mark)
        # Names hold spaces, so Mary Ann may be one person even beside a Mary and an Ann.
        if not is_in_users and (are_numbers or (are_users and (is_plural or mark != " "))):
            friends = parts
            break
        is_suspect = (is_plural or mark == ",") and not is_in_users
        if is_suspect or (is_plural and mark == ",") or (are_users and not is_one_user):
            raise InputError(
                f"{source.label}: {example[:100]!r} could be one friend's id or a list of friends; "
                "pass --exact-ids if it is one id, or else write one friend a row, or JSON arrays"
            )
    if friends is None and not has_arrays and not is_plural:
        return table
    # Yelp writes None for a user without friends.
    listed = F.when(~cell.isin("", "None"), F.array(cell) if friends is None else friends)
    is_faulty = F.col("fault").isNotNull()
    each = F.explode(F.when(is_faulty, F.array(cell)).otherwise(F.coalesce(array, listed)))
    nested = F.when(cell.startswith('{"'), "the friends are JSON objects, not ids")
    rows = table.rows.withColumn("friend", each).withColumn("fault", F.coalesce("fault", nested))
    return replace(table, rows=rows, proven_count=None)


def _votes(rows: DataFrame, parts: Column, mark: str) -> tuple[bool, bool, bool]:
    """Of the cells with this mark: whether most parts are users of the table, whether most cells
    are numbers, and whether most cells are themselves users."""
    users = rows.select(F.col("user").cast("string")).distinct()
    cell = F.col("friend")
    holds = (
        F.col("part_user").isNotNull(),
        # 1,234 may be one number with a thousands mark.
        cell.rlike(r"^(?!\d{1,3}(\D\d{3})+$)[\d,;| \[\]{}()]+$"),
        F.col("cell_user").isNotNull(),
    )
    are_users, are_numbers, is_one_user = (
        rows.where(cell.contains(mark))
        .select(cell, F.explode(parts).alias("part"))
        .join(users.toDF("part_user"), F.col("part") == F.col("part_user"), "left")
        .join(users.toDF("cell_user"), cell == F.col("cell_user"), "left")
        .agg(*(2 * F.count_if(vote) > F.count("*") for vote in holds))
        .collect()[0]
    )
    return are_users, are_numbers, is_one_user
