"""The pass that counts an input's rows and decides whether it can be used."""

from dataclasses import replace
from urllib.parse import unquote

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from socrec_spark.data.reading.friend_lists import may_be_list, with_one_friend_a_row
from socrec_spark.data.reading.head import line_too_long, undecodable
from socrec_spark.data.reading.ids import POINT_ZERO, check_spelling, ends_in_point_zero
from socrec_spark.data.reading.judging import judge
from socrec_spark.data.reading.line_breaks import ROWS_INSIDE_QUOTES, rows_inside_quotes
from socrec_spark.data.reading.lines import TOO_LONG, UNDECODABLE
from socrec_spark.data.reading.parsing import OPEN_QUOTE
from socrec_spark.data.reading.stages import CheckedTable, RawTable
from socrec_spark.data.reading.strays import stray_bound, stray_measure
from socrec_spark.errors import InputError
from socrec_spark.recorder import log
from socrec_spark.schema import Contract
from socrec_spark.settings.sources import Source

_FATAL = (UNDECODABLE, TOO_LONG, ROWS_INSIDE_QUOTES)
_EXAMPLES = 5
_SHOWN_CHARACTERS = 120


def validate(table: RawTable, source: Source, contract: Contract) -> CheckedTable:
    """The good rows of `table`, if the bad ones are within the allowance."""
    if table.header.many_friends:
        table = with_one_friend_a_row(table, source)
    if table.proven_count is not None:
        judged = judge(table, source, contract)
        rows = _sealed(judged, _columns(judged, contract))
        return CheckedTable(table.with_header_noted(rows), table.proven_count)
    judged, facts = _judged(table, source, contract)
    reason, ids = F.col("reason"), [column for column in contract.ids if column != "name"]
    bad = _bad_rows(judged) if facts.bad_rows else None
    if bad is not None and facts.fatal:
        # Text that cannot be decoded cannot reach Python either.
        text = F.when(reason == ROWS_INSIDE_QUOTES, F.col("text")).alias("text")
        first = bad.where(reason.isin(*_FATAL)).select("file", "reason", text).head(1)[0]
        file = _shown(first.file)
        if first.reason == ROWS_INSIDE_QUOTES:
            raise rows_inside_quotes(file, first.text, source)
        raise line_too_long(file) if first.reason == TOO_LONG else undecodable(file, source)
    if bad is not None and facts.bad_rows > source.max_bad_rows:
        raise _too_many(bad, facts, source)

    good = _sealed(judged, _columns(judged, contract), reason.isNull() if facts.bad_rows else None)
    marked = [name for name in ids if facts[f"point_zero_{name}"]]
    for name in marked:
        good = good.withMetadata(name, {POINT_ZERO: not source.exact_ids})
    if marked:
        for same_kind in [ids] if "friend" in ids else [[name] for name in ids]:
            check_spelling([good.select(*same_kind)], same_kind[0])
    return CheckedTable(
        table.with_header_noted(good), facts.rows - facts.bad_rows, bad, facts.bad_rows
    )


def _judged(table: RawTable, source: Source, contract: Contract) -> tuple[DataFrame, Row]:
    """The rows are judged a second time only if the first pass shows something unusual."""
    judged = judge(table, source, contract)
    facts, revised = _survey(judged, contract), table
    if "friend" in contract.ids and facts.lists and not table.header.many_friends:
        revised = with_one_friend_a_row(table, source)
    for column in contract.optional:
        if column in judged.columns and facts.rows and not facts[f"has_{column}"]:
            log.warning(f"{source.label}: the {column} column is empty, so it is ignored")
            revised = replace(revised, rows=revised.rows.drop(column))
    has_ratings = source.values == "rating" and "value" in judged.columns
    bound = stray_bound(facts.strays) if has_ratings else None
    if revised is table and bound is None:
        return judged, facts
    judged = judge(revised, source, contract, bound)
    return judged, _survey(judged, contract)


def _survey(judged: DataFrame, contract: Contract) -> Row:
    reason = F.col("reason")
    measures = {
        "rows": F.count("*"),
        "bad_rows": F.count(reason),
        "fatal": F.max(reason.isin(*_FATAL)),
    }
    for column in _columns(judged, contract):
        if column in contract.optional:
            measures[f"has_{column}"] = F.max(f"has_{column}")
        else:
            kind = judged.schema[column].dataType
            measures[f"point_zero_{column}"] = F.max(ends_in_point_zero(column, kind))
    if "value" in judged.columns:
        measures["strays"] = stray_measure(F.col("value"))
    if "friend" in judged.columns:
        measures["lists"] = F.max(may_be_list())
    return judged.agg(*(measure.alias(name) for name, measure in measures.items())).collect()[0]


def _columns(judged: DataFrame, contract: Contract) -> list[str]:
    return [column for column in contract.columns if column in judged.columns]


def _sealed(rows: DataFrame, columns: list[str], keep: Column | None = None) -> DataFrame:
    """`columns` of the rows to `keep`, behind a generator.

    Through a mere projection Spark would push later filters, and then parse each line anew for
    every column that they mention.
    """
    row = F.array(F.struct(*columns))
    return rows.select(F.inline(row if keep is None else F.when(keep, row)))


def _bad_rows(judged: DataFrame) -> DataFrame:
    rows = _sealed(judged, ["file", "text", "reason"], F.col("reason").isNotNull())
    # Spark's name for a file keeps the login of its URL.
    return rows.withColumn("file", F.regexp_replace("file", "(?<=://)[^/:@]*:[^/]*@", ""))


def _too_many(bad: DataFrame, facts: Row, source: Source) -> InputError:
    text = F.substring("text", 1, _SHOWN_CHARACTERS).alias("text")
    examples = bad.select("file", text, "reason").head(_EXAMPLES)
    verb = "is" if facts.bad_rows == 1 else "are"
    lines = [f"{source.label}: {facts.bad_rows:,} of {facts.rows:,} rows {verb} bad"]
    lines += [f"  {_shown(row.file)}: {row.text!r}: {row.reason}" for row in examples]
    if any(row.reason == OPEN_QUOTE for row in examples):
        lines.append("Cells may hold line breaks only if every quote that opens a cell is closed.")
    allowed = f" (it is {source.max_bad_rows:,})" if source.max_bad_rows else ""
    lines.append(f"Correct the input, or set bad rows aside with --max-bad-rows{allowed}.")
    return InputError("\n".join(lines))


def _shown(uri: str) -> str:
    """Spark gives a local file as file:/path, with its odd characters encoded."""
    return unquote(uri.removeprefix("file:").removeprefix("//")) if ":/" in uri else uri
