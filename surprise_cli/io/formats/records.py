"""JSON Lines, JSON documents, and the Python literals that Amazon's 2014 metadata has in their place."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from surprise_cli.core.errors import DataError
from surprise_cli.io.cells import literals
from surprise_cli.io.context import InputContext
from surprise_cli.io.formats.mappings import from_mapping, from_records
from surprise_cli.io.tables import Table

_next_value = re.compile(r"\S").search
_first_line = re.compile(r"\s*([^\n]*)\s*").match


def read_records(pieces: Iterator[str], source: str, context: InputContext) -> Table:
    """From text in pieces that end with whole lines."""
    first = next(pieces, "")
    pieces = chain([first], pieces)
    if _has_a_record_a_line(first):
        lines: list[int] = []
        data = from_records(_line_records(pieces, source, lines), source, context)
        return Table(source, data, typed=False, lines=np.array(lines))
    documents = list(_documents("".join(pieces), source))
    if len(documents) == 1 and isinstance(documents[0], dict):
        return Table(source, from_mapping(documents[0], source, context), typed=False)
    records = chain.from_iterable(each if isinstance(each, list) else [each] for each in documents)
    return Table(source, from_records(records, source, context), typed=False)


def _has_a_record_a_line(text: str) -> bool:
    """Whether the first line is a whole object, and is not all there is."""
    line = _first_line(text)
    if line is None or line.end() == len(text):
        return False
    with suppress(ValueError):
        return isinstance(literals.record(line[1]), dict)
    return False


def _line_records(pieces: Iterator[str], source: str, lines: list[int]) -> Iterator[dict[str, Any]]:
    """Adds each record's line number to `lines`."""
    every_line = chain.from_iterable(piece.removesuffix("\n").split("\n") for piece in pieces)
    for number, line in enumerate(every_line, 1):
        if not line.strip():
            continue
        try:
            record = literals.record(line)
        except ValueError:
            record = None
        if not isinstance(record, dict):
            raise _not_json(source, number, line)
        lines.append(number)
        yield record


def _documents(text: str, source: str) -> Iterator[Any]:
    """One JSON value after another, however they are spread over lines; or one Python literal."""
    end = 0
    while found := _next_value(text, end):
        try:
            document, end = literals.JSON.raw_decode(text, found.start())
        except (json.JSONDecodeError, RecursionError) as error:
            start = getattr(error, "pos", found.start())
            try:
                document = literals.record(text[found.start() :])
            except ValueError:
                raise _not_json(source, text.count("\n", 0, start) + 1, text[start : start + 60]) from None
            end = len(text)
        yield document


def _not_json(source: str, line: int, text: str) -> DataError:
    return DataError(f"{source}, line {line}: is not a JSON object, or is nested too deep: {text[:60]!r}. Mend it.")
