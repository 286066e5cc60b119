"""Finding how numbers and times are written, from samples of them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from socrec_spark.errors import InputError
from socrec_spark.settings.sources import Source

GROUP_SPACES = " \u00a0\u202f"
# Seconds in one unit, and the count of units at the start of 1970.
UNITS = {"seconds": (1.0, 0), "milliseconds": (0.001, 0), "spreadsheet": (86400.0, 25569)}

# Python's pattern, to try on the samples, and Spark's.
_DAYS = {
    **{
        mark.join(order).replace("y", year): mark.join(spark).replace("y", digits)
        for mark in "/.-"
        for order, spark in ((("%d", "%m", "%y"), "dMy"), (("%m", "%d", "%y"), "Mdy"))
        for year, digits in (("Y", "yyyy"), ("y", "yy"))
    },
    "%Y/%m/%d": "yyyy/M/d",
    "%Y.%m.%d": "yyyy.M.d",
    "%d %b %Y": "d MMM yyyy",
    "%d %B %Y": "d MMMM yyyy",
    "%d-%b-%Y": "d-MMM-yyyy",
    "%b %d, %Y": "MMM d, yyyy",
    "%B %d, %Y": "MMMM d, yyyy",
}
_CLOCK = re.compile(r" \d\d?:\d\d(:\d\d)?( [AP]M)?$")
_DIGITS_ONLY = {8: ("%Y%m%d", "yyyyMMdd"), 14: ("%Y%m%d%H%M%S", "yyyyMMddHHmmss")}


@dataclass(frozen=True)
class Notation:
    # "." or ",". With None either is taken, in numbers that can be read only one way.
    decimal: str | None = None
    # Whether 1.234 is such a number, as it is not where decimal commas are at home.
    trusts_point: bool = True
    # A key of UNITS or a Spark pattern. With None, epoch times and ISO dates are taken.
    time: str | None = None
    # Whether some value shows that the scale goes beyond 10, so that none up to 100 is a stray.
    reaches_hundred: bool = False


def number_pattern(decimal: str) -> str:
    """A whole number with this decimal mark, and maybe thousands marks."""
    group = "." if decimal == "," else ","
    grouped = rf"[1-9][0-9]{{0,2}}([{group}{GROUP_SPACES}][0-9]{{3}})+"
    return rf"^[+-]?({grouped}|[0-9]*)([{decimal}][0-9]*)?([eE][+-]?[0-9]+)?$"


def find_notation(
    samples: Mapping[str, list[str]], source: Source, *, trusts_point: bool = True
) -> Notation:
    numbers = samples.get("value", samples.get("weight", []))
    decimal = {"point": ".", "comma": ",", None: _find_decimal(numbers)}[source.decimal]
    times = list(dict.fromkeys(filter(None, samples.get("time", []))))
    time = source.date_format or _find_time(times, source)
    is_beyond_ten = any(re.fullmatch(r"-?(1[1-9]|[23]\d)([.,]\d\d?)?", cell) for cell in numbers)
    return Notation(decimal, trusts_point, time, is_beyond_ten)


def _find_decimal(numbers: list[str]) -> str | None:
    readings = {
        tuple(mark for mark in ".," if re.match(number_pattern(mark), number))
        for number in set(numbers)
    }
    proven = [marks[0] for marks in readings if len(marks) == 1]
    return proven[0] if len(proven) == 1 else None


def _find_time(times: list[str], source: Source) -> str | None:
    flag = source.flag("date_format")
    dated = [time for time in times if not re.match(r"-?[\d]+([.,]\d*)?$|\d{4}-", time)]
    if 2 * len(dated) > len(times):
        return _find_pattern(dated, source)
    if not times:
        return None
    if all(re.fullmatch(r"[2-5]\d{4}([.,]\d*)?", time) for time in times):
        raise InputError(
            f"{source.label}: times such as {times[0]} could be a spreadsheet's day numbers; "
            f"pass {flag} spreadsheet or {flag} seconds"
        )
    for length, (python, spark) in _DIGITS_ONLY.items():
        like = [time for time in times if len(time) == length and time.startswith(("19", "20"))]
        if 2 * sum(_fits(time, python) for time in like) > len(times):
            return spark
    return None


def _find_pattern(times: list[str], source: Source) -> str | None:
    days = {_CLOCK.sub("", time) for time in times}
    fitting = {spark: sum(_fits(day, python) for day in days) for python, spark in _DAYS.items()}
    most = max(fitting.values())
    if not most:
        return None
    clock = "[ h:mm[:ss] a]" if any(time.endswith("M") for time in times) else "[ H:mm[:ss]]"
    best = [pattern + clock for pattern, count in fitting.items() if count == most]
    if len(best) > 1 and "MMM" not in best[0]:
        if not any(":" in time for time in times):
            best = [pattern.removesuffix(clock) for pattern in best]
        flag = source.flag("date_format")
        raise InputError(
            f"{source.label}: day and month could be swapped in dates such as {times[0]}; "
            f"pass {flag} '{best[0]}' or {flag} '{best[1]}'"
        )
    return best[0]


def _fits(text: str, pattern: str) -> bool:
    try:
        datetime.strptime(text, pattern)
    except ValueError:
        return False
    return True
