"""Reading lists in the shapes that recommender libraries write: long, wide and nested."""

import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from surprise_cli.core.errors import DataError, examples
from surprise_cli.data.ids import Ids
from surprise_cli.data.lists import ListFile, Lists
from surprise_cli.data.ragged import Ragged, run_starts
from surprise_cli.io import values
from surprise_cli.io.columns import Dialect, plain
from surprise_cli.io.tables import Source, Table, read_table

log = logging.getLogger(__name__)
ListSource: TypeAlias = Source | tuple[Any, Any]
MAX_LIST_LENGTH = 10_000
# Rows of one list may be logged a moment apart: so many seconds with ranks to go by, and without.
_SAME_RANKED_LIST, _SAME_LIST = 60, 1
_PLACE = re.compile(r"(?:item|itemid|rec|reco|recommendation|rank|top|pos|movie)?(\d+)")


def read_lists(source: ListSource, dialect: Dialect | None = None, name: str | None = None) -> list[ListFile]:
    """One `ListFile` for each system in the source. A pair is user ids and an array of their items."""
    if isinstance(source, tuple):
        users, items = source
        if not (np.ndim(users) == 1 and len(users) == len(items) and all(np.ndim(row) == 1 for row in items[:1])):
            raise DataError("Lists as a pair need user ids, and a row of item ids for each.")
        source = pd.DataFrame({"user_id": list(users), "items": list(items)})
    table = read_table(source, "lists", dialect or Dialect())
    name = name or ("lists" if isinstance(source, pd.DataFrame) else Path(source).name.split(".")[0] or "lists")
    table, sparse = _long(table if table.headed else _with_usual_names(table))
    rows, origin = _Rows.read(table, sparse), table.source
    del table
    pa.default_memory_pool().release_unused()
    if rows.system is None or len(rows.systems) == 1:
        return [ListFile(name, origin, rows.users, rows.items, rows.grouped(origin, None))]
    return [
        ListFile(system, origin, rows.users, rows.items, rows.grouped(origin, rows.system == n))
        for n, system in enumerate(rows.systems.labels.to_pylist())
    ]


def _with_usual_names(table: Table) -> Table:
    width = len(table.names)
    if width == 6 and pc.all(pc.equal(pc.utf8_upper(table.column(1)), "Q0")).as_py():
        return table.named(["user", "q0", "item", "rank", "score", "system"])
    if any(place.isdecimal() for place in table.dialect.columns.values()) or width <= 2:
        return table.named(["user", "item"])
    if len(pc.unique(table.column(0))) == len(table) and not pc.any(pc.match_substring(table.column(2), ".")).as_py():
        return table.named(["user"])  # One row a user.
    if width == 3:
        third, same_user = table.parsed(2, values.numbers), ~run_starts(table.ids(0)[1])
        if not (same_user.any() and (np.diff(third)[same_user[1:]] == 1).all()):
            return table.named(["user", "item", "score"])
    raise DataError(
        f"{table.source}: has no header, and it is unclear which columns hold ranks or scores. "
        "Add a header, or give positions, as in --column rank=3."
    )


def _long(table: Table) -> tuple[Table, bool]:
    """One row for each listed item, and whether blank items are mere padding."""
    item = table.find("item")
    nested = table.find("list") if item is None else item if _holds_lists(table.pieces(item)) else None
    if nested is not None:
        return _unnested(table, nested), True
    matches = ((_PLACE.fullmatch(plain(name)), n) for n, name in enumerate(table.names))
    places = sorted((int(match[1]), n) for match, n in matches if match)
    if item is not None or not places:
        return table, False
    columns = [table.column(n) for _, n in places]
    if len({column.type for column in columns}) > 1:
        columns = [ids.labels.take(pa.array(at, mask=at < 0)) for ids, at in map(table.encode, columns)]
    rows = np.tile(np.arange(len(table)), len(columns))
    cells = {"item": pa.concat_arrays(columns), "rank": np.repeat(np.arange(len(columns)), len(table))}
    return _repeated(table, rows, cells, [n for _, n in places]), True


def _holds_lists(cells: pa.Array) -> bool:
    if not values.is_text(cells):
        return values.is_list(cells)
    return pc.all(pc.match_substring_regex(cells.slice(0, 100), r"(?s)^\s*\[.*\]\s*$")).as_py()


def _unnested(table: Table, column: int) -> Table:
    nested = table.parsed(column, values.cell_lists)
    rows, entries = pc.list_parent_indices(nested).to_numpy(), nested.flatten()
    cells = {"item": entries}
    if values.is_list(entries):  # Pairs of item and score.
        cells = {"item": pc.list_element(entries, 0)}
    elif pa.types.is_struct(entries.type):
        inner = replace(table, data=pa.Table.from_struct_array(entries))
        table.dialect.meet(inner.names)
        found = {"item": inner.require("item", "id"), "rank": inner.find("rank"), "score": inner.find("score")}
        cells = {role: inner.column(n) for role, n in found.items() if n is not None}
    if len(cells) == 1:
        cells["rank"] = np.arange(len(rows)) - np.searchsorted(rows, rows)
        if (score := table.find("score")) is not None and _holds_lists(table.column(score)):
            scores = table.parsed(score, values.cell_lists).flatten()
            cells |= {"score": scores} if len(scores) == len(rows) else {}
    return _repeated(table, rows, cells, [column, table.find("score")])


