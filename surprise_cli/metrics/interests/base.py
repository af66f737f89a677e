"""Each item's interests, and the concentration of a list or a history over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.kernels import lean_kernel
from surprise_cli.core.memo import Lazy
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged

SEEN = 10  # A list is judged by so many of its first items.
# On the variance from learning clusters. The clusterings are few, and those who teach them are often listed too.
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
    teachers: float = np.inf  # How many users they were learnt from.
    sides: Lazy[Interests] | None = None  # The same items in two clusters, which show what finer ones would hide.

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

    @property
    def csr(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`vectors` as kernels take them: where each row starts, and each entry's column and value."""
        return self.vectors.indptr.astype(np.int64), self.vectors.indices.astype(np.uint32), self.vectors.data

    def mix(self, users: np.ndarray, items: Ragged, weights: np.ndarray | None = None) -> Mix:
        """The weighted mean product of two different items: the chance that they share an interest (Simpson 1949).

        It is unbiased for any two items or more.
        """
        rows = self.rows(users, items)
        weights = np.ones(len(rows.values)) if weights is None else weights
        found = Mix(np.zeros((len(rows), self.clusterings)), np.zeros(len(rows), np.int64))
        _mix(*self.csr, rows.starts, rows.values, weights, np.zeros(self.vectors.shape[1]), *found)
        return found

    def concentrations(self, lists: Lists, histories: Mix) -> np.ndarray:
        """Lists by two by clusterings: that of each list as it is seen, and that of its user's history."""
        places = lists.places
        listed = self.mix(lists.users, seen(lists), 1 / (places[places < SEEN] + 1))
        return np.stack([listed.concentrations, histories.concentrations], axis=1)

    def variance(self, users: np.ndarray, values: np.ndarray, by_clustering: np.ndarray) -> float:
        """What learning the clusters adds to the variance of a mean of `values`, which has one for each list.

        One part is the spread among the clusterings, from each list's value under each. The other is that those who
        taught them are a sample too: it follows what they would add as listed users.
        """
        is_present = ~np.isnan(values)
        if self.clusterings == 1 or not is_present.any():
            return 0.0
        judges, each = self.judges[users[is_present]], by_clustering[is_present]
        parts = np.array([each[judges == judge].sum(axis=0) for judge in np.unique(judges)]) / len(each)
        of_clusterings = parts.var(axis=1, ddof=1).sum() / self.clusterings
        return float(_ALLOWANCE * (of_clusterings + np.nanvar(values) / self.teachers))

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


@lean_kernel
def _mix(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    set_starts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    concentrations: np.ndarray,
    placed: np.ndarray,
) -> None:
    """Each item meets the sum of those before it, so one pass finds all pairs. `sums` is left at 0."""
    clusterings = concentrations.shape[1]
    for s in range(len(placed)):
        weight_so_far = weight_of_pairs = 0.0
        for n in range(set_starts[s], set_starts[s + 1]):
            first, last = np.uint64(starts[rows[n]]), np.uint64(starts[rows[n] + 1])
            for e in range(first, last):
                # With several clusterings, an item has one entry in each.
                clustering = np.int64(e - first) if clusterings > 1 else 0
                concentrations[s, clustering] += weights[n] * values[e] * sums[columns[e]]
                sums[columns[e]] += weights[n] * values[e]
            if last > first:
                placed[s] += 1
                weight_of_pairs += weights[n] * weight_so_far
                weight_so_far += weights[n]
        for n in range(set_starts[s], set_starts[s + 1]):
            for e in range(np.uint64(starts[rows[n]]), np.uint64(starts[rows[n] + 1])):
                sums[columns[e]] = 0.0
        for clustering in range(clusterings):
            concentrations[s, clustering] *= clusterings / weight_of_pairs  # NaN if there is no pair.
