"""How a text table is laid out: its separator, its header, and what stands above that."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import takewhile

from surprise_cli.core.errors import DataError
from surprise_cli.io.columns import USUAL_NAMES, plain
from surprise_cli.io.context import InputContext
from surprise_cli.io.formats.splitting import SPACES, Record, records

_SEPARATORS = ("::", "\t", ";", ",", "|", SPACES)
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 1 << 18
_MOST_ROWS_ABOVE = 30
_EVERY_NAME = frozenset().union(*USUAL_NAMES.values())
_is_number = re.compile(r"[-+]?[.,]?\d[-+\d.,:/ eETZ]*").fullmatch  # Or a time.
# Several fields, a heading, a date or a fraction.
_is_no_id = re.compile(r'[\s,;|"]|:$|^\d{4}-\d\d-\d\d|^-?\d*\.0*[1-9]\d*$').search
_has_digit = re.compile(r"\d").search


@dataclass(frozen=True)
class TextLayout:
    separator: str
    header: list[str] | None
    width: int
    first_line: int  # Of the rows, from 0.
    skipped: int = 0  # Titles and comments above the table.
    ragged: bool = False  # Each line is a user, then any number of items.


def is_json(text: str) -> bool:
    """For a file whose name does not say."""
    return bool(re.match(r"""\s*(\[\s*)?\{\s*u?["'][^\n]*?["']\s*:""", text[:1000]))


def text_layout(text: str, source: str, context: InputContext, separator: str | None = None) -> TextLayout | None:
    """From the start of a file. None if that is blank."""
    sample = _sample(text)
    parsed = {each: _filled(sample, each) for each in ([separator] if separator else _SEPARATORS)}
    separator = max(parsed, key=lambda each: _merit(parsed[each], each, '"' in sample, context))
    found = parsed[separator]
    if not found:
        return None
    rows = [record for record in found if not _is_comment(record)] or found
    top = _header_row(rows, context)
    if top is None:
        _refuse_late_header(rows, source, context)
        layout = _without_header(rows, sample.split("\n"), separator, context)
    else:
        header = _padded(rows[top].cells, rows[top + 1 :])
        layout = TextLayout(separator, header, len(header), rows[top].next_line)
    lines_above = sum(record.line < layout.first_line for record in found)
    return replace(layout, skipped=lines_above - (layout.header is not None))


def _sample(text: str) -> str:
    """The first lines: many if they are short, and a few if they are long."""
    end = 0
    for number in range(_SAMPLE_LINES):
        end = text.find("\n", end) + 1
        if not end:
            return text
        if end > _SAMPLE_CHARACTERS and number >= 5:
            break
    return text[:end]


def _filled(sample: str, separator: str) -> list[Record]:
    return [record for record in records(sample, separator) if any(record.cells)]


def _is_comment(record: Record) -> bool:
    """An id may begin with # too, but then it has numbers beside it."""
    first, *others = record.cells
    if not first.startswith("#"):
        return False
    return first == "#" or " " in first or not any(map(_is_number, others))


def _usual_width(rows: list[Record]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _merit(found: list[Record], separator: str, has_quotes: bool, context: InputContext) -> tuple[object, ...]:
    """The best separator cuts most rows, and finds a header. Failing that, it is the one that ends the first id."""
    rows = [record for record in found if not _is_comment(record)]
    cut = [row for row in rows if len(row.cells) > 1]
    if not cut:
        return (False,)
    width = _usual_width(rows)
    full = [row for row in cut[:_MOST_ROWS_ABOVE] if len(row.cells) == width]
    names = max((len(_names(row.cells, context)) for row in full), default=0)
    leaves_numbers_joined = not has_quotes and all(re.match(r"\d+[ \t]+\d", row.cells[0]) for row in cut)
    return (
        2 * len(cut) >= len(rows) and not leaves_numbers_joined,
        names if names > 1 else 0,
        separator != SPACES,  # Ids and titles may hold spaces.
        len(cut),
        -len(cut[-1].cells[0]),
    )


def _names(cells: list[str], context: InputContext) -> set[str]:
    """Those of a row's cells that are known names of columns."""
    words = {plain(cell) for cell in cells if len(cell) < 100 and not _is_number(cell)}
    return {word for word in words if word in _EVERY_NAME or word in context.role_names}


def _header_row(rows: list[Record], context: InputContext) -> int | None:
    """Of the rows down to the first that looks like data, the one with the most names, if it is a header."""
    width = _usual_width(rows)
    leading = takewhile(lambda row: not _looks_like_data(row.cells, width), rows[:_MOST_ROWS_ABOVE])
    best = None
    most_names = -1
    below_full_row = False
    for number, row in enumerate(rows[: len(list(leading)) + 1]):
        names = len(_names(row.cells, context))
        # It takes more than one name to show that a full row above was no data.
        is_candidate = names > 1 or (len(row.cells) >= width and not below_full_row)
        if is_candidate and names >= most_names and _is_header(row.cells, rows[number + 1 :], context):
            best = number
            most_names = names
        below_full_row |= sum(map(bool, row.cells)) >= width
    return best


def _looks_like_data(cells: list[str], width: int) -> bool:
    filled = [cell for cell in cells if cell]
    if len(filled) < 2:
        return False
    return bool(_has_digit(filled[0])) or (len(filled) >= width > 2 and any(map(_is_number, filled)))


def _is_header(cells: list[str], below: list[Record], context: InputContext) -> bool:
    others = [row.cells for row in below if row.cells != cells and len(row.cells) >= len(cells)]
    columns = list(zip(*others, strict=False))
    names = _names(cells, context)
    numbers = [cell for cell in cells if _is_number(cell)]
    first_ids = [row[0] for row in others]
    first_stands_out = bool(first_ids) and not _has_digit(cells[0]) and all(map(_has_digit, first_ids))
    if sum(map(bool, cells)) < 2 and (cells[0] or len(cells) != 2):
        return False  # A title fills one cell.
    if any("." in number for number in numbers):
        return False
    if plain(cells[0]) in context.key_names and (first_stands_out or cells[0] not in first_ids):
        return True
    if numbers:  # The places of a list, or the dimensions of a vector.
        if not cells[0]:
            return _count_up(numbers)
        above_vectors = context.kind == "vectors" and all("." in "".join(row[1:]) for row in others)
        is_labelled = first_stands_out or names & context.key_names or (above_vectors and not _has_digit(cells[0]))
        return bool(is_labelled) and len(numbers) > 1 and _count_up(numbers)
    if any(cell and cell in column for cell, column in zip(cells, columns, strict=False)):
        return False  # A name does not come again in its own column.
    words_above_numbers = any(
        cell and all(map(_is_number, column)) for cell, column in zip(cells, columns, strict=False)
    )
    if len(names) > 1 or words_above_numbers:
        return True
    if context.positions or _has_digit(cells[0]):
        return False
    return bool(names) or first_stands_out or (not cells[0] and any(first_ids))


def _count_up(numbers: list[str]) -> bool:
    """Whether they are 0, 1, 2 and so on, or begin at 1."""
    return any(set(numbers) == set(map(str, range(start, start + len(numbers)))) for start in (0, 1))


def _padded(header: list[str], rows: list[Record]) -> list[str]:
    """With a blank name if every row, but not the header, ends in a separator."""
    if rows and all(row.cells[len(header) :] == [""] for row in rows):
        return [*header, ""]
    return header


def _refuse_late_header(rows: list[Record], source: str, context: InputContext) -> None:
    for row in rows:
        names = _names(row.cells, context)
        if names & set(context.names("user")) and names & set(context.names("item")) and row.line > rows[0].line:
            raise DataError(f"{source}, line {row.line + 1}: looks like a header, but has rows above it. Move it up.")


def _without_header(rows: list[Record], lines: list[str], separator: str, context: InputContext) -> TextLayout:
    width = _usual_width(rows)
    if context.kind == "vectors" and len(rows) > 1 and rows[0].cells[1:] == [str(width - 1)] and width > 2:
        return TextLayout(separator, None, width, rows[1].line)  # word2vec begins with its shape.
    for comment in reversed(lines[: rows[0].line]):
        if header := _header_in_comment(comment, separator, rows, context):
            return TextLayout(separator, header, width, rows[0].line)
    return TextLayout(separator, None, width, rows[0].line, ragged=_is_ragged(rows, width, context))


def _header_in_comment(comment: str, separator: str, rows: list[Record], context: InputContext) -> list[str] | None:
    """As numpy.savetxt writes it: `# user item rating`, or by hand: `# Columns: user, item, rating`."""
    text = comment.lstrip("# ").rpartition(": ")[2]
    for cells in (text.split(separator), re.split(r"[\s,;|]+", text.strip())):
        cells = [cell.strip() for cell in cells]
        if len(cells) == _usual_width(rows) and _is_header(cells, rows, context):
            return cells
    return None


def _is_ragged(rows: list[Record], width: int, context: InputContext) -> bool:
    if "list" not in context.roles:
        return False
    is_usual = [len(row.cells) == width for row in rows]
    if context.positions.get("list") == "2" and context.positions.keys() <= {"user", "list"}:
        return width > 2 or not all(is_usual)
    if context.positions or all(is_usual):
        return False
    if any(_is_no_id(cell) for row in rows for cell in row.cells):
        return False
    if all(row.cells[0] == str(len(row.cells) - 1) for row in rows):
        return False  # Each line begins with its length, as in CiteULike.
    # A narrow table with a few odd lines is more likely a damaged one.
    is_damaged = width <= 4 and sum(is_usual) >= 0.8 * len(rows)
    return not is_damaged and len({row.cells[0] for row in rows}) == len(rows)
