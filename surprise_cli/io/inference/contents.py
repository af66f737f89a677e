"""What a column's first cells show about it. No one test decides a role; `layout` puts them together."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from surprise_cli.data.ids import Ids
from surprise_cli.io.cells import times, values
from surprise_cli.io.cells.literals import BRACKETED
from surprise_cli.io.tables import Table

SAMPLE_ROWS = 1000
_ID = r"[^\s,;|]*\d[^\s,;|]*"
EARLIEST_REAL_TIME = 1e8  # 1973. Smaller numbers count rounds.


def sample(table: Table, column: int) -> pa.Array:
    """The first cells as text, without the blanks. Empty for lists and records."""
    if column not in table.samples:
        cells = table.cells(column)[:SAMPLE_ROWS]
        try:
            table.samples[column] = values.joined(values.blanked(cells.cast(pa.string()))).drop_null()
        except pa.ArrowException:
            table.samples[column] = pa.array([], pa.string())
    return table.samples[column]


def numbers(table: Table, column: int) -> np.ndarray | None:
    """The first cells, without the blanks, if they are numbers."""
    try:
        found = values.numbers(sample(table, column))
    except values.BadCell:
        return None
    return found if len(found) else None


def is_blank(table: Table, column: int) -> bool:
    cells = table.cells(column)
    if not values.is_text(cells):
        return cells.null_count == len(cells)
    return not len(sample(table, column)) and values.blanked(cells).null_count == len(cells)


def is_wordy(table: Table, column: int) -> bool:
    """Whether it holds words, and no number at all."""
    cells = table.cells(column)
    if not values.is_text(cells) or values.any_match(cells[:100], values.NUMBER):
        return False
    words = values.blanked(cells).drop_null()
    return len(words) > 0 and values.all_match(words, r"\pL\pL")


def has_fractions(table: Table, column: int) -> bool:
    if pa.types.is_integer(table.cells(column).type):
        return False
    found = numbers(table, column)
    return found is not None and bool((found != np.floor(found)).any())


def is_scale(table: Table, column: int) -> bool:
    """Whether it looks like stars or a yes or no."""
    found = numbers(table, column)
    return found is not None and bool((np.abs(found) <= 10).all())


def is_time(table: Table, column: int) -> bool:
    """Whether it holds dates, or numbers as large as the seconds of a real one."""
    cells = sample(table, column)
    try:
        found = times.seconds(cells)
    except values.BadCell:
        return len(cells) > 0 and values.all_match(cells, r"^\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b")
    is_day_number = values.all_match(cells, r"^\d{5}(\.\d+)?$")  # Of a spreadsheet, or as likely a count.
    return len(found) > 0 and np.median(found) >= EARLIEST_REAL_TIME and not is_day_number


def is_distinct(table: Table, column: int) -> bool:
    cells = table.cells(column)
    if pa.types.is_nested(cells.type):
        return False
    return all(len(pc.unique(some)) == len(some) for some in (cells[:SAMPLE_ROWS], cells))


def holds_lists(table: Table, column: int) -> bool:
    """Real lists, or text in brackets."""
    cells = table.cells(column)
    if not values.is_text(cells):
        return values.is_list(cells)
    if not values.all_match(cells[:5], rf"{BRACKETED}|^\s*\w{{0,4}}\s*$"):
        return False  # The quick way out, for ordinary ids.
    text = sample(table, column)
    is_guid = values.all_match(text, r"^\{[0-9A-Fa-f-]{36}\}$")
    return len(text) > 0 and not is_guid and values.all_match(text, BRACKETED)


def holds_single_ids(table: Table, column: int) -> bool:
    cells = table.cells(column)
    if values.is_text(cells):
        return not values.any_match(cells, r"[\[({,;|]|\S\s+\S")
    return not pa.types.is_nested(cells.type)


def holds_bare_lists(table: Table, column: int, known: Ids | None) -> bool:
    """Such as `8 12 13`, unless the ratings have such ids."""
    if not values.is_text(table.cells(column)):
        return False
    text = sample(table, column)
    several = text.filter(pc.match_substring_regex(text, r"[\s,;|]"))
    if 2 * len(several) <= len(text):
        return False
    if known is None:
        return values.all_match(several, rf"^{_ID}([\s,;|]+{_ID})+$")
    entries = pc.split_pattern_regex(several, r"[\s,;|]+").flatten()
    return share_known(several, known) < 0.5 <= share_known(entries, known)


def share_known(cells: pa.Array, known: Ids) -> float:
    """The share of the cells that are among these ids."""
    ids, positions = Ids.encode(cells)
    return float(np.append(known.find(ids) >= 0, False)[positions].mean()) if len(cells) else 0.0


def repeats_within_rows(table: Table, columns: list[int]) -> bool:
    """Whether most rows hold some value twice, as a matrix of ratings does and a list of items does not."""
    first_rows = [table.cells(column)[:100].to_pylist() for column in columns]
    repeats = []
    for row in zip(*first_rows, strict=True):
        items = [cell for cell in map(str, row) if cell.strip() not in ("", "None", "-1", "-1.0")]
        repeats.append(2 * len(set(items)) <= len(items) and len(items) > 2)
    return 2 * sum(repeats) > len(repeats)
