"""Reading who knows which items."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from surprise_cli.core.errors import DataError
from surprise_cli.data.ids import Ids
from surprise_cli.data.ratings import Ratings
from surprise_cli.io.cells import times, values
from surprise_cli.io.context import InputContext
from surprise_cli.io.excerpts import counted, quoted
from surprise_cli.io.formats.loading import read_table
from surprise_cli.io.inference.layout import Layout, infer_layout
from surprise_cli.io.inputs.nested import PADDING, entries_of
from surprise_cli.io.tables import Source


def read_ratings(source: Source, context: InputContext | None = None) -> Ratings:
    context = context or InputContext("ratings")
    layout = infer_layout(read_table(source, context), context)
    rows = _unnested(layout, context) if layout.is_nested else layout
    if "relevant" in rows.roles:
        rows = _relevant_only(rows, context, layout.notes)
    users, user = rows.table.ids(rows.roles["user"])
    items, item = rows.table.ids(rows.roles["item"])
    context.record(layout.reading(context.kind, len(users), len(items)))

    def subject(row: int) -> str:
        return f" for item {quoted(items.names(item[[row]])[0])}"

    value = rows.parsed_later("rating", lambda table: table.complete(0, values.numbers, subject), context)
    time = rows.parsed_later("time", lambda table: table.complete(0, times.seconds, subject), context)
    return Ratings.of(users, items, user, item, value, time)


def _unnested(layout: Layout, context: InputContext) -> Layout:
    """A row for each user and item."""
    entries = entries_of(layout, context)
    inner = entries.layout
    cells = {
        role: layout.table.cells(column).take(entries.rows) for role, column in layout.roles.items() if role != "list"
    }
    cells |= {role: inner.table.cells(column) for role, column in inner.roles.items()}
    table = replace(inner.table, data=pa.table(cells))
    roles = {role: column for column, role in enumerate(cells)}
    items, item = table.encode(roles["item"])
    is_item = (item >= 0) & (item != items.find(Ids.of([PADDING]))[0])
    if not is_item.any():
        raise DataError(f"{table.source}: no user has any item.")
    return Layout(table.take(np.flatnonzero(is_item)), roles)


def _relevant_only(layout: Layout, context: InputContext, notes: list[str]) -> Layout:
    table = layout.table
    column = layout.roles["relevant"]
    try:
        grades = table.complete(column, values.judgements)
    except DataError as error:
        raise DataError(f"{error} If it holds no judgements, pass {context.option('relevant', 'none')}.") from None
    if grades is None or (grades > 0).all():
        return layout
    if not (grades > 0).any():
        raise DataError(f"{table.source}: {quoted(table.names[column])} judges every row not relevant.")
    notes.append(f"left out {counted(int((grades <= 0).sum()), 'row')} judged not relevant")
    return Layout(table.take(np.flatnonzero(grades > 0)), layout.roles)
