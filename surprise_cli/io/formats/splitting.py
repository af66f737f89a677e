"""Cutting text into records of cells, once its separator is chosen."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from surprise_cli.io.formats.quoting import standardised

SPACES = " "  # Any run of spaces and tabs.
UNQUOTED = ("::", SPACES)
_WORD = re.compile(r'"((?:[^"]|"")*+)"(?![^ \t])|([^ \t]+)')


class Record(NamedTuple):
    cells: list[str]
    line: int  # From 0.
    next_line: int


def split_line(line: str, separator: str) -> list[str]:
    """For the separators that no CSV parser takes."""
    if separator != SPACES:
        return line.split(separator)
    return [word or quoted.replace('""', '"') for quoted, word in _WORD.findall(line)]


def records(text: str, separator: str) -> Iterator[Record]:
    """For a sample of a file. It ends early at a cell that is too long for the csv module."""
    if separator in UNQUOTED:
        for number, line in enumerate(text.split("\n")):
            yield Record([cell.strip() for cell in split_line(line, separator)], number, number + 1)
        return
    reader = csv.reader(io.StringIO("".join(standardised([text], separator))), delimiter=separator)
    start = 0
    with suppress(csv.Error):
        for cells in reader:
            yield Record([cell.strip() for cell in cells], start, reader.line_num)
            start = reader.line_num
