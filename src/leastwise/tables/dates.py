"""Dates as people write them, read as years since 1970."""

import re
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.tables.arrays import Arrow, keep, pa, pc, present, to_numpy
from leastwise.tables.column_type import DATE_ORDERS

Floats = NDArray[np.float64]

_SECONDS_PER_YEAR = 365.2425 * 86_400
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {"sept": 9} | {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3])
}
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:Z|UTC|GMT)?(?:(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
# In the shapes with a `mark`, what is called the day may be the month or the year.
_SHAPES = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    rf"(?P<day>\d\d?)(?P<mark>[-/])(?P<month>\d\d?)[-/]{_YEAR}",
    r"(?P<day>\d\d?)(?P<mark>\.) ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<day>\d\d)(?P<mark>\.)(?P<month>\d\d)\.(?P<year>\d\d)",
    rf"{_WEEKDAY}{_DAY}[- /]?(?P<name>[a-z]{{3,9}})[.,]?[- /]?{_YEAR}",
    rf"{_WEEKDAY}(?P<name>[a-z]{{3,9}})\.?[- ]{_DAY}(?:, ?|[- ]){_YEAR}",
)


def years_from_datetimes(moments: NDArray[Any]) -> Floats:
    if np.datetime_data(moments.dtype)[0] in ("Y", "M", "generic"):
        moments = moments.astype("datetime64[D]")
    unit, step = np.datetime_data(moments.dtype)
    per_second = np.timedelta64(1, "s") / np.timedelta64(step, unit)  # type: ignore[call-overload]
    years: Floats = moments.view(np.int64) / per_second / _SECONDS_PER_YEAR
    years[np.isnat(moments)] = np.nan
    return years


def order_of(date_format: str) -> str:
    """The order of day, month and year in a strptime format, such as "dmy"."""
    letters = "".join(re.findall("%([dmbByY])", date_format))
    return letters.lower().replace("b", "m")


def read_formatted(text: str, date_format: str) -> float:
    try:
        moment = datetime.strptime(text, date_format)
        # strptime would also take the number 202411 for the date 2024-1-1.
        if text.isdigit() and moment.strftime(date_format) != text:
            return np.nan
    except ValueError:
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / _SECONDS_PER_YEAR


def read_dates(cells: Arrow, date_format: str | None) -> dict[str, Floats]:
    """Each trimmed cell's date in each order of day, month and year; NaN where it is none."""
    readings = {order: np.full(len(cells), np.nan) for order in DATE_ORDERS}
    left = np.ones(len(cells), np.bool_)
    stated = order_of(date_format) if date_format else None
    for shape in () if stated == "ydm" else _SHAPES:
        parts = pc.extract_regex(keep(cells, left), f"(?i)^{shape}{_TIME}")
        if parts.null_count < len(parts):
            found = np.flatnonzero(left)[present(parts)]
            for order, years in _read_parts(parts.drop_null(), stated == "ymd").items():
                readings[order][found] = years
            left[found] = False
        if not left.any():
            return readings
    if date_format:
        rest = keep(cells, left)
        if any(np.isfinite(read_formatted(text, date_format)) for text in rest[:8].to_pylist()):
            formatted = [read_formatted(text, date_format) for text in rest.to_pylist()]
            for years in readings.values():
                years[left] = formatted
    return readings


def _read_parts(parts: Arrow, year_first: bool) -> dict[str, Floats]:
    fields = dict(zip((field.name for field in parts.type), parts.flatten(), strict=True))
    day, year, seconds = _numbers(fields["day"]), _numbers(fields["year"]), _seconds(fields)
    month = _month_numbers(fields["name"]) if "name" in fields else _numbers(fields["month"])
    short = to_numpy(pc.binary_length(fields["year"])) == 2
    full_year = np.where(short, _with_century(year), year)
    day_first = _years(full_year, month, day, seconds)
    if "mark" not in fields:
        return dict.fromkeys(DATE_ORDERS, day_first)
    # People write 24-02-15 with the year first, but hardly ever 24/02/15.
    may_lead = short & (to_numpy(pc.starts_with(fields["mark"], "-")) | year_first)
    return {
        "dmy": day_first,
        "mdy": _years(full_year, day, month, seconds),
        "ymd": np.where(may_lead, _years(_with_century(day), month, year, seconds), np.nan),
    }


def _numbers(digits: Arrow) -> Floats:
    return to_numpy(pc.ascii_lpad(digits, 1, "0").cast(pa.float64()))


def _month_numbers(names: Arrow) -> Floats:
    encoded = names.dictionary_encode()
    numbers = [_MONTH_NUMBERS.get(name.lower(), 0) for name in encoded.dictionary.to_pylist()]
    return np.array(numbers, np.float64).take(to_numpy(encoded.indices))


def _with_century(year: Floats) -> Floats:
    return year + np.where(year < 69, 2000, 1900)


def _seconds(fields: dict[str, Arrow]) -> Floats:
    """Seconds from midnight UTC; NaN for a time that does not exist."""
    hour, minute, second = (_numbers(fields[name]) for name in ("hour", "minute", "second"))
    exists = (hour <= 24) & (minute < 60) & (second < 61)
    half = pc.ascii_lower(fields["half"])
    hour = np.where(to_numpy(pc.ends_with(half, "m")), hour % 12, hour)
    hour += 12 * to_numpy(pc.starts_with(half, "p"))
    zone = _numbers(fields["zone"])
    minute = minute - 60 * zone - np.copysign(_numbers(fields["zone_minute"]), zone)
    return np.where(exists, hour * 3600 + minute * 60 + second, np.nan)


def _years(year: Floats, month: Floats, day: Floats, seconds: Floats) -> Floats:
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).view("datetime64[M]")
    first, following = (m.astype("datetime64[D]").view(np.int64) for m in (months, months + 1))
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return np.where(exists, ((first + day - 1) * 86_400 + seconds) / _SECONDS_PER_YEAR, np.nan)
