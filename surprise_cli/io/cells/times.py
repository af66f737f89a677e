"""Times as people and databases write them."""

import zoneinfo
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from surprise_cli.io.cells import values
from surprise_cli.io.cells.values import BadCell, Cells

_DAY = 86_400
_SPREADSHEET_1970 = 25_569  # Spreadsheets count days from 1900.
_LATEST = 1e11  # In seconds this is the year 5138, so anything above it counts in thousandths, or finer.
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_COMPACT_FORMATS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_NOT_A_TIME = "is not a time. Write seconds, or YYYY-MM-DD HH:MM:SS with an offset such as +01:00 if it is not UTC"

# Hours ahead of UTC. CST and IST each name several zones, so they are refused.
_ZONES = {
    **{"": 0, "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2},
    **{"EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9, "HST": -10},
}
_CLOCK = (
    r"(?:^|T|[\s,_]+(?:at )?)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?"
    r"[\s\x{202f}]*(?P<half>[AaPp]\.?[Mm]\b\.?)?"
    r"\s*(?:(?:UTC|GMT)?(?P<sign>[-+])(?P<hours_ahead>\d\d?):?(?P<minutes_ahead>\d\d)?)?"
    r"\s*(?:\([A-Za-z ]+\)$|\[?(?P<zone>[A-Za-z]+/[\w/+-]+|[A-Z]+)\]?)?"
)
_SURE_FORMATS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%Y %m", "%b %Y", "%Y", "%Y%m%d")
_DAY_FIRST = ("%d %m %Y", "%d %m %y")
_MONTH_FIRST = ("%m %d %Y", "%m %d %y")


def seconds(cells: Cells) -> np.ndarray:
    """Seconds since 1970 in UTC, with NaN for a blank."""
    if isinstance(cells.type, pa.BaseExtensionType):  # Such as pandas' periods, whose numbers are not seconds.
        raise BadCell(0, _NOT_A_TIME)
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(cells.type):
        return _from_timestamps(cells)
    if not values.is_text(cells):
        return _from_numbers(values.numbers(cells))
    first = values.blanked(cells[:100])
    if not values.any_match(first, r"\d[-/: T]+\d|\d\.\d+\.\d|[A-Za-z]{3}.*\d"):
        try:
            return _from_numbers(values.numbers(cells))
        except BadCell as bad:
            if first.null_count < len(first) and not values.all_match(first, r"^\d{4}$"):
                # Dates may follow blanks or bare years, but not other numbers.
                raise BadCell(bad.row, _NOT_A_TIME) from None
    for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(iso)  # A cast that fails is slow, so a few cells go first.
            return _from_timestamps(cells.cast(iso))
    return _from_text(values.joined(values.blanked(cells)))


def _from_timestamps(cells: Cells) -> np.ndarray:
    ticks = cells.cast(pa.int64()).fill_null(0).to_numpy()
    whole, fraction = np.divmod(ticks, _TICKS_PER_SECOND[cells.type.unit])
    return np.where(cells.is_null(), np.nan, whole + fraction / _TICKS_PER_SECOND[cells.type.unit])


def _from_numbers(numbers: np.ndarray) -> np.ndarray:
    present = numbers[np.isfinite(numbers)]
    if not len(present):
        return numbers
    lowest = present.min()
    highest = present.max()
    for digits, form in _COMPACT_FORMATS.items():
        year = 10 ** (digits - 4)
        if lowest >= 1900 * year and highest < 2101 * year:
            text = pa.array(numbers, from_pandas=True).cast(pa.int64(), safe=False).cast(pa.string())
            moments = _from_timestamps(pc.strptime(text, form, "s", error_is_null=True))
            failed = np.isnan(moments) & ~np.isnan(numbers)
            if not failed.any():
                return moments
            if digits == 14:  # As milliseconds, these would be six centuries away.
                raise BadCell(failed.argmax(), _NOT_A_TIME)
    if lowest >= _SPREADSHEET_1970 and highest < 3 * _SPREADSHEET_1970:
        return (numbers - _SPREADSHEET_1970) * _DAY  # As seconds, these would all be one day in 1970.
    for _finer_unit in ("ms", "us", "ns"):
        numbers = np.where(np.abs(numbers) > _LATEST, numbers / 1000, numbers)
    is_absurd = np.abs(numbers) > _LATEST
    if is_absurd.any():
        raise BadCell(is_absurd.argmax(), _NOT_A_TIME)
    return numbers


def _from_text(text: pa.Array) -> np.ndarray:
    """The clock is cut out of each cell. What is left is a date, and a log has few of those."""
    text = pc.replace_substring_regex(text, r"^(\d{8})[T ](\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4")
    clock = pc.extract_regex(text, _CLOCK)
    local = _dates(pc.replace_substring_regex(text, _CLOCK, " ")) + _time_of_day(clock)
    moments = local - _seconds_ahead(clock, local)
    failed = np.isnan(moments) & np.asarray(text.is_valid())
    if failed.any():
        raise BadCell(failed.argmax(), _NOT_A_TIME)
    return moments


def _part(clock: pa.Array, name: str) -> pa.Array:
    return pc.struct_field(clock, name).fill_null("")


def _number(clock: pa.Array, name: str) -> np.ndarray:
    digits = pc.replace_substring(_part(clock, name), ",", ".")
    return values.numbers(pc.utf8_lpad(digits, 1, "0"))


def _time_of_day(clock: pa.Array) -> np.ndarray:
    hour = _number(clock, "hour")
    is_am = np.asarray(pc.starts_with(_part(clock, "half"), "a", ignore_case=True))
    is_pm = np.asarray(pc.starts_with(_part(clock, "half"), "p", ignore_case=True))
    hour[is_am & (hour == 12)] = 0
    hour[is_pm & (hour < 12)] += 12
    return 3600 * hour + 60 * _number(clock, "minute") + _number(clock, "second")


def _seconds_ahead(clock: pa.Array, local: np.ndarray) -> np.ndarray:
    """Of UTC, by each cell's offset or else its zone. NaN where the zone does not settle it."""
    sign = _part(clock, "sign")
    ahead = 3600 * _number(clock, "hours_ahead") + 60 * _number(clock, "minutes_ahead")
    ahead[np.asarray(pc.equal(sign, "-"))] *= -1
    zones = pc.if_else(pc.equal(sign, ""), _part(clock, "zone"), None)
    for zone in pc.unique(zones).drop_null().to_pylist():
        rows = np.asarray(pc.equal(zones, zone).fill_null(False))
        if zone in _ZONES:
            ahead[rows] = 3600 * _ZONES[zone]
            continue
        try:
            place = zoneinfo.ZoneInfo(zone)
        except zoneinfo.ZoneInfoNotFoundError, ValueError, OSError:
            raise BadCell(rows.argmax(), "has an unknown or ambiguous zone. Write an offset, like +05:30") from None
        wall = pd.to_datetime(np.floor(local[rows]), unit="s")
        moments = wall.tz_localize(place, ambiguous="NaT", nonexistent="NaT").tz_convert(None)
        ahead[rows] = (wall - moments).total_seconds()
    return ahead


def _dates(text: pa.Array) -> np.ndarray:
    """Day first or month first, whichever alone fits the whole column. NaN for a cell that fits neither."""
    encoded = pc.dictionary_encode(text)
    rows = encoded.indices.fill_null(-1).to_numpy()
    dates = pc.utf8_lower(encoded.dictionary)
    dates = pc.replace_substring_regex(dates, r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "")
    dates = pc.replace_substring_regex(dates, r"(\d)(st|nd|rd|th)\b", r"\1")
    dates = pc.replace_substring_regex(dates, r"([a-z]{3})[a-z]*", r" \1 ")
    dates = pc.utf8_trim_whitespace(pc.replace_substring_regex(dates, r"[-/.,\s]+", " ")).to_pandas()

    sure = _first_that_fits(dates, _SURE_FORMATS)
    day_first = np.where(np.isnan(sure), _first_that_fits(dates, _DAY_FIRST), sure)
    month_first = np.where(np.isnan(sure), _first_that_fits(dates, _MONTH_FIRST), sure)
    if not np.isnan(day_first).any() and not np.isnan(month_first).any():
        differs = np.append(day_first != month_first, False)[rows]
        if differs.any():
            raise BadCell(differs.argmax(), "could be day first or month first. Write dates as YYYY-MM-DD")
    best = min(day_first, month_first, key=lambda reading: np.isnan(reading).sum())
    return np.append(best, np.nan)[rows]


def _first_that_fits(dates: pd.Series, formats: tuple[str, ...]) -> np.ndarray:
    found = np.full(len(dates), np.nan)
    for form in formats:
        parsed = _from_timestamps(pa.array(pd.to_datetime(dates, format=form, errors="coerce")))
        found = np.where(np.isnan(found), parsed, found)
    return found
