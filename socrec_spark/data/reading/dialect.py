"""Finding what separates the cells of a text file."""

import re
from collections import Counter

from socrec_spark.data.reading.cells import Kind, kind_of, split, width_of
from socrec_spark.data.reading.naming import names_all_ids
from socrec_spark.errors import InputError
from socrec_spark.schema import Contract
from socrec_spark.settings.sources import SPACES, Source

COMMENT_MARKS = ("#", "%")
EXCEL_HINT = re.compile(r"sep=([,;|\t])")
# A header is looked for in this many lines.
TOP_LINES = 30
_PUNCTUATION = ("\t", "::", ";", "|", ",")


def find_delimiter(lines: list[str], source: Source, contract: Contract, file: str) -> str:
    """The delimiter of `lines`, none of which is blank."""
    if source.separator:
        return source.separator
    if hint := EXCEL_HINT.fullmatch(lines[0]):
        return hint[1]
    body = [line for line in lines if not line.lstrip().startswith(COMMENT_MARKS)] or lines
    marks = [mark for mark in _PUNCTUATION if mark != "\t" or not _tabs_only_pad(body)]
    for line in body[:TOP_LINES]:
        for delimiter in (*marks, SPACES):
            # Last, because a title such as "Ratings by user and item" holds the names too.
            if delimiter == SPACES and not _is_spaced_header(line, body):
                continue
            if delimiter in line and names_all_ids(split(line, delimiter), source, contract):
                return delimiter
    tables = {mark: [split(line, mark) for line in body] for mark in (*marks, SPACES)}
    present = [
        mark for mark in marks if 2 * sum(len(cells) > 1 for cells in tables[mark]) > len(body)
    ]
    if len(contract.ids) == 1:
        _check_one_column(tables, present, source, contract, file)
    if not present:
        if len(contract.ids) == 1 and not _all_numbers(tables[SPACES]):
            return "\t"
        # Titles may outnumber the rows of a tiny file.
        return next((mark for mark in marks if len(tables[mark][-1]) > 1), SPACES)
    if present == ["\t"] and _mixes_tabs_and_spaces(tables["\t"], tables[SPACES]):
        return SPACES
    if "," in present:
        for mark in [*present[:-1], SPACES]:
            if _has_decimal_commas(tables[mark]):
                return mark
    # No id holds a tab, whereas a cell between tabs may well hold a list with commas.
    has_tabs = "\t" in present and all("\t" in line.strip() for line in body)
    merits = {
        mark: (_evenness(tables[mark]), has_tabs and mark == "\t", _typed_cells(tables[mark]))
        for mark in present
    }
    best = [mark for mark in present if merits[mark] == max(merits.values())]
    if len(best) > 1 and best[0] not in ("\t", "::"):
        raise InputError(
            f"{file}: cells could be separated by {' or by '.join(map(repr, best))}, as in "
            f"{body[0][:100]!r}; choose with {source.flag('delimiter')}"
        )
    return best[0]


def usual_width(rows: list[list[str]]) -> int:
    """The commonest width; of two as common, the greater."""
    counts = Counter(width_of(cells) for cells in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _tabs_only_pad(lines: list[str]) -> bool:
    return not any("\t" in re.sub(r"[,;|]\s++|(?<!\s)\s++[,;|]\s*+", "", line) for line in lines)


def _is_spaced_header(line: str, body: list[str]) -> bool:
    if any(mark in line for mark in _PUNCTUATION) or re.fullmatch(r"(?i)\s*\w+ id\s*", line):
        return False
    below = body[body.index(line) + 1 :]
    width = len(split(line, SPACES))
    return not below or 2 * sum(len(split(row, SPACES)) == width for row in below) > len(below)


def _evenness(rows: list[list[str]]) -> int:
    return max(Counter(len(cells) for cells in rows).values())


def _typed_cells(rows: list[list[str]]) -> int:
    return sum(kind_of(cell).is_typed for cells in rows for cell in cells)


def _all_numbers(rows: list[list[str]]) -> bool:
    return all(kind_of(cell).is_typed for cells in rows for cell in cells)


def _has_decimal_commas(rows: list[list[str]]) -> bool:
    """Whether most rows hold commas only inside numbers that follow the two ids."""
    fitting = sum(
        len(cells) > 2
        and all(
            place >= 2 and kind_of(cell) is Kind.NUMBER
            for place, cell in enumerate(cells)
            if "," in cell
        )
        for cells in rows
    )
    return 2 * fitting > len(rows)


def _mixes_tabs_and_spaces(by_tab: list[list[str]], by_blank: list[list[str]]) -> bool:
    if _evenness(by_blank) > _evenness(by_tab):
        return not any("" in cells for cells in by_tab) or _all_numbers(by_blank)
    return _evenness(by_blank) == _evenness(by_tab) and _typed_cells(by_blank) - _typed_cells(
        by_tab
    ) >= 2 * len(by_tab)


def _check_one_column(
    tables: dict[str, list[list[str]]],
    present: list[str],
    source: Source,
    contract: Contract,
    file: str,
) -> None:
    """A list of ids needs no delimiter, so what looks like one may be part of the ids."""
    if names_all_ids([" ".join(tables[SPACES][0])], source, contract):
        return
    doubtful = [mark for mark in present or [SPACES] if mark in ("|", SPACES)]
    for mark in doubtful if len(present) < 2 else []:
        rows = tables[mark]
        is_table = len(rows[0]) > 1 and _evenness(rows) == len(rows)
        if (is_table or mark == "|") and not _all_numbers(rows):
            flag = source.flag("delimiter")
            raise InputError(
                f"{file}: {mark.join(rows[0])[:100]!r} could be one id or several columns; "
                f"pass {flag} tab for one id a line, or {flag} '{mark}'"
            )
