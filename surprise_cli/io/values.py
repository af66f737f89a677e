"""Numbers, times and lists as people write them in a cell."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from surprise_cli.io.records import literal

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_SPREADSHEET_1970 = 25_569  # Spreadsheets count days from 1900.
_MISSING = r"(?i)^(|na|n/a|nan|nat|null|none|\\N)$"


class BadCell(ValueError):
    def __init__(self, row: int | np.integer, problem: str) -> None:
        super().__init__(problem)
        self.row = int(row)


def is_text(column: pa.Array) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def is_list(column: pa.Array) -> bool:
    kind = column.type
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def _blanked(text: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.match_substring_regex(text, _MISSING), None, text)


def _all_match(text: pa.Array, pattern: str) -> bool:
    return pc.all(pc.match_substring_regex(text, pattern), min_count=0).as_py()


def is_wordy(column: pa.Array) -> bool:
    """Whether a column holds words, and no number at all."""
    if not is_text(column) or pc.any(pc.match_substring_regex(column[:100], _NUMBER)).as_py():
        return False
    words = _blanked(column).drop_null()
    return len(words) > 0 and _all_match(words, r"\pL{2}")


def numbers(column: pa.Array) -> np.ndarray:
    """Floats, with NaN for a blank. A decimal comma is understood where it cannot mean thousands."""
    try:
        return np.array(column.cast(pa.float64(), safe=False), dtype=float)
    except pa.ArrowException:
        if not is_text(column):
            raise BadCell(0, "is not a number") from None
    text = pc.replace_substring(_blanked(column), "−", "-")
    with_comma = pc.match_substring(text, ",").fill_null(False)
    if pc.any(with_comma).as_py():
        grouped = _all_match(text.filter(with_comma), r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$")
        if grouped or pc.any(pc.match_substring(text, ".")).as_py():
            problem = "has a comma that may mark thousands or decimals. Write plain numbers, like 1234.5"
            raise BadCell(np.argmax(with_comma), problem)
        text = pc.replace_substring(text, ",", ".")
    bad = pc.invert(pc.match_substring_regex(text, _NUMBER)).fill_null(False)
    if pc.any(bad).as_py():
        raise BadCell(np.argmax(bad), "is not a number")
    return np.array(text.cast(pa.float64()), dtype=float)


def times(column: pa.Array) -> np.ndarray:
    """Seconds since 1970 in UTC, with NaN for a blank."""
    if pa.types.is_temporal(column.type):
        return _seconds(pd.to_datetime(column.to_pandas(), utc=True))
    try:
        values = numbers(column)
    except BadCell:
        if not is_text(column):
            raise
        return _dates(_blanked(column))
    present = values[~np.isnan(values)]
    if len(present) and present.min() >= 19000101 and present.max() <= 21001231:
        days = pd.to_datetime(pd.Series(values).map("{:.0f}".format), format="%Y%m%d", errors="coerce", utc=True)
        if days.count() == len(present):
            return _seconds(days)
    if len(present) and present.min() >= _SPREADSHEET_1970 and present.max() < 3 * _SPREADSHEET_1970:
        return (values - _SPREADSHEET_1970) * 86_400  # As seconds, these would all be one day in 1970.
    # In seconds, 1e11 is the year 5138: anything above it counts in thousandths, or finer.
    for _ in range(3):
        values = np.where(np.abs(values) > 1e11, values / 1000, values)
    if (absurd := np.abs(values) > 1e11).any():
        raise BadCell(absurd.argmax(), "is not a time")
    return values


def _seconds(moments: pd.Series) -> np.ndarray:
    return np.array((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1), dtype=float)


def _dates(text: pa.Array) -> np.ndarray:
    cells = text.to_pandas()
    example = cells.dropna().iloc[0]
    forms = ["ISO8601"]
    if not re.match(r"\d{4}-\d", example):
        with warnings.catch_warnings(action="ignore"):
            orders = [False] if re.match(r"\d{4}", example) else [False, True]
            forms = [guess_datetime_format(example, dayfirst=order) or "ISO8601" for order in orders]
    readings = [_seconds(pd.to_datetime(cells, format=form, errors="coerce", utc=True)) for form in forms]
    failures = [np.isnan(reading) & cells.notna().to_numpy() for reading in readings]
    sound = [reading for reading, failed in zip(readings, failures, strict=True) if not failed.any()]
    if not sound:
        raise BadCell(min(failures, key=np.sum).argmax(), "is not a time. Write seconds, or YYYY-MM-DD")
    if (differ := np.abs(sound[0] - sound[-1]) > 0).any():
        raise BadCell(differ.argmax(), "could be day first or month first. Write dates as YYYY-MM-DD")
    return sound[0]


def cell_lists(column: pa.Array) -> pa.Array:
    """`[1, 2]`, `['a' 'b']`, `1 2` or `1|2` as lists of text; real lists as they are."""
    if is_list(column):
        return column
    text = column.cast(pa.string())
    if not pc.any(pc.match_substring_regex(text, r"""['"{]|.[\[(]""")).as_py():
        return pc.split_pattern_regex(pc.utf8_trim(text, "[](), \n\t"), r"[\s,;|]+")
    parsed = []
    for row, cell in enumerate(text.to_pylist()):
        # NumPy prints arrays without commas, and its scalars as np.int64(1).
        cell = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", re.sub(r"'\s+'", "', '", cell or "[]"))
        try:
            value = literal(cell)
        except ValueError:
            raise BadCell(row, "is not a list") from None
        parsed.append(value if isinstance(value, list) else [value])
    try:
        return pa.array(parsed)
    except pa.ArrowException:
        raise BadCell(0, "begins a column whose lists differ in shape") from None
