"""Who knows which items."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from surprise_cli.core.errors import DataError
from surprise_cli.core.hashing import digest
from surprise_cli.core.memo import Lazy
from surprise_cli.core.seeds import scramble
from surprise_cli.data.ids import Ids
from surprise_cli.data.ragged import Ragged, run_starts, stable_order

# A value for each row of a log; or none, if the log has no such column.
type Column = np.ndarray | Lazy[np.ndarray | None] | None
type _Merged = Lazy[FirstAndLast | None]


@dataclass(frozen=True)
class FirstAndLast:
    """A column at each user's first rating of an item, and at their last. One array, unless items were rated again."""

    first: np.ndarray
    last: np.ndarray

    def __getitem__(self, entries: np.ndarray) -> FirstAndLast:
        first = self.first[entries]
        return FirstAndLast(first, first if self.last is self.first else self.last[entries])


@dataclass(frozen=True)
class Ratings:
    """One rating for each user and item: row u of `known` holds user u's items, in rising order.

    Values and times are parsed on first use, so a job that needs neither is not slowed or stopped by them.
    """

    users: Ids
    items: Ids
    known: Ragged
    _values: _Merged
    _times: _Merged
    repeats: int = 0  # Rows of the log that rated an item again.

    @classmethod
    def of(
        cls, users: Ids, items: Ids, user: np.ndarray, item: np.ndarray, value: Column = None, time: Column = None
    ) -> Ratings:
        """From the rows of a log, in any order. `user` and `item` are positions in `users` and `items`."""
        known = Ragged.of_distinct(user, item, len(users), len(items))
        repeats = len(user) - len(known.values)
        values = value if isinstance(value, Lazy) else Lazy.of(value)
        times = time if isinstance(time, Lazy) else Lazy.of(time)

        def merged(column: np.ndarray | None, by_time: np.ndarray | None) -> FirstAndLast | None:
            if column is None:
                return None
            pair = user.astype(np.int64) * len(items) + item
            # The column itself settles equal times, so that the order of the rows never does.
            order = stable_order(pair) if by_time is None else np.lexsort((column, by_time, pair))
            ordered = column[order].astype(float, copy=False)
            if not repeats:
                return FirstAndLast(ordered, ordered)
            is_first = run_starts(pair[order])
            return FirstAndLast(ordered[is_first], ordered[np.roll(is_first, -1)])

        def merged_values() -> FirstAndLast | None:
            column = values.get()
            return merged(column, times.get() if repeats and column is not None else None)

        def merged_times() -> FirstAndLast | None:
            return merged(times.get(), times.get() if repeats else None)

        return cls(users, items, known, Lazy(merged_values), Lazy(merged_times), repeats)

    def __len__(self) -> int:
        return len(self.known.values)

    @cached_property
    def values(self) -> np.ndarray:
        """Each rating, the latest where there were several; 1 for implicit feedback."""
        column = self._values.get()
        return np.ones(len(self)) if column is None else column.last

    @property
    def times(self) -> np.ndarray | None:
        """When each item was last rated, in seconds since 1970."""
        column = self._times.get()
        return None if column is None else column.last

    @property
    def first_times(self) -> np.ndarray | None:
        """When each item became known to its user."""
        column = self._times.get()
        return None if column is None else column.first

    @property
    def timed(self) -> bool:
        """Whether there are times, and they differ."""
        return self.first_times is not None and len(self) > 0 and np.ptp(self.first_times) > 0

    def require_times(self, purpose: str, remedy: str = "") -> np.ndarray:
        """`first_times`, or an error that says what needs them."""
        if self.first_times is not None and self.timed:
            return self.first_times
        fault = "have no timestamps" if self.first_times is None else "all have the same timestamp"
        raise DataError(
            f"The ratings {fault}, and {purpose} needs real times. "
            f"Add a timestamp column, or name it with --column time=NAME.{remedy}"
        )

    @cached_property
    def known_key(self) -> str:
        """Covers who knows what, and nothing else."""
        return digest(self.users.key, self.items.key, self.known.starts, self.known.values)

    @cached_property
    def key(self) -> str:
        """Covers the values too."""
        return digest(self.known_key, self.values)

    @cached_property
    def full_key(self) -> str:
        """Covers all that there is to read. A column that cannot be parsed is no obstacle."""
        outcomes = [self._values.outcome(), self._times.outcome()]
        parsed = [each for each in outcomes if isinstance(each, FirstAndLast)]
        arrays = [array for column in parsed for array in (column.first, column.last)]
        return digest(self.known_key, [type(each).__name__ for each in outcomes], *arrays)

    @cached_property
    def popularity(self) -> np.ndarray:
        """How many users know each item."""
        return np.bincount(self.known.values, minlength=len(self.items))

    @property
    def hashes(self) -> np.ndarray:
        """For each rating, bits that depend only on the ids of its user and its item."""
        return scramble(self.users.hashes)[self.known.owners] ^ self.items.hashes[self.known.values]

    @property
    def with_history(self) -> np.ndarray:
        """The users who know any item."""
        return np.flatnonzero(self.known.lengths)

    def have_history(self, users: np.ndarray) -> np.ndarray:
        """For each of these users, of whom any may be -1."""
        return np.append(self.known.lengths > 0, False)[users]

    def matrix(self, binary: bool = False) -> sp.csr_array:
        """Users by items, holding the ratings; or with `binary`, a 1 for each."""
        return self.known.matrix(len(self.items), None if binary else self.values)

    def frame(self) -> pd.DataFrame:
        """A row for each user and item, with the latest rating and the first time, where there are such."""
        columns = {"user_id": self.users.column(self.known.owners), "item_id": self.items.column(self.known.values)}
        if self._values.get() is not None:
            columns["rating"] = self.values
        if self.first_times is not None:
            columns["timestamp"] = self.first_times
        return pd.DataFrame(columns)

    def keep(self, mask: np.ndarray) -> Ratings:
        """Some of the ratings, with users and items where they were."""
        if mask.all():
            return self
        values = _changed(self._values, lambda column: column[mask])
        times = _changed(self._times, lambda column: column[mask])
        return replace(self, known=self.known.keep(mask), _values=values, _times=times)

    def before(self, cut: float | np.ndarray) -> Ratings:
        """The ratings as they stood before a time, or a time for each. One that changed later is as first given."""
        times = self._times.get()
        assert times is not None, "the caller has required times"
        settled = times.last < cut

        def rewound(column: FirstAndLast) -> FirstAndLast:
            return FirstAndLast(column.first, np.where(settled, column.last, column.first))

        past = replace(self, _values=_changed(self._values, rewound), _times=Lazy.of(rewound(times)))
        return past.keep(times.first < cut)

    def over(self, catalogue: Ids) -> Ratings:
        """The ratings of these items, by their positions there."""
        if catalogue.labels == self.items.labels:
            return self
        moved = catalogue.find(self.items)
        kept = self.keep(moved[self.known.values] >= 0)
        return replace(kept, items=catalogue, known=Ragged(kept.known.starts, moved[kept.known.values]))

    def among(self, users: Ids) -> Ratings:
        """The ratings of these users, by their positions there. Any that are new have none."""
        if users.labels == self.users.labels:
            return self
        moved = users.find(self.users)[self.known.owners]
        kept = self.keep(moved >= 0)
        return replace(kept, users=users, known=Ragged.from_owners(moved[moved >= 0], kept.known.values, len(users)))

    def joined(self, more: Ratings) -> Ratings:
        """These and more, over the same users and items."""
        user = np.append(self.known.owners, more.known.owners)
        item = np.append(self.known.values, more.known.values)

        def times() -> np.ndarray | None:
            if self.times is None or more.times is None:
                return None
            return np.append(self.times, more.times)

        values = np.append(self.values, more.values)
        return Ratings.of(self.users, self.items, user, item, values, Lazy(times))


def _changed(column: _Merged, change: Callable[[FirstAndLast], FirstAndLast]) -> _Merged:
    def build() -> FirstAndLast | None:
        whole = column.get()
        return None if whole is None else change(whole)

    return Lazy(build)
