"""Tables from records and mappings, which come from JSON or straight from Python."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from surprise_cli.core.errors import DataError
from surprise_cli.data.ragged import offsets
from surprise_cli.io.cells.literals import KEY_FIELD, MAX_FIELDS, VALUE_FIELD, as_list, as_text, to_arrow
from surprise_cli.io.columns import plain
from surprise_cli.io.context import InputContext
from surprise_cli.io.excerpts import escaped, quoted
from surprise_cli.io.inference.documents import is_sequence, mapping_shape, wrapped_records

# What the keys and the values of `{key: value}` are called, by the kind of input.
_KEYED_COLUMNS = {
    "items": ("item", "topics"),
    "descriptions": ("item", "description"),
    "vectors": ("item", "vector"),
    "segments": ("user", "segment"),
}
_MAPPINGS = (dict, Mapping)  # The first is far quicker to test for.


def column_of(cells: Any) -> pa.Array:
    """Python's values as an Arrow column: as they are, or as text if their types are mixed."""
    if not isinstance(cells, list | np.ndarray | pd.Series | pd.Index):
        cells = cells.tolist() if hasattr(cells, "tolist") else list(cells)
    try:
        return to_arrow(cells)
    except pa.ArrowException, OverflowError, TypeError:
        text = [None if cell is pd.NA else as_text(cell) for cell in cells]
    if any(isinstance(cell, list) for cell in text):
        text = [as_list(cell) for cell in text]
    return to_arrow(text)


def lists_column(rows: Iterable[Any], source: str, context: InputContext) -> pa.Array:
    """Each row is a sequence of entries, or a mapping from each entry to its value."""
    lists: list[Any] = []
    keyed_entries = 0
    for row in rows:
        if isinstance(row, pd.Series):
            raise DataError(f"{source}: a Series may hold items or their scores. Use `.tolist()` or `.to_dict()`.")
        if isinstance(row, Set) and context.kind == "lists":
            raise DataError(f"{source}: a set has no order. Give each user's items as a list, the best first.")
        if isinstance(row, Mapping):
            lists.append(row.items())
            keyed_entries += len(row)
        elif is_sequence(row) or isinstance(row, Set):
            lists.append(row.tolist() if hasattr(row, "tolist") else row)
        else:
            lists.append(as_list(row))
    starts = offsets(np.array([len(each) for each in lists], np.int64))
    entries = list(chain.from_iterable(lists))
    if entries and keyed_entries == len(entries):
        keys, values = zip(*entries, strict=True)
        flat = pa.StructArray.from_arrays([column_of(keys), column_of(values)], [KEY_FIELD, VALUE_FIELD])
    elif entries and is_sequence(entries[0]):
        flat = to_arrow(as_text(entries))  # In a pair of an id and a score, the id must not become a float.
    else:
        flat = column_of(entries)
    return pa.LargeListArray.from_arrays(starts, flat)


def from_mapping(mapping: Mapping[Any, Any], source: str, context: InputContext) -> pa.Table:
    shape = mapping_shape(mapping, context)
    key_name, value_name = _KEYED_COLUMNS.get(context.kind, ("user", "items"))
    if shape == "record":
        return from_records([mapping], source, context)
    if shape == "wrapped":
        return from_records(wrapped_records(mapping, context) or [], source, context)
    if shape == "split":
        records = (dict(zip(mapping["columns"], row, strict=True)) for row in mapping["data"])
        return from_records(records, source, context)
    if shape == "columns":
        return _from_columns(mapping)
    keys = column_of(mapping.keys())
    if shape == "records by key":
        return from_records(mapping.values(), source, context).add_column(0, "", keys)
    if context.kind in _KEYED_COLUMNS:
        return pa.table({key_name: keys, value_name: column_of(mapping.values())})
    return pa.table({key_name: keys, value_name: lists_column(mapping.values(), source, context)})


def _from_columns(columns: Mapping[Any, Any]) -> pa.Table:
    by_row = [cells for cells in columns.values() if isinstance(cells, Mapping)]
    rows = list(dict.fromkeys(chain.from_iterable(by_row)))
    arrays = {}
    for name, cells in columns.items():
        arrays[str(name)] = column_of([cells.get(row) for row in rows] if isinstance(cells, Mapping) else cells)
    return pa.table(arrays)


def from_records(records: Iterable[Any], source: str, context: InputContext) -> pa.Table:
    """A field that can play no role becomes a column of nulls, which costs nothing and keeps its name."""
    columns: dict[str, list[Any]] = {}
    names: dict[str, None] = {}
    count = 0
    most_fields = 0
    has_nested_fields = "list" in context.roles
    for record in records:
        if not isinstance(record, _MAPPINGS):
            raise DataError(f"{source}: record {count + 1:,} is not an object: {quoted(record)}.")
        if has_nested_fields and dict in map(type, record.values()):
            record = _flat(record, context)
        if not record.keys() <= names.keys():
            for name in record:
                if name not in names and _may_be_needed(name, record[name], context):
                    columns[name] = [None] * count
                names[name] = None
            most_fields = most_fields or len(names) + MAX_FIELDS
            if len(names) > most_fields:
                raise DataError(
                    f"{source}: its records differ in over {MAX_FIELDS:,} fields. Give each the same names."
                )
        for name, column in columns.items():
            column.append(record.get(name))
        count += 1
    arrays = [_field(name, columns.get(name), count, source, context) for name in names]
    return pa.table(arrays, list(map(str, names)))


def _flat(record: Mapping[Any, Any], context: InputContext) -> Mapping[Any, Any]:
    """`{"input": {"userId": 1}}` becomes `{"input.userId": 1}`."""
    flat: dict[Any, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict) and plain(str(name)) not in (*context.names("list"), *context.names("score")):
            flat |= {f"{name}.{inner}": cell for inner, cell in value.items()}
        else:
            flat[name] = value
    return flat


def _may_be_needed(name: Any, example: Any, context: InputContext) -> bool:
    if context.kind in ("items", "descriptions") and isinstance(example, str | int) and len(str(example)) <= 40:
        return True  # It may be the column that matches the ratings.
    return context.may_use(str(name))


def _field(name: Any, cells: list[Any] | None, count: int, source: str, context: InputContext) -> pa.Array:
    if cells is None:
        return pa.nulls(count)
    try:
        if dict in set(map(type, cells)):
            return lists_column(cells, source, context)
        return column_of(cells)
    except (pa.ArrowException, ValueError) as error:
        if not context.may_use(str(name)):
            return pa.nulls(count)
        problem = f"{quoted(name)} changes its shape from record to record, or is nested too deep"
        raise DataError(f"{source}: {problem} ({escaped(error)[:100]}).") from None
