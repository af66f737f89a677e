"""Which column holds the users or the items: the one that matches the ratings."""

from collections.abc import Collection

import numpy as np

from surprise_cli.core.errors import DataError
from surprise_cli.data.ids import Ids
from surprise_cli.io.cells import values
from surprise_cli.io.columns import is_index
from surprise_cli.io.context import InputContext
from surprise_cli.io.excerpts import quoted, some_ids
from surprise_cli.io.inference import contents
from surprise_cli.io.inference.names import columns_called, first_of, missing_column
from surprise_cli.io.tables import Table

# Shares of the ids on the smaller side that the other side has too.
_SURE = 0.9
_PLAUSIBLE = 0.5


def key_column(table: Table, role: str, context: InputContext, taken: Collection[int], is_own_row: bool) -> int:
    """If each user or item has its own row, the column may also be `id`, pandas' index, or have any name."""
    named = columns_called(table, context.names(role) + (["id"] if is_own_row else []), taken)
    first = first_of(table, named, role)
    known = context.known.get(role)
    if first is not None and (known is None or (len(named) == 1 and not is_own_row)):
        return first
    if not is_own_row and first is None:
        raise missing_column(table, role)
    free = [column for column in range(len(table.names)) if column not in taken and column not in named]
    indexes = [column for column in free if is_index(table.names[column])]
    others = [column for column in free if column not in indexes] if is_own_row else []
    matching = None if known is None else _matching(table, role, context, known, named, others)
    if matching is not None:
        return matching
    if first is not None:
        return first
    # An index may be mere row numbers, so it serves only if nothing else could be the ids.
    if indexes and known is not None and _share(table, indexes[-1], known) >= _SURE:
        others = [column for column in others if values.any_match(contents.sample(table, column), r"\d")]
    if indexes and not any(_could_be_ids(table, column) for column in others):
        return indexes[-1]
    raise missing_column(table, role)


def _matching(
    table: Table, role: str, context: InputContext, known: Ids, named: list[int], others: list[int]
) -> int | None:
    shares: dict[int, float] = {}
    for column in named:
        shares[column] = _share(table, column, known)
        if shares[column] >= _SURE:
            rivals = [earlier for earlier, share in shares.items() if _PLAUSIBLE <= share < _SURE]
            if rivals:
                raise _two_keys(table, role, context, rivals[0], column)
            return column
    best = max(shares, key=lambda column: shares[column], default=None)
    if best is not None and shares[best] >= _PLAUSIBLE:
        return best
    sure = [column for column in others if _could_be_ids(table, column) and _share(table, column, known) >= _SURE]
    candidates = sure if best is None or not shares[best] else [best, *sure]
    if len(candidates) > 1:
        raise _two_keys(table, role, context, *candidates[:2])
    return candidates[0] if candidates else None


def _could_be_ids(table: Table, column: int) -> bool:
    is_numbered = table.names[column].isdecimal()  # A place in a list, or a dimension.
    return not is_numbered and not contents.has_fractions(table, column) and contents.is_distinct(table, column)


def _share(table: Table, column: int, known: Ids) -> float:
    try:
        ids, _ = table.encode(column)
    except DataError:
        return 0.0
    return np.count_nonzero(known.find(ids) >= 0) / max(min(len(ids), len(known)), 1)


def _two_keys(table: Table, role: str, context: InputContext, *columns: int) -> DataError:
    first, second = (table.names[column] for column in columns)
    return DataError(
        f"{table.source}: both {quoted(first)} and {quoted(second)} hold some of the ratings' {role} ids. "
        f"Choose with {context.option(role, first)} or {context.option(role, second)}."
    )


def require_match(source: str, role: str, ids: Ids, context: InputContext) -> None:
    known = context.known.get(role)
    if known is not None and not (known.find(ids) >= 0).any():
        raise DataError(
            f"{source}: none of its {role}s is in the ratings. It has ids such as {some_ids(ids)}, and the ratings "
            f"such as {some_ids(known)}. Do the files use the same {role} ids? If another column holds them, pass "
            f"{context.option(role, 'NAME')}."
        )
