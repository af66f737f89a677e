"""JSON Lines, and the Python literals that Amazon's 2014 metadata uses in its place."""

import ast
import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from surprise_cli.core.errors import DataError
from surprise_cli.io.columns import plain
from surprise_cli.io.files import read_text

MAX_NESTING = 32

# Numbers stay text, so that a 19-digit id is never rounded and 1 may stand beside "1".
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode


def literal(text: str) -> Any:
    """JSON or a Python literal, with every scalar as text. Nothing is ever evaluated."""
    try:
        try:
            return _decode(text)
        except json.JSONDecodeError:
            return _as_text(ast.literal_eval(text.strip()))
    except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise ValueError(type(error).__name__) from None


def _as_text(value: Any, depth: int = 0) -> Any:
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, dict):
        return {str(key): _as_text(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple | set):
        return [_as_text(inner, depth + 1) for inner in value]
    return None if value is None else str(value)


def read_records(path: Path, encoding: str, wanted: Collection[str] | None) -> tuple[pa.Table, np.ndarray]:
    """The wanted fields (all, if None) as columns, and each row's line number."""
    columns: dict[str, list[Any]] = {}
    skipped: set[str] = set()
    lines: list[int] = []
    for line, record in _records(path, encoding):
        for key in record.keys() - columns.keys() - skipped and record:
            if wanted is None or plain(key) in wanted:
                columns.setdefault(key, [None] * len(lines))
            else:
                skipped.add(key)
        for key, column in columns.items():
            column.append(record.get(key))
        lines.append(line)
    try:
        return pa.table({key: _column(values) for key, values in columns.items()}), np.array(lines)
    except (pa.ArrowException, RecursionError) as error:
        raise DataError(f"{path}: a field changes its shape from line to line ({error}).") from None


def _column(values: list[Any]) -> pa.Array:
    kinds = set(map(type, values))
    if {str, list} <= kinds:
        values = [[value] if isinstance(value, str) else value for value in values]
    return pa.array(_as_text(values) if kinds - {str, type(None)} else values)


def _records(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    number = 0
    pieces = read_text(path, encoding)
    for piece in pieces:
        whole = number == 0 and piece.lstrip().startswith("[")  # One JSON array of records.
        for line in [piece + "".join(pieces)] if whole else piece.removesuffix("\n").split("\n"):
            number += 1
            try:
                parsed = literal(line) if line.strip() else []
            except ValueError:
                parsed = None
            for record in parsed if isinstance(parsed, list) else [parsed]:
                if not isinstance(record, dict):
                    raise DataError(
                        f"{path}, line {number}: is not a JSON object, or is nested too deep: "
                        f"{line[:60]!r}. Write one object a line."
                    )
                yield number, record
