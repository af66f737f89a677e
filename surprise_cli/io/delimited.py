"""Text tables: the separator, the header, and what stands above it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from surprise_cli.core.errors import DataError
from surprise_cli.io.columns import Dialect
from surprise_cli.io.files import read_text

_SEPARATORS = ("::", "\t", ";", ",", "|")
_SPACES = " "
_UNQUOTED = ("::", _SPACES)
_STAND_IN = "\x1f"  # Arrow splits on one character, so `::` and runs of spaces become this one.
_SAMPLE_LINES = 60
MAX_COLUMNS = 20_000


def read_delimited(path: Path, dialect: Dialect) -> tuple[pa.Table, bool, np.ndarray]:
    """Every cell as text; whether there was a header; and each row's line number."""
    pieces = read_text(path, dialect.encoding)
    first = next(pieces, "")
    if "\0" in first[:1000]:
        raise DataError(f"{path}: is not a text table. Save it as CSV, or name its --encoding (utf-16?).")
    sample = first.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    separator = _separator([line for line in sample if line.strip()])
    rows = [_cells(line, separator) for line in sample]
    top, headed = _top(rows, dialect, path)
    if len(rows[top]) > MAX_COLUMNS:
        raise DataError(f"{path}: has {len(rows[top]):,} columns; the limit is {MAX_COLUMNS:,}.")
    first, line, parts = "".join(first.split("\n", top + headed)[top + headed :]), top + headed + 1, []
    for text in _whole_rows(chain([first], pieces), quoted=separator not in _UNQUOTED):
        parts.append(_parse(text, separator, len(rows[top]), line, path))
        line += text.count("\n")
    if not parts:
        raise DataError(f"{path}: has a header and no rows.")
    table, lines = pa.concat_tables(part for part, _ in parts), np.concatenate([numbers for _, numbers in parts])
    if headed:
        table = table.rename_columns([cell.strip() for cell in rows[top]])
    if (idle := _idle_rows(table, headed)).any():
        table, lines = table.filter(~idle), lines[~idle]
    return table, headed, lines


def _cells(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        return line.split()
    if separator == "::":
        return line.split("::")
    try:
        return next(csv.reader([line], delimiter=separator), [])
    except csv.Error:  # A cell too long for the csv module; Arrow has no such limit.
        return line.split(separator)


def _separator(lines: list[str]) -> str:
    """The one that cuts most lines into the same number of cells."""

    def agreeing(separator: str) -> int:
        widths = Counter(len(_cells(line, separator)) for line in lines if separator in line)
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(_SEPARATORS, key=agreeing)
    return best if 3 * agreeing(best) > agreeing(_SPACES) or not agreeing(_SPACES) else _SPACES


def _top(rows: list[list[str]], dialect: Dialect, path: Path) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    filled = [n for n, row in enumerate(rows) if any(cell.strip() for cell in row)]
    if not filled:
        raise DataError(f"{path}: is empty.")
    widths = Counter(len(rows[n]) for n in filled)
    width = max(widths, key=lambda width: (widths[width], width))
    # A title or a comment fills one cell.
    table = [n for n in filled if sum(bool(cell.strip()) for cell in rows[n]) >= min(2, width)] or filled
    table = [n for n in table if len(rows[n]) == width or not rows[n][0].startswith("#")] or table
    if rows[table[0]][1:] == [str(width - 1)] and width > 2 and len(table) > 1:
        return table[1], False  # word2vec begins with its shape.
    for n in table[:10]:
        if len(rows[n]) == width and dialect.is_header(rows[n]) and not _has_numbers(rows[n][:2], 2):
            return n, True
        if len(rows[n]) == width and _has_numbers(rows[n][:3], 1):
            break
    return table[0], _looks_like_names(rows[table[0]], [rows[n] for n in table[1:]])


def _has_numbers(cells: list[str], least: int) -> bool:
    return sum(bool(re.fullmatch(r"[-+\d.,e]*\d", cell.strip())) for cell in cells) >= least


def _looks_like_names(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row with none of the usual names is a header all the same."""
    if not row[0].strip():
        return True  # pandas leaves its index unnamed.
    columns = list(zip(*below, strict=False))
    words_above_numbers = any(
        cell.strip() and not _has_numbers([cell], 1) and _has_numbers(list(column), len(column))
        for cell, column in zip(row, columns, strict=False)
    )
    has_digit = re.compile(r"\d").search
    if has_digit(row[0]):
        return words_above_numbers and not _has_numbers(row, 1)
    return bool(columns) and all(map(has_digit, columns[0])) and (words_above_numbers or not any(map(has_digit, row)))


def _whole_rows(pieces: Iterable[str], quoted: bool) -> Iterator[str]:
    """Join any piece that ends inside quotes to the next."""
    held, quotes = [], 0
    for piece in pieces:
        held.append(piece)
        quotes += piece.count('"') if quoted else 0
        if quotes % 2 == 0:
            yield from filter(None, ["".join(held)])
            held = []
    yield from filter(None, ["".join(held)])


def _marked(text: str, separator: str) -> bytes:
    if separator == _SPACES:
        return "\n".join(_STAND_IN.join(line.split()) for line in text.split("\n")).encode()
    return text.encode().replace(b"::", _STAND_IN.encode()) if separator == "::" else text.encode()


def _parse(text: str, separator: str, width: int, first_line: int, path: Path) -> tuple[pa.Table, np.ndarray]:
    names, body, marked = [str(n + 1) for n in range(width)], _marked(text, separator), separator in _UNQUOTED
    odd: list[arrow_csv.InvalidRow] = []

    def on_odd_row(row: arrow_csv.InvalidRow) -> str:
        odd.append(row)
        return "skip" if not row.text.strip(" \t,;|") or row.text.startswith("#") else "error"

    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body),
            # Only a single thread knows which line it is on.
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(body) + 1, 1 << 26)),
            arrow_csv.ParseOptions(
                delimiter=_STAND_IN if marked else separator,
                quote_char=False if marked else '"',
                newlines_in_values=not marked,
                ignore_empty_lines=False,
                invalid_row_handler=on_odd_row,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if not odd:
            raise DataError(f"{path}: {error}") from None
        row = odd[-1]
        raise DataError(
            f"{path}, line {first_line + row.number - 1}: has {row.actual_columns} fields where the table "
            f"has {width}: {row.text.replace(_STAND_IN, separator)[:80]!r}. Mend or remove the line."
        ) from None
    lines = np.arange(first_line, first_line + len(table) + len(odd), dtype=np.int32)
    return table, np.delete(lines, [row.number - 1 for row in odd])


def _idle_rows(table: pa.Table, headed: bool) -> np.ndarray:
    """Empty rows, and the header again where files were joined."""
    idle = np.zeros(len(table), bool)
    for expected in [[""] * table.num_columns] + [table.column_names] * headed:
        rows = None
        for column, text in zip(table.columns, expected, strict=True):
            same = pc.equal(pc.utf8_trim_whitespace(column if rows is None else column.take(rows)), text)
            rows = np.flatnonzero(same) if rows is None else rows[np.asarray(same, bool)]
            if not len(rows):
                break
        idle[rows] = True
    return idle
