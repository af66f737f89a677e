"""Which rows make one list, and the checks that no list was split or merged by mistake."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from surprise_cli.core.errors import DataError
from surprise_cli.data.ragged import run_starts
from surprise_cli.io.context import InputContext
from surprise_cli.io.excerpts import quoted
from surprise_cli.io.inference import contents
from surprise_cli.io.inference.layout import Layout

# How long after the last a row of the same list may be logged, in seconds. Ranks show where a list ends, so allow more.
_PAUSE = 1
_RANKED_PAUSE = 60


def list_starts(owner: np.ndarray, time: np.ndarray | None, rank: np.ndarray | None) -> np.ndarray:
    """True at the first row of each list, for rows in order of owner (a system's user), time and rank.

    A list goes on until there is a pause, or a rank comes again.
    """
    starts = run_starts(owner)
    if time is None:
        return starts
    gaps = np.diff(time, prepend=time[:1])
    if rank is None:
        counts_rounds = time < contents.EARLIEST_REAL_TIME
        return starts | (gaps > np.where(counts_rounds, 0, _PAUSE))
    starts |= gaps > _RANKED_PAUSE
    falls = ~starts & (gaps > 0) & (np.diff(rank, prepend=rank[:1]) <= 0)
    if falls.any():  # A fall alone ends no list, since its rows may be logged in any order.
        burst = np.cumsum(starts)
        starts |= falls & np.isin(burst, burst[repeated(burst, rank)])
    return starts


def repeated(*keys: np.ndarray) -> np.ndarray:
    """True for each row whose keys have come before."""
    return pd.DataFrame(dict(enumerate(keys)), copy=False).duplicated().to_numpy()


@dataclass(frozen=True)
class Grouping:
    """The rows of a long table, list after list."""

    layout: Layout
    rows: np.ndarray  # Where each is in the table.
    starts: np.ndarray
    item: np.ndarray
    rank: np.ndarray | None

    def refuse_false_split(self, role: str, owner: np.ndarray, value: np.ndarray, context: InputContext) -> None:
        """A date or a model may belong to the item, not to the list. It would then cut each list in pieces."""
        if role in context.given:
            return
        is_split = repeated(owner[self.starts]) & ~repeated(owner[self.starts], value[self.starts])
        if not is_split.any():
            return
        if self.rank is None:
            lengths = np.diff(np.flatnonzero(self.starts), append=len(self.starts))
            is_false = lengths.max() == 1 or (np.ptp(lengths) > 0 and self._belongs_to_items(value))
        else:
            begins_late = self.rank[self.starts].max() > self.rank.min()
            is_false = begins_late and (self._belongs_to_items(value) or not repeated(owner, self.rank).any())
        if is_false:
            name = self.layout.table.names[self.layout.roles[role]]
            raise DataError(
                f"{self.layout.table.source}: the {role} column {quoted(name)} cuts the lists in pieces, as if it "
                f"described the items. If so, pass {context.option(role, 'none')}; if it does tell a user's lists "
                f"apart, pass {context.option(role, name)}."
            )

    def _belongs_to_items(self, value: np.ndarray) -> bool:
        again = repeated(self.item)
        return bool(again[self.item >= 0].any()) and np.array_equal(again, repeated(self.item, value))

    def refuse_false_merge(self, context: InputContext) -> None:
        """With no ranks to collide, two lists could pass for one: an unused column shows it."""
        table = self.layout.table
        if self.rank is not None or context.declines("system") or not self.layout.unused:
            return
        lists = np.cumsum(self.starts)
        keys = [column for column in self.layout.unused if table.names[column] in table.partition_keys]
        varying = [column for column in keys if (run_starts(table.encode(column)[1][self.rows]) & ~self.starts).any()]
        column = varying[0] if varying else None
        if column is None and repeated(lists, self.item).any():
            column = telling_column(self.layout, self.rows, lists, self.item)
        if column is not None:
            raise DataError(
                f"{table.source}: a user's rows differ in {quoted(table.names[column])}, so they may be several "
                f"lists. If so, pass {_option_for(self.layout, column, context)}; if they are one, pass "
                f"{context.option('system', 'none')}."
            )


def telling_column(layout: Layout, rows: np.ndarray, *keys: np.ndarray) -> int | None:
    """The unused column with the fewest values that tells apart all the rows that share these keys."""
    table = layout.table
    found = []
    for column in layout.unused:
        if not pa.types.is_nested(table.cells(column).type) and not contents.has_fractions(table, column):
            values, codes = table.encode(column)
            if codes.min() >= 0 and not repeated(*keys, codes[rows]).any():
                found.append((len(values), column))
    return min(found)[1] if found else None


def how_to_tell_apart(layout: Layout, context: InputContext, rows: np.ndarray, *keys: np.ndarray) -> str:
    """Advice for rows that share these keys, and must not."""
    column = telling_column(layout, rows, *keys)
    if column is None:
        return "If these are different lists, tell them apart with a timestamp or system column."
    name = quoted(layout.table.names[column])
    return f"If {name} tells different lists apart, pass {_option_for(layout, column, context)}."


def _option_for(layout: Layout, column: int, context: InputContext) -> str:
    counts_rounds = "system" in layout.roles and contents.numbers(layout.table, column) is not None
    role = "time" if counts_rounds or contents.is_time(layout.table, column) else "system"
    return context.option(role, layout.table.names[column])
