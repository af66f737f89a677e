"""Who knows which items."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

from surprise_cli.core.errors import DataError
from surprise_cli.core.seeds import scramble
from surprise_cli.core.store import digest
from surprise_cli.data import values
from surprise_cli.data.columns import Dialect
from surprise_cli.data.ids import Ids
from surprise_cli.data.ragged import Ragged, run_starts, stable_order
from surprise_cli.data.tables import Source, Table, read_table


@dataclass(frozen=True)
class Ratings:
    """One rating for each user and item, in that order. Implicit feedback has the value 1.

    Where an item was rated again, `times` holds the latest time and `first_times` the earliest.
    """

    users: Ids
    items: Ids
    known: Ragged
    values: np.ndarray
    times: np.ndarray | None = None
    first_times: np.ndarray | None = None
    repeats: int = 0

    @classmethod
    def of(
        cls,
        users: Ids,
        items: Ids,
        user: np.ndarray,
        item: np.ndarray,
        value: np.ndarray | None = None,
        time: np.ndarray | None = None,
    ) -> "Ratings":
        """From rows of positions in any order. Of repeated ratings the latest stands."""
        pair = user.astype(np.int64) * len(items) + item
        order = stable_order(pair)
        first = run_starts(pair[order])
        earliest = latest = order
        if not first.all():
            if time is not None:  # The value settles equal times, so that row order never does.
                order = np.lexsort((time, pair) if value is None else (value, time, pair))
            earliest, latest = order[first], order[np.roll(first, -1)]
        times = None if time is None else time[latest]
        return cls(
            users,
            items,
            Ragged.from_owners(user[latest], item[latest], len(users)),
            np.ones(len(latest)) if value is None else value[latest].astype(float, copy=False),
            times,
            times if time is None or earliest is latest else time[earliest],
            len(pair) - len(latest),
        )

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def key(self) -> str:
        return digest(self.users.key, self.items.key, self.known.starts, self.known.values, self.values)

    @cached_property
    def popularity(self) -> np.ndarray:
        return np.bincount(self.known.values, minlength=len(self.items))

    @property
    def hashes(self) -> np.ndarray:
        """For each rating, bits that depend only on the ids of its user and its item."""
        return scramble(self.users.hashes)[self.known.owners] ^ self.items.hashes[self.known.values]

    def matrix(self, binary: bool = False) -> sp.csr_array:
        """Users by items."""
        return self.known.matrix(len(self.items), None if binary else self.values)

    def keep(self, mask: np.ndarray) -> "Ratings":
        """Some of the ratings, with users and items where they were."""
        times, first_times = (None if t is None else t[mask] for t in (self.times, self.first_times))
        known, kept = self.known.keep(mask), self.values[mask]
        return replace(self, known=known, values=kept, times=times, first_times=first_times)

    def over(self, catalogue: Ids) -> "Ratings":
        """The ratings of these items, by their positions there."""
        if catalogue.labels == self.items.labels:
            return self
        moved = catalogue.find(self.items)
        kept = self.keep(moved[self.known.values] >= 0)
        return replace(kept, items=catalogue, known=Ragged(kept.known.starts, moved[kept.known.values]))

    def among(self, users: Ids) -> "Ratings":
        """The ratings of these users, by their positions there. Any that are new have none."""
        if users.labels == self.users.labels:
            return self
        moved = users.find(self.users)[self.known.owners]
        kept = self.keep(moved >= 0)
        return replace(kept, users=users, known=Ragged.from_owners(moved[moved >= 0], kept.known.values, len(users)))

    def joined(self, more: "Ratings") -> "Ratings":
        """These and more, over the same users and items."""
        user, item = (np.append(self.known.owners, more.known.owners), np.append(self.known.values, more.known.values))
        times = None if self.times is None or more.times is None else np.append(self.times, more.times)
        return Ratings.of(self.users, self.items, user, item, np.append(self.values, more.values), times)

    def require_times(self, purpose: str, remedy: str = "") -> np.ndarray:
        """When each item became known to its user."""
        if self.first_times is None or np.ptp(self.first_times) == 0:
            fault = "have no timestamps" if self.first_times is None else "all have the same timestamp"
            raise DataError(
                f"The ratings {fault}, and {purpose} needs real times. "
                f"Add a timestamp column, or name it with --column time=NAME.{remedy}"
            )
        return self.first_times


def read_ratings(source: Source, dialect: Dialect | None = None) -> Ratings:
    table = read_table(source, "ratings", dialect or Dialect(), ("user", "item", "rating", "time"))
    if not table.headed:
        table = table.named(_usual_order(table))
    user, item = table.require("user"), table.require("item")
    rating, time = table.find("rating"), table.find("time")
    if rating is None or time is None:
        table.mention_unused(user, item, rating, time)
    (users, user_rows), (items, item_rows) = table.ids(user), table.ids(item)
    value, when = table.complete(rating, values.numbers), table.complete(time, values.times)
    del table
    return Ratings.of(users, items, user_rows, item_rows, value, when)


def _usual_order(table: Table) -> list[str]:
    """User, item, rating, time; but Amazon's 2018 files put the item first, and a rating is optional."""
    head = table.data.slice(0, 1000)

    def looks_like(column: int, pattern: str) -> bool:
        return column < head.num_columns and pc.all(pc.match_substring_regex(head[column], pattern)).as_py()

    amazon_2018 = looks_like(0, r"^(\d{9}[\dX]|B[0-9A-Z]{9})$") and looks_like(1, r"^A[0-9A-Z]{8,}$")
    unrated = head.num_columns == 3 and looks_like(2, r"^\s*(\d{9,}|\d{4}-\d\d-)")
    return (["item", "user"] if amazon_2018 else ["user", "item"]) + ["rating", "time"][unrated:]
