"""From a row for each list to a row for each of its entries."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from surprise_cli.io.cells import values
from surprise_cli.io.cells.literals import cell_lists
from surprise_cli.io.context import InputContext
from surprise_cli.io.excerpts import quoted
from surprise_cli.io.inference import contents
from surprise_cli.io.inference.layout import Layout, entry_layout
from surprise_cli.io.tables import Table

PADDING = "-1"


@dataclass(frozen=True)
class Entries:
    rows: np.ndarray  # The row that each came from, in rising order.
    layout: Layout  # Of a table with a row for each entry.
    in_order: bool  # Whether their order is a ranking. That of records with scores need not be.


def entries_of(layout: Layout, context: InputContext) -> Entries:
    if "list" in layout.spans:
        return _from_columns(layout.table, layout.spans["list"])
    table = layout.table
    name = table.names[layout.roles["list"]]
    lists = table.parsed(layout.roles["list"], cell_lists)
    rows, flat = flattened(lists)
    if pa.types.is_struct(flat.type):
        inner = entry_layout(_entry_table(table, rows, pa.Table.from_struct_array(flat)), context)
        context.met.update(inner.table.names)
        fields = [f"{role}={inner.table.names[column]}" for role, column in inner.roles.items()]
        layout.notes.append(f"in each list, {', '.join(fields)}")
        return Entries(rows, inner, in_order=False)
    columns = _from_tuples(flat, table, rows, context) if values.is_list(flat) else {"item": flat}
    columns |= _parallel_lists(layout, rows)
    names = [name if role == "item" else role for role in columns]
    inner_table = _entry_table(table, rows, pa.table(list(columns.values()), names))
    return Entries(rows, Layout(inner_table, {role: column for column, role in enumerate(columns)}), in_order=True)


def flattened(lists: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """The row of each entry, and the entries."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return np.repeat(np.arange(len(lists)), lengths), lists.flatten()


def _entry_table(table: Table, rows: np.ndarray, data: pa.Table) -> Table:
    return replace(table.take(rows, data), headed=True, partition_keys=())


def _from_columns(table: Table, columns: list[int]) -> Entries:
    places = [table.cells(column) for column in columns]
    if len({cells.type for cells in places}) > 1:  # Blanks turn a column of whole numbers into floats.
        encoded = map(table.encode, columns)
        places = [ids.labels.take(pa.array(positions, mask=positions < 0)) for ids, positions in encoded]
        table = replace(table, typed=False)
    by_place = pa.concat_arrays(map(values.joined, places))
    by_row = np.arange(len(by_place)).reshape(len(columns), len(table)).T.ravel()
    rows = np.repeat(np.arange(len(table)), len(columns))
    inner_table = _entry_table(table, rows, pa.table({"item": by_place.take(by_row)}))
    return Entries(rows, Layout(inner_table, {"item": 0}), in_order=True)


def _from_tuples(tuples: pa.Array, table: Table, rows: np.ndarray, context: InputContext) -> dict[str, pa.Array]:
    """Pairs of an item and its score or rating."""
    lengths = pc.list_value_length(tuples).fill_null(0).to_numpy()
    if (lengths != 2).any():
        raise table.error(rows[(lengths != 2).argmax()], "a list within a list must be a pair of an item and a number")
    number = "score" if context.kind == "lists" else "rating"
    return {"item": pc.list_element(tuples, 0), number: pc.list_element(tuples, 1)}


def _parallel_lists(layout: Layout, rows: np.ndarray) -> dict[str, pa.Array]:
    """Columns that hold a list beside each list of items, such as their scores."""
    table = layout.table
    found = {}
    for role, column in layout.roles.items():
        if role in ("user", "list", "system"):
            continue
        if contents.holds_lists(table, column) or (role != "time" and contents.holds_bare_lists(table, column, None)):
            own_rows, found[role] = flattened(table.parsed(column, cell_lists))
            differs = np.bincount(own_rows, minlength=len(table)) != np.bincount(rows, minlength=len(table))
            if differs.any():
                raise table.error(differs.argmax(), f"{quoted(table.names[column])} is not as long as the list")
    return found