def _repeated(table: Table, rows: np.ndarray, cells: dict[str, pa.Array], used: list[int | None]) -> Table:
    """New columns beside the user, time and system of the rows that they came from."""
    if not len(rows):
        raise DataError(f"{table.source}: every list is empty.")
    shared = {role: n for role in ("time", "system") if (n := table.find(role)) is not None}
    shared["user"] = table.key("user", *used, *shared.values())
    data = pa.table({role: table.column(n).take(rows) for role, n in shared.items()} | cells)
    return replace(table, data=data, dialect=Dialect(), lines=None if table.lines is None else table.lines[rows])


@dataclass(frozen=True)
class _Rows:
    users: Ids
    items: Ids
    systems: Ids
    user: np.ndarray
    item: np.ndarray
    system: np.ndarray | None
    rank: np.ndarray | None
    score: np.ndarray | None
    time: np.ndarray | None

    @classmethod
    def read(cls, table: Table, sparse: bool) -> "_Rows":
        user, item = table.require("user"), table.require("item")
        rank, score, time, system = (table.find(role) for role in ("rank", "score", "time", "system"))
        if rank is None:
            table.mention_unused(user, item, score, time, system)
        users, user_rows = table.ids(user)
        items, item_rows = table.encode(table.column(item)) if sparse else table.ids(item)
        systems, system_rows = (Ids.of([""]), None) if system is None else table.ids(system)
        ranks = table.complete(rank, values.numbers)
        # With ranks to decide the order, a score may be missing or infinite.
        ordered = ranks is not None or table.complete(score, _orderable) is not None
        scores = table.parsed(score, values.numbers) if score is not None and ordered else None
        times = table.complete(time, values.times)
        return cls(users, items, systems, user_rows, item_rows, system_rows, ranks, scores, times)

    def grouped(self, source: str, mask: np.ndarray | None) -> Lists:
        """Rank decides the order, else score, else the file."""
        kept = self.item >= 0 if mask is None else mask & (self.item >= 0)
        moments = self.time if self.time is None or self.rank is not None else _moments(self.user, self.time)
        keys = {"user": self.user, "time": moments, "rank": self.rank}
        if self.rank is None and self.score is not None:
            keys |= {"score": -self.score, "item": self.item}  # Equal scores go to the lower id.
        order = _sorted({name: key for name, key in keys.items() if key is not None}, kept)
        user, item = self.user[order], self.item[order]
        time = None if moments is None else moments[order]
        first = run_starts(user) if time is None else run_starts(user, time)
        if self.rank is not None:
            rank = self.rank[order]
            if (twice := ~first & ~run_starts(rank)).any():
                raise DataError(
                    f"{source}: user {examples(self.users.names(user[twice][:1]))} has two items at the same "
                    "rank. If these are different lists, tell them apart with a timestamp or system column."
                )
            # A list goes on while the rank rises.
            first[1:] &= (
                (user[1:] != user[:-1]) | (rank[1:] <= rank[:-1]) | (time is None or np.diff(time) > _SAME_RANKED_LIST)
            )
        listed = Ragged(np.append(np.flatnonzero(first), len(item)), item)
        if listed.lengths.max(initial=0) > MAX_LIST_LENGTH:
            raise DataError(f"{source}: a list has {listed.lengths.max():,} items; the limit is {MAX_LIST_LENGTH:,}.")
        if self.rank is None and listed.lengths.max(initial=0) == 1 and not run_starts(user).all():
            log.warning("%s: every row has its own time and no rank, so each is a list of one item", source)
        scores = None if self.score is None else self.score[order]
        return Lists(user[first], listed, scores, None if time is None else time[first])


def _moments(user: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Each row's time, moved back to the start of its burst. Times before 1973 count rounds, not seconds."""
    order, moments = np.lexsort((time, user)), np.empty(len(time))
    first = run_starts(user[order]) | (np.diff(time[order], prepend=0) > _SAME_LIST * (time[order] > 1e8))
    moments[order] = time[order][first][np.cumsum(first) - 1]
    return moments


def _orderable(cells: pa.Array) -> np.ndarray:
    return np.clip(values.numbers(cells), -1e308, 1e308)


def _sorted(keys: dict[str, np.ndarray], kept: np.ndarray) -> np.ndarray:
    order = pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys]).to_numpy().view(np.int64)
    return order if kept.all() else order[kept[order]]
