"""Ranked recommendation lists."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from surprise_cli.core.errors import DataError, examples
from surprise_cli.data.ids import Ids
from surprise_cli.data.ragged import Ragged, run_starts
from surprise_cli.data.ratings import Ratings

PADDING = Ids.of(["-1"])


def _picked(array: np.ndarray | None, where: np.ndarray) -> np.ndarray | None:
    return None if array is None else array[where]


def _joined(arrays: list[np.ndarray | None]) -> np.ndarray | None:
    present = [array for array in arrays if array is not None]
    return np.concatenate(present) if len(present) == len(arrays) else None


@dataclass(frozen=True)
class Lists:
    """List n holds `items[n]`, best first, and was made for `users[n]` at `times[n]`."""

    users: np.ndarray
    items: Ragged
    scores: np.ndarray | None = None
    times: np.ndarray | None = None
    served_places: np.ndarray | None = None  # Where each item stood, if others have been dropped.

    @classmethod
    def joined(cls, parts: Sequence[Lists]) -> Lists:
        lengths = np.concatenate([part.items.lengths for part in parts])
        items = Ragged.of(lengths, np.concatenate([part.items.values for part in parts]))
        users = np.concatenate([part.users for part in parts])
        scores = _joined([part.scores for part in parts])
        times = _joined([part.times for part in parts])
        if all(part.served_places is None for part in parts):
            return cls(users, items, scores, times)
        return cls(users, items, scores, times, np.concatenate([part.places for part in parts]))

    def __len__(self) -> int:
        return len(self.users)

    @property
    def places(self) -> np.ndarray:
        """Where each item was served, from 0."""
        return self.items.places if self.served_places is None else self.served_places

    @property
    def distinct_users(self) -> np.ndarray:
        """Of lists that are in the order of their users."""
        return self.users[run_starts(self.users)]

    @property
    def reach(self) -> np.ndarray:
        """For each item, up to the last that is listed: how many lists hold it."""
        return np.bincount(self.items.values[self.items.firsts()])

    def reordered(self, entries: np.ndarray, scores: np.ndarray | None = None) -> Lists:
        """The same lists with their items moved; `entries` says where each comes from."""
        items = Ragged(self.items.starts, self.items.values[entries])
        return replace(self, items=items, scores=scores, served_places=None)

    def take(self, rows: np.ndarray) -> Lists:
        entries = self.items.entries(rows)
        scores = _picked(self.scores, entries)
        places = _picked(self.served_places, entries)
        return Lists(self.users[rows], self.items.take(rows), scores, _picked(self.times, rows), places)

    def where(self, mask: np.ndarray) -> Lists:
        """Some of the lists."""
        return self if mask.all() else self.take(np.flatnonzero(mask))

    def keep(self, mask: np.ndarray) -> Lists:
        """Some of the listed items; a list may become empty."""
        if mask.all():
            return self
        scores = _picked(self.scores, mask)
        return replace(
            self, items=self.items.keep(mask), scores=scores, served_places=_picked(self.served_places, mask)
        )

    def without(self, mask: np.ndarray) -> Lists:
        """Less these items. The rest remember where they were served, so that no hit moves up."""
        return replace(self, served_places=self.places).keep(~mask) if mask.any() else self

    def top(self, length: int | np.ndarray | None) -> Lists:
        """The first items of each list: so many for all, so many for each, or every one."""
        if length is None:
            return self
        return self.keep(self.items.places < np.repeat(np.broadcast_to(length, len(self)), self.items.lengths))

    def translated(self, users: np.ndarray | None = None, items: np.ndarray | None = None) -> Lists:
        """The same lists, with positions mapped into another vocabulary."""
        listed = self.items if items is None else Ragged(self.items.starts, items[self.items.values])
        return replace(self, users=self.users if users is None else users[self.users], items=listed)

    def moved(self, source: Ratings, target: Ratings) -> Lists:
        """From the positions of one preparation to those of another, less whatever cannot be scored there."""
        lists = self.translated(target.users.find(source.users), target.items.find(source.items))
        lists = lists.without(lists.items.values < 0)
        return lists.where(target.have_history(lists.users) & (lists.items.lengths > 0))

    def frame(self, users: Ids, items: Ids) -> pd.DataFrame:
        """A row for each listed item: `user_id, item_id, rank, score`, and any `timestamp`."""
        owners = self.items.owners
        columns = {
            "user_id": users.column(self.users[owners]),
            "item_id": items.column(self.items.values),
            "rank": self.items.places + 1,
            "score": np.full(len(owners), np.nan) if self.scores is None else self.scores,
        }
        if self.times is not None:
            columns["timestamp"] = self.times[owners]
        return pd.DataFrame(columns, copy=False)


@dataclass(frozen=True)
class Availability:
    """Item i is on offer to the user in row u if `arrivals[i] <= times[u]`."""

    arrivals: np.ndarray
    times: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Availability:
        return Availability(self.arrivals, self.times[rows])

    def absent(self) -> np.ndarray:
        """Rows by items."""
        return self.arrivals > self.times[:, None]

    def sizes(self) -> np.ndarray:
        """How many items had arrived, for each row."""
        return np.searchsorted(np.sort(self.arrivals), self.times, side="right")


@dataclass(frozen=True)
class Matched:
    """A file's lists, by positions in the ratings."""

    lists: Lists  # Those that can be scored.
    left_out: Counter[str]
    listed: Lists  # Every list, with its user as the file has them, and only the items that can be scored.
    dropped: np.ndarray  # For each of those, how many items lay outside the catalogue.


