"""Rows of unequal length, such as each user's known items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.kernels import lean_kernel


def offsets(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """start, start + 1, ... for each span, joined."""
    ends = offsets(lengths)
    return np.repeat(starts - ends[:-1], lengths) + np.arange(ends[-1])


def stable_order(keys: np.ndarray) -> np.ndarray:
    """A stable argsort of whole numbers from 0 up. Sorting them with their places packed in is far quicker."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    packed = keys.astype(np.int64) << bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def run_starts(*keys: np.ndarray) -> np.ndarray:
    """True where a sorted sequence of keys takes a new value."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


@dataclass(frozen=True)
class Ragged:
    """Row r is `values[starts[r]:starts[r + 1]]`."""

    starts: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, lengths: np.ndarray, values: np.ndarray) -> Ragged:
        return cls(offsets(lengths), np.array(values, np.int32))

    @classmethod
    def from_owners(cls, owners: np.ndarray, values: np.ndarray, rows: int) -> Ragged:
        """From values that are already in the order of their rows."""
        return cls.of(np.bincount(owners, minlength=rows), values)

    @classmethod
    def of_distinct(cls, owners: np.ndarray, values: np.ndarray, rows: int, size: int) -> Ragged:
        """Each row's distinct values in rising order, from pairs in any order. Values lie below `size`."""
        by_value = cls._grouped(values, owners, size)
        ordered = cls._grouped(by_value.values, by_value.owners, rows)
        is_first = run_starts(ordered.values)
        is_first[ordered.starts[:-1][ordered.lengths > 0]] = True
        return ordered if is_first.all() else ordered.keep(is_first)

    @classmethod
    def _grouped(cls, owners: np.ndarray, values: np.ndarray, rows: int) -> Ragged:
        """From pairs in any order, which each row keeps."""
        starts = np.zeros(rows + 2, np.int64)
        grouped = np.empty(len(values), np.int32)
        owners, values = (np.require(side, np.int32, ["C", "W"]) for side in (owners, values))
        _counting_sort(owners.view(np.uint32), values, starts, grouped)
        return cls(starts[:-1], grouped)

    @classmethod
    def from_padded(cls, table: np.ndarray) -> Ragged:
        return cls.of((table >= 0).sum(1), table[table >= 0])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.starts[row] : self.starts[row + 1]]

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def owners(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @property
    def places(self) -> np.ndarray:
        """The place of each value in its row, from 0."""
        places = np.arange(len(self.values), dtype=np.int32)
        places -= np.repeat(self.starts[:-1].astype(np.int32), self.lengths)
        return places

    def entries(self, rows: np.ndarray | slice) -> np.ndarray:
        """Where these rows' values are."""
        return spans(self.starts[:-1][rows], self.lengths[rows])

    def span(self, rows: slice) -> slice:
        """Where a range of rows has its values."""
        return slice(self.starts[rows.start], self.starts[rows.stop])

    def take(self, rows: np.ndarray | slice) -> Ragged:
        if isinstance(rows, slice):
            starts = self.starts[rows.start : rows.stop + 1]
            return Ragged(starts - starts[0], self.values[starts[0] : starts[-1]])
        if len(rows) == len(self) and (rows == np.arange(len(self))).all():
            return self
        starts = offsets(self.lengths[rows])
        values = np.empty(starts[-1], self.values.dtype)
        _gather(self.values, self.starts[rows], starts, values)
        return Ragged(starts, values)

    def keep(self, mask: np.ndarray) -> Ragged:
        return Ragged(offsets(mask)[self.starts], self.values[mask])

    def sums(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, weights, minlength=len(self))

    def means(self, weights: np.ndarray) -> np.ndarray:
        """Each row's mean, leaving NaN out; NaN for a row with nothing else."""
        defined = ~np.isnan(weights)
        with np.errstate(invalid="ignore"):
            return self.sums(np.where(defined, weights, 0)) / self.sums(defined)

    def firsts(self) -> np.ndarray:
        """True for each value that has not come before in its row."""
        is_first = np.empty(len(self.values), bool)
        _mark_firsts(self.starts, self.values, np.full(self.values.max(initial=0) + 1, -1), is_first)
        return is_first

    def found_in(self, other: Ragged) -> np.ndarray:
        """True for each value that the same row of `other` also holds."""
        size = max(self.values.max(initial=0), other.values.max(initial=0)) + 1
        is_found = np.empty(len(self.values), bool)
        _mark_found(self.starts, self.values, other.starts, other.values, np.full(size, -1), is_found)
        return is_found

    def order(self, keys: np.ndarray) -> np.ndarray:
        """Entries that sort each row by rising key; equal keys keep their order."""
        if len(self) and (self.lengths == self.lengths[0]).all():
            return (np.argsort(keys.reshape(len(self), -1), kind="stable") + self.starts[:-1, None]).ravel()
        return np.lexsort((keys, self.owners))

    def ranks(self, keys: np.ndarray) -> np.ndarray:
        """Each value's place in its row, were the row sorted by rising key."""
        ranks = np.empty(len(keys), np.int32)
        ranks[self.order(keys)] = self.places
        return ranks

    def matrix(self, columns: int, weights: np.ndarray | None = None) -> sp.csr_array:
        weights = np.ones(len(self.values)) if weights is None else weights
        return sp.csr_array((weights, self.values, self.starts), shape=(len(self), columns), copy=True)


@lean_kernel
def _counting_sort(owners: np.ndarray, values: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    """Row r's next free place is kept in `starts[r + 1]`, which so ends as the start of the row after it."""
    for n in range(len(owners)):
        starts[owners[n] + 2] += 1
    for row in range(2, len(starts)):
        starts[row] += starts[row - 1]
    for n in range(len(owners)):
        place = np.uint64(starts[owners[n] + 1])
        out[place] = values[n]
        starts[owners[n] + 1] = place + np.uint64(1)


@lean_kernel
def _gather(values: np.ndarray, sources: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(sources)):
        source = np.uint64(sources[row])
        target = np.uint64(starts[row])
        for n in range(np.uint64(starts[row + 1] - starts[row])):
            out[target + n] = values[source + n]


@lean_kernel
def _mark_firsts(starts: np.ndarray, values: np.ndarray, last_row: np.ndarray, is_first: np.ndarray) -> None:
    for row in range(len(starts) - 1):
        for n in range(starts[row], starts[row + 1]):
            is_first[n] = last_row[values[n]] != row
            last_row[values[n]] = row


@lean_kernel
def _mark_found(
    starts: np.ndarray,
    values: np.ndarray,
    other_starts: np.ndarray,
    others: np.ndarray,
    last_row: np.ndarray,
    is_found: np.ndarray,
) -> None:
    for row in range(len(starts) - 1):
        for n in range(np.uint64(other_starts[row]), np.uint64(other_starts[row + 1])):
            last_row[others[n]] = row
        for n in range(starts[row], starts[row + 1]):
            is_found[n] = last_row[values[n]] == row
