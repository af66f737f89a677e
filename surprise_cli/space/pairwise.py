"""Blocks of distances. Every built-in one is a function of own(i) + own(j) - a sum over the features of both."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from surprise_cli.core.kernels import lean_kernel
from surprise_cli.data.ragged import run_starts
from surprise_cli.space.chosen_pairs import Formula, PairFunction
from surprise_cli.space.graph import Graph

# Arguments: the known items, and a range of the catalogue.
type BlockFunction = Callable[[np.ndarray, slice], np.ndarray]

# In double precision, a difference of at least this share of its terms is good to single precision.
DOUBLE_NOISE = 1e-7
_RARE_ONE_IN = 8
_BATCH_ENTRIES = 2**16


class Overlaps(NamedTuple):
    """For a symmetric distance under which items that share no feature lie at `farthest`, and no others farther."""

    farthest: float
    counts: np.ndarray  # Each item shares features with at most so many.
    # From some known items and a width: a row for each, of all the items that share a feature with it, and then of the
    # first that do not, with their distances.
    rows: Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]

    def is_rare(self, known: np.ndarray, spare: int = 0) -> np.ndarray:
        """Whether such a row, with room for `spare` more, costs less than one of the whole catalogue."""
        return self.counts[known] + spare < len(self.counts) // _RARE_ONE_IN

    def batches(self, known: np.ndarray, spare: int = 0) -> list[np.ndarray]:
        """The items in sets whose rows are of about one length, and together fit the processor's cache."""
        known = known[np.argsort(self.counts[known], kind="stable")]
        lengths = self.counts[known] + spare
        is_first = run_starts(np.cumsum(lengths) // _BATCH_ENTRIES, np.frexp(lengths)[1])
        return np.split(known, np.flatnonzero(is_first))[1:]


@dataclass(frozen=True)
class PairwiseKernel:
    """`block(known, columns)[a, i]` is dist(item i, known[a]), as float32, best asked in this shape.

    The last two are short cuts that only some distances have.
    """

    block: BlockFunction
    rows: int
    columns: int
    overlaps: Overlaps | None = None
    search: Callable[[int, str], Graph] | None = None  # Each item's nearest others, from a width and a label.


class OwnTerms(NamedTuple):
    """What each item adds to a distance by itself; and its share of the size below which a result may be rounding."""

    own: np.ndarray
    noise: np.ndarray

    def take(self, items: np.ndarray | slice) -> OwnTerms:
        return OwnTerms(self.own[items], self.noise[items])


@dataclass(frozen=True)
class Expansion:
    """How sums over features become distances. What cancellation leaves in doubt is worked out by `direct`."""

    formula: Formula
    item: OwnTerms
    known: OwnTerms
    direct: PairFunction

    def blocks(self, sums: BlockFunction) -> BlockFunction:
        def block(known: np.ndarray, columns: slice) -> np.ndarray:
            out, lost = self._finished(sums(known, columns), self.item.take(columns), self.known.take(known))
            # An item's distance to itself is always lost, and is rightly 0.
            doubtful = np.flatnonzero(lost > ((columns.start <= known) & (known < columns.stop)))
            if len(doubtful):
                rows, places = np.nonzero(out[doubtful] == 0)
                rows = doubtful[rows]
                out[rows, places] = self.direct(places + columns.start, known[rows].astype(np.int64))
            return out

        return block

    def of_pairs(self, sums: np.ndarray, items: np.ndarray, known: np.ndarray) -> np.ndarray:
        """[a, n] = dist(items[a, n], known[a]), from the sums of those pairs."""
        own = self.item.own[items] + self.known.own[known, None]
        noise = np.full(own.size, self.item.noise.max() + self.known.noise.max())
        out, _ = self._finished(sums.reshape(1, -1), OwnTerms(own.ravel(), noise), OwnTerms(np.zeros(1), np.zeros(1)))
        out = out.reshape(sums.shape)
        rows, places = np.nonzero((out == 0) & (items != known[:, None]))
        if len(rows):
            out[rows, places] = self.direct(items[rows, places].astype(np.int64), known[rows].astype(np.int64))
        return out

    def _finished(self, sums: np.ndarray, item: OwnTerms, known: OwnTerms) -> tuple[np.ndarray, np.ndarray]:
        """The distances, 0 where in doubt; and how many are so in each row."""
        out = np.empty(sums.shape, np.float32)
        lost = np.empty(len(sums), np.int32)
        _finish(sums, *item, *known, self.formula == Formula.GAP, self.formula == Formula.JACCARD, out, lost)
        return out, lost


@lean_kernel
def _finish(
    sums: np.ndarray,
    item_own: np.ndarray,
    item_noise: np.ndarray,
    known_own: np.ndarray,
    known_noise: np.ndarray,
    is_root: bool,
    is_jaccard: bool,
    out: np.ndarray,
    lost: np.ndarray,
) -> None:
    for a in range(len(sums)):
        own = known_own[a]
        noise = known_noise[a]
        count = 0
        for i in range(sums.shape[1]):
            value = item_own[i] + own - sums[a, i]
            is_sound = value > item_noise[i] + noise
            if is_root:
                value = np.sqrt(value)
            elif is_jaccard:  # From the L1 gap and the two totals.
                value = (value + value) / (item_own[i] + own + value)
            out[a, i] = np.float32(value) if is_sound else np.float32(0)
            count += not is_sound
        lost[a] = count