@dataclass(frozen=True)
class ListFile:
    """One system's lists, in the ids of the file that they came from."""

    name: str
    source: str
    users: Ids
    items: Ids
    lists: Lists

    def match(
        self, ratings: Ratings, drop_unknown: bool = False, top_n: int | None = None, cold: bool = False
    ) -> Matched:
        """With `cold`, the lists of users with no history stay; the ratings must then name those users."""
        positions = ratings.items.find(self.items)
        served = self._served(positions, top_n)
        outside = (positions < 0)[served.items.values]
        if outside.any() and not drop_unknown:
            raise self._unknown_items(served.items.values, outside, ratings)
        listed = served.without(outside).translated(items=positions)
        lists = listed.translated(users=ratings.users.find(self.users))
        has_history = ratings.have_history(lists.users)
        filled = lists.items.lengths > 0
        if not has_history.any():
            raise DataError(
                f"{self._subject}: no listed user has a history. The lists have users such as "
                f"{_first_few(self.users)} and the ratings such as {_first_few(ratings.users)}."
            )
        if not (has_history & filled).any():
            raise DataError(f"{self._subject}: no user with a history has a listed item that is in the catalogue.")
        usable = lists.where((has_history | cold) & filled)
        with_history = len(ratings.with_history)
        left_out = Counter(
            listed_items_outside_catalogue=int(outside.sum()),
            empty_lists=int((served.items.lengths == 0).sum()),
            listed_users_without_history=int(run_starts(listed.users[~has_history]).sum()),
            users_without_list=with_history - int(run_starts(lists.users[has_history]).sum()),
        )
        return Matched(usable, left_out, listed, served.items.lengths - listed.items.lengths)

    def as_served(self, ratings: Ratings, top_n: int | None) -> Lists:
        """The lists of users who have a history, with -1 for any item that the ratings do not name."""
        positions = ratings.items.find(self.items)
        lists = self._served(positions, top_n).translated(ratings.users.find(self.users), positions)
        return lists.where(ratings.have_history(lists.users))

    def _served(self, positions: np.ndarray, top_n: int | None) -> Lists:
        is_padding = (positions < 0) & (PADDING.find(self.items) >= 0)
        return self.lists.keep(~is_padding[self.lists.items.values]).top(top_n)

    @property
    def _subject(self) -> str:
        return self.source if self.name in self.source else f"{self.source}, system '{self.name}'"

    def _unknown_items(self, items: np.ndarray, outside: np.ndarray, ratings: Ratings) -> DataError:
        return DataError(
            f"{self._subject}: {outside.sum():,} of {len(outside):,} listed items are outside the catalogue, such as "
            f"{examples(self.items.names(np.unique(items[outside])[:6]))}; it has items such as "
            f"{_first_few(ratings.items)}. Are they matrix indices in place of ids, or items that the model has no "
            "ratings, vector, topics or text for? To leave them out, pass --drop-unknown (`drop_unknown: true` in a "
            "config)."
        )


def _first_few(ids: Ids) -> str:
    return examples(ids.names(np.arange(min(3, len(ids)))))


def one_system(files: Sequence[ListFile], name: str | None) -> ListFile:
    chosen = [file for file in files if name in (None, file.name)]
    if len(chosen) != 1:
        names = examples(file.name for file in files)
        raise DataError(
            f"{files[0].source} holds the systems {names}. Choose one with --system (`system:` in a config)."
        )
    return chosen[0]
