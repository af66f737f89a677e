"""Reading users' attributes, such as their country or plan."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from surprise_cli.core.errors import DataError
from surprise_cli.io.cells import values
from surprise_cli.io.context import InputContext
from surprise_cli.io.excerpts import quoted
from surprise_cli.io.formats.loading import read_table
from surprise_cli.io.inference.id_columns import require_match
from surprise_cli.io.inference.layout import Layout, infer_layout
from surprise_cli.io.tables import Source


def read_user_attributes(source: Source, context: InputContext) -> pd.DataFrame:
    """A row for each user of the ratings, in their order, and a column of text for each attribute."""
    layout = infer_layout(read_table(source, context), context)
    table = layout.table
    users, user = table.ids(layout.roles["user"])
    require_match(table.source, "user", users, context)
    columns = _attribute_columns(layout)
    if not columns:
        raise DataError(f"{table.source}: has no attributes beside its users. Add a column, such as their country.")
    attributes = pd.DataFrame({name: _text(table.cells(column)) for name, column in columns.items()})

    is_new = ~attributes.set_axis(range(len(columns)), axis=1).assign(user=user).duplicated().to_numpy()
    is_second = is_new & pd.Series(user).duplicated().to_numpy()
    if is_second.any():
        row = int(is_second.argmax())
        name = quoted(users.names(user[[row]])[0])
        raise table.error(row, f"user {name} has an earlier row that differs. Keep one row for each user")
    if layout.unused:
        layout.spans["attributes"] = [column for column in layout.unused if column in columns.values()]
    context.record(layout.reading(context.kind, len(users), None))
    by_user = attributes[is_new].set_axis(user[is_new])
    return by_user.reindex(users.find(context.known["user"])).reset_index(drop=True)


def _attribute_columns(layout: Layout) -> dict[str, int]:
    """By name. With no header, the layout has named them."""
    table = layout.table
    columns = {role: column for role, column in layout.roles.items() if role != "user"}
    for column in layout.unused:
        name = table.names[column] if table.headed else f"column {table.names[column]}"
        if name in columns:
            raise DataError(f"{table.source}: has two columns called {quoted(name)}. Remove one.")
        if not pa.types.is_nested(table.cells(column).type):
            columns[name] = column
    return columns


def _text(cells: values.Cells) -> pd.Series:
    """Only a blank is missing: `NA` may be Namibia, or North America."""
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return pd.Series(np.asarray(pc.if_else(pc.equal(text, ""), None, text)), dtype="string")
