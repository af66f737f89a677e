"""Ranked recommendation lists."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.errors import ConfigError, DataError, examples
from surprise_cli.data.ids import Ids
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings

PADDING = Ids.of(["-1"])


@dataclass(frozen=True)
class Lists:
    """List n holds `items[n]`, best first, and was made for `users[n]` at `times[n]`."""

    users: np.ndarray
    items: Ragged
    scores: np.ndarray | None = None
    times: np.ndarray | None = None
    served_places: np.ndarray | None = None  # Where each item stood, if some were dropped for being unknown.

    @classmethod
    def joined(cls, parts: Sequence["Lists"]) -> "Lists":
        def join(arrays: list[Any]) -> Any:
            return None if arrays[0] is None else np.concatenate(arrays)

        items = Ragged.of(join([part.items.lengths for part in parts]), join([part.items.values for part in parts]))
        scores, times = join([part.scores for part in parts]), join([part.times for part in parts])
        return cls(join([part.users for part in parts]), items, scores, times)

    def __len__(self) -> int:
        return len(self.users)

    def reordered(self, entries: np.ndarray, scores: np.ndarray | None = None) -> "Lists":
        """The same lists with their items moved; `entries` says where each comes from."""
        return replace(
            self, items=Ragged(self.items.starts, self.items.values[entries]), scores=scores, served_places=None
        )

    def take(self, rows: np.ndarray) -> "Lists":
        scores, places = self._by_entry(self.items.entries(rows))
        times = None if self.times is None else self.times[rows]
        return Lists(self.users[rows], self.items.take(rows), scores, times, places)

    def _by_entry(self, entries: np.ndarray) -> list[np.ndarray | None]:
        return [None if each is None else each[entries] for each in (self.scores, self.served_places)]

    def keep(self, entries: np.ndarray) -> "Lists":
        """Some of the listed items; a list may become empty."""
        if entries.all():
            return self
        scores, places = self._by_entry(entries)
        return replace(self, items=self.items.keep(entries), scores=scores, served_places=places)

    def where(self, mask: np.ndarray) -> "Lists":
        return self if mask.all() else self.take(np.flatnonzero(mask))

    def top(self, length: int | np.ndarray | None) -> "Lists":
        """The first items of each list: so many for all, so many for each, or every one."""
        if length is None:
            return self
        if np.ndim(length) == 0 and length < 1:
            raise ConfigError("top_n must be 1 or more.")
        return self.keep(self.items.places < np.repeat(np.broadcast_to(length, len(self)), self.items.lengths))

    def translated(self, users: np.ndarray | None = None, items: np.ndarray | None = None) -> "Lists":
        """The same lists, with positions mapped into another vocabulary."""
        listed = self.items if items is None else Ragged(self.items.starts, items[self.items.values])
        return replace(self, users=self.users if users is None else users[self.users], items=listed)

    def frame(self, users: Ids, items: Ids) -> pd.DataFrame:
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
    """Item i is on offer to the user in row u from when `arrivals[i] <= times[u]`."""

    arrivals: np.ndarray
    times: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Availability":
        return Availability(self.arrivals, self.times[rows])

    def absent(self) -> np.ndarray:
        return self.arrivals > self.times[:, None]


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
    ) -> tuple[Lists, Counter[str]]:
        """The lists that can be scored, by positions in the ratings, and counts of what was left out.

        With `cold`, the lists of users with no history stay; the ratings must then name those users.
        """
        catalogue = ratings.items.find(self.items)
        lists = self.lists.keep(~((catalogue < 0) & (PADDING.find(self.items) >= 0))[self.lists.items.values])
        lists = lists.top(top_n)
        outside = (catalogue < 0)[lists.items.values]
        if outside.any() and not drop_unknown:
            strangers = self.items.names(np.unique(lists.items.values[outside]))
            raise DataError(
                f"{self.source}: {outside.sum():,} of {len(outside):,} listed items are outside the catalogue, "
                f"such as {examples(strangers)}. Are they matrix indices in "
                "place of ids, or items that the model has no "
                "ratings, vector, topics or text for? "
                "To leave them out, pass --drop-unknown (`drop_unknown: true` in a config)."
            )
        lists = replace(lists, served_places=lists.items.places) if outside.any() else lists
        lists = lists.keep(~outside).translated(ratings.users.find(self.users), catalogue)
        has_history = np.append(ratings.known.lengths > 0, False)[lists.users]
        filled = lists.items.lengths > 0
        if not has_history.any():
            raise DataError(
                f"{self.source}: no listed user has a history. The lists have users such as "
                f"{examples(self.users.names(np.arange(min(3, len(self.users)))))} and the ratings such as "
                f"{examples(ratings.users.names(np.arange(min(3, len(ratings.users)))))}."
            )
        if not (has_history & filled).any():
            raise DataError(f"{self.source}: no listed item is in the catalogue.")
        usable = lists.where((has_history | cold) & filled)
        left_out = Counter(
            listed_items_outside_catalogue=int(outside.sum()),
            listed_users_without_history=len(np.unique(self.lists.users[~has_history])),
            users_without_list=int((ratings.known.lengths > 0).sum())
            - len(np.unique(lists.users[has_history & filled])),
        )
        return usable, left_out


def one_system(files: Sequence[ListFile], name: str | None) -> ListFile:
    chosen = [file for file in files if name in (None, file.name)]
    if len(chosen) != 1:
        names = examples(file.name for file in files)
        raise DataError(
            f"{files[0].source} holds the systems {names}. Choose one with --system (`system:` in a config)."
        )
    return chosen[0]
