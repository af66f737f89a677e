"""Each item's interests, and the concentration of a list or a history over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged

SEEN = 10  # A list is judged by so many of its first items.
# The clusterings of a judge share one SVD, whose own error no spread among them shows; and they are few.
_ALLOWANCE = 2


class Mix(NamedTuple):
    """For each of some sets of items."""

    concentrations: np.ndarray  # Sets by clusterings; NaN with fewer than two items that have interests.
    placed: np.ndarray  # How many of its items have interests.

    @property
    def concentration(self) -> np.ndarray:
        return self.concentrations.mean(axis=1)

    @property
    def errors(self) -> np.ndarray:
        """Each clustering's departure from the mean of them, scaled to the standard error of that mean."""
        return (self.concentrations - self.concentration[:, None]) / np.sqrt(self.concentrations.shape[1])


@dataclass(frozen=True)
class Interests:
    """A unit vector for each item, or an empty one if nothing is known of it.

    There is a table of them for each judge. Learnt interests have two judges, so that no user is judged by clusters
    that their own history helped to make.
    """

    source: str  # In words: what the interests are.
    vectors: sp.csr_array  # The judges' tables, one under another, and then an empty row.
    judges: np.ndarray  # For each user, the table that judges them.
    size: int  # Of the catalogue.
    labels: list[str]  # For the interests of the first table's first clustering, which are those that pages show.
    clusterings: int = 1  # The columns are those of so many, side by side, each with an equal share of every vector.
    sides: Interests | None = None  # The same items in two clusters, which show what finer ones would hide.

    @classmethod
    def of(
        cls, source: str, tables: Sequence[sp.csr_array], judges: np.ndarray, labels: list[str], clusterings: int = 1
    ) -> Interests:
        """From tables of items by interests, with any weights."""
        vectors = sp.vstack([*tables, sp.csr_array((1, tables[0].shape[1]))], format="csr", dtype=float)
        lengths = np.sqrt(vectors.power(2).sum(axis=1))
        vectors.data /= np.repeat(lengths, np.diff(vectors.indptr))
        return cls(source, vectors, judges, tables[0].shape[0], labels, clusterings)

    def rows(self, users: np.ndarray, items: Ragged) -> Ragged:
        """The row of `vectors` for each of these users' items. An item of -1 has the empty one."""
        rows = items.values + np.repeat(self.judges[users] * self.size, items.lengths)
        return Ragged(items.starts, np.where(items.values < 0, self.vectors.shape[0] - 1, rows).astype(np.int32))

    def is_placed(self, rows: Ragged) -> np.ndarray:
        return (np.diff(self.vectors.indptr) > 0)[rows.values]

    def sums(self, rows: Ragged, weights: np.ndarray | None = None) -> sp.csr_array:
        """Sets by interests."""
        return rows.matrix(self.vectors.shape[0], weights) @ self.vectors

    def mix(self, users: np.ndarray, items: Ragged, weights: np.ndarray | float = 1.0) -> Mix:
        """The weighted mean product of two different items: the chance that they share an interest (Simpson 1949).

        That is (|sum w v|^2 - sum w^2) / ((sum w)^2 - sum w^2), which is unbiased for any two items or more.
        """
        rows = self.rows(users, items)
        is_placed = self.is_placed(rows)
        weights = weights * is_placed
        placed = rows.sums(is_placed)
        own = rows.sums(weights**2)[:, None]
        pairs = np.where(placed[:, None] > 1, rows.sums(weights)[:, None] ** 2 - own, np.nan)
        columns = self.vectors.shape[1]
        by_clustering = np.eye(self.clusterings).repeat(columns // self.clusterings, axis=0)
        squares = self.clusterings * (self.sums(rows, weights).power(2) @ by_clustering)
        return Mix((squares - own) / pairs, placed)

    def concentrations(self, lists: Lists, known: Ragged) -> np.ndarray:
        """Lists by two by clusterings: that of each list as it is seen, and that of its user's history."""
        places = lists.places
        listed = self.mix(lists.users, seen(lists), 1 / (places[places < SEEN] + 1))
        return np.stack([listed.concentrations, self.mix(lists.users, known).concentrations], axis=1)

    def variance(self, users: np.ndarray, by_clustering: np.ndarray) -> float:
        """What the choice of clusters adds to the variance of a mean, from each list's value under each clustering."""
        is_present = ~np.isnan(by_clustering[:, 0])
        if self.clusterings == 1 or not is_present.any():
            return 0.0
        judges, values = self.judges[users[is_present]], by_clustering[is_present]
        parts = np.array([values[judges == judge].sum(axis=0) for judge in np.unique(judges)]) / len(values)
        return float(_ALLOWANCE * parts.var(axis=1, ddof=1).sum() / self.clusterings)

    def shares(self, items: Ragged) -> np.ndarray:
        """How the mean set divides among the labelled interests."""
        flags = self.vectors[: self.size, : len(self.labels)]
        counts = np.bincount(items.values + 1, 1 / np.repeat(items.lengths, items.lengths), self.size + 1)[1:]
        totals = (counts / np.maximum(flags.sum(axis=1), 1e-12)) @ flags
        return totals / max(totals.sum(), 1e-12)


def seen(lists: Lists) -> Ragged:
    return lists.items.keep(lists.places < SEEN)


def span(concentration: np.ndarray | float) -> np.ndarray:
    """How many interests ten items of this concentration span: 1 if all share one, and 10 if no two do."""
    return SEEN / (1 + (SEEN - 1) * np.asarray(concentration))


def breadth(listed: np.ndarray | float, own: np.ndarray | float) -> np.ndarray:
    """The span of lists over that of histories, from their concentrations.

    Where lists are the narrower, it is at most the ratio of their chances of holding two different interests. Readers
    who are nine tenths on one side, and are shown only that side, would otherwise seem hardly narrowed.
    """
    listed, own = np.asarray(listed), np.asarray(own)
    apart = np.where((own < listed) & (own < 0.95), (1 - listed) / np.maximum(1 - own, 0.05), np.inf)
    return np.minimum(span(listed) / span(own), apart)
