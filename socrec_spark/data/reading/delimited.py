"""Delimited text files, each with a layout of its own."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from socrec_spark.data.reading import naming
from socrec_spark.data.reading.cells import BLANKS
from socrec_spark.data.reading.files import shown
from socrec_spark.data.reading.head import Head
from socrec_spark.data.reading.layout import Layout, Shape, find_layout
from socrec_spark.data.reading.line_breaks import count_signs, has_line_breaks, read_rows
from socrec_spark.data.reading.lines import file_column, holds_more_than, read_lines
from socrec_spark.data.reading.notation import Notation, find_notation
from socrec_spark.data.reading.parsing import parse
from socrec_spark.data.reading.plain import count_if_plain
from socrec_spark.data.reading.stages import RawTable
from socrec_spark.errors import InputError
from socrec_spark.schema import Contract
from socrec_spark.settings.sources import Source
from socrec_spark.storage.paths import Location

_SAMPLE_ROWS = 3000


def read_delimited(
    heads: dict[Location, Head], source: Source, contract: Contract
) -> RawTable | None:
    """None if no file holds a table."""
    layouts = {
        file: layout for file, head in heads.items() if (layout := _layout(head, source, contract))
    }
    if not layouts:
        return None
    _check_agreement(layouts, source, contract)
    first = next(iter(layouts.values()))
    naming.warn_if_value_unfound(first.header or [], dict(first.shape.places), source, contract)
    groups: dict[Shape, dict[Location, Layout]] = defaultdict(dict)
    samples: dict[str, list[str]] = defaultdict(list)
    share = 1 + _SAMPLE_ROWS // len(layouts)
    for file, layout in layouts.items():
        groups[layout.shape][file] = layout
        for column, cells in layout.samples.items():
            samples[column] += cells[:share]
    trusts_point = all(shape.delimiter != ";" for shape in groups)
    notation = find_notation(samples, source, trusts_point=trusts_point)

    parts = [_read_alike(group, shape, notation, source, share) for shape, group in groups.items()]
    counts = [part.proven_count for part in parts if part.proven_count is not None]
    headers = (
        naming.social_header(one.header or [], dict(one.shape.places)) for one in layouts.values()
    )
    header = naming.SocialHeader(*map(any, zip(*headers, strict=True)))
    rows = reduce(DataFrame.unionByName, (part.rows for part in parts))
    return RawTable(rows, notation, header, sum(counts) if len(counts) == len(parts) else None)


def _read_alike(
    layouts: dict[Location, Layout], shape: Shape, notation: Notation, source: Source, share: int
) -> RawTable:
    """Files of one shape. `share` is how many first rows of each are sampled."""
    files, text = list(layouts), F.col("text")
    above = {row.removeprefix("\ufeff") for layout in layouts.values() for row in layout.above}
    is_filled = holds_more_than(BLANKS + shape.delimiter + '"', text)
    lines = _data_lines(files, above, shape, source.encoding, F.lit(""))

    first_rows = [row for layout in layouts.values() for row in layout.rows[:share]]
    count = count_if_plain(lines.where(is_filled), first_rows, shape, notation, source)
    if count is not None:
        rows = parse(lines.where(is_filled), shape, with_care=False)
        return RawTable(rows, notation, naming.SocialHeader(), count)
    # Empty rows count here, since a line of nothing but a quote may end a cell.
    signs = count_signs(lines, shape)
    if has_line_breaks(signs, source):
        rows = read_rows(files, above, shape, source.encoding, signs.escaped > signs.doubled)
    else:
        lines = _data_lines(files, above, shape, source.encoding, file_column(files))
        rows = parse(lines.where(is_filled), shape, with_care=signs.irregular > 0)
    return RawTable(rows, notation, naming.SocialHeader())


def _data_lines(
    files: list[Location], above: set[str], shape: Shape, encoding: str, file: Column
) -> DataFrame:
    """The lines less those above the data, which files that were joined repeat further down."""
    lines, text = read_lines(files, encoding, file), F.col("text")
    is_above = text.isin(*sorted(above | {"\ufeff" + row for row in above}))
    below = lines.where(text.isNull() | ~is_above)
    if not shape.header_could_be_data:
        return below
    copies = read_lines(files, encoding, file_column(files)).where(is_above)
    return below.union(copies.exceptAll(copies.distinct()))


def _layout(head: Head, source: Source, contract: Contract) -> Layout | None:
    layout = find_layout(head.lines(source), source, contract, head.file)
    if layout is None and not head.is_whole:
        raise InputError(
            f"{head.file} has only comments and empty rows in its first "
            f"{len(head.data) >> 10} KiB; remove them"
        )
    if layout and re.match(rb"[^\r\n]*\r(?!\0{0,3}\n)", head.data):
        return replace(layout, shape=replace(layout.shape, line_end="\r"))
    return layout


def _check_agreement(layouts: dict[Location, Layout], source: Source, contract: Contract) -> None:
    first_file, first = max(layouts.items(), key=lambda entry: entry[1].header is not None)
    expected = dict(first.shape.places)
    for file, layout in layouts.items():
        places = dict(layout.shape.places)
        naming.check_same_columns(shown(first_file), expected, shown(file), places, source)
        if layout.header is None and places != expected:
            raise InputError(
                f"{shown(file)} has no header, and the header of {shown(first_file)} is not in "
                f"the usual order; list the columns by position with {source.flag('columns')}"
            )
        if first.header and layout.header and not source.columns_by_position:
            naming.check_same_columns(
                shown(first_file),
                naming.meanings(first.header, expected, source, contract),
                shown(file),
                naming.meanings(layout.header, places, source, contract),
                source,
            )
