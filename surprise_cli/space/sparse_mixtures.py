"""The Jensen-Shannon divergence between sparse vectors.

A row has few distinct values, its *levels*, so logarithms are taken once for each pair of levels.
"""

from typing import NamedTuple

import numpy as np

from surprise_cli.core.kernels import kernel, subroutine
from surprise_cli.data.ragged import offsets, run_starts
from surprise_cli.space import sparse
from surprise_cli.space.chosen_pairs import SCALED, Formula, sparse_pairs
from surprise_cli.space.logarithms import log
from surprise_cli.space.pairwise import DOUBLE_NOISE, Expansion, OwnTerms, PairwiseKernel
from surprise_cli.space.smoothing import Smoothed


class _Levels(NamedTuple):
    starts: np.ndarray  # Item i's levels are starts[i] to starts[i + 1].
    item: np.ndarray
    value: np.ndarray
    feature_starts: np.ndarray  # The same for each level's features.
    features: np.ndarray
    posting_starts: np.ndarray  # The same for the levels that hold each feature.
    postings: np.ndarray


def jensen_shannon(p: Smoothed) -> PairwiseKernel:
    levels = _levels(p)
    zeros = p.zeros.astype(float)
    negative_entropy = p.negative_entropy()
    terms = OwnTerms(negative_entropy, DOUBLE_NOISE * (1 - negative_entropy))

    def sums(known: np.ndarray, _: slice) -> np.ndarray:
        return _mixtures(known.astype(np.int64), levels, p.fill, zeros)

    direct = sparse_pairs(Formula.JENSEN_SHANNON, SCALED, p.support, p.fill)
    return sparse.pairwise(Expansion(Formula.JENSEN_SHANNON, terms, terms, direct).blocks(sums), len(p.fill))


def _levels(p: Smoothed) -> _Levels:
    support = p.support
    size = len(p.fill)
    owners = np.repeat(np.arange(size, dtype=np.uint32), np.diff(support.indptr))
    order = np.lexsort((support.data, owners))
    is_new = run_starts(owners, support.data[order])
    level_of_entry = np.empty(support.nnz)
    level_of_entry[order] = np.cumsum(is_new) - 1
    by_feature = p.with_values(level_of_entry).tocsc()
    return _Levels(
        starts=offsets(np.bincount(owners[is_new], minlength=size)),
        item=owners[is_new],
        value=support.data[order][is_new],
        feature_starts=np.append(np.flatnonzero(is_new), support.nnz),
        features=support.indices[order].astype(np.uint32),
        posting_starts=by_feature.indptr.astype(np.uint64),
        postings=by_feature.data.astype(np.uint32),
    )


@subroutine
def _mixture_terms(value: float, others: np.ndarray, out: np.ndarray) -> None:
    for n in range(len(others)):
        out[n] = (value + others[n]) * log((value + others[n]) / 2)


@kernel
def _mixtures(known: np.ndarray, levels: _Levels, fill: np.ndarray, zeros: np.ndarray) -> np.ndarray:
    """The sum of (p + q) ln((p + q) / 2), first as if no supports met, and then corrected where they do."""
    starts, level_item, level_value, feature_starts, features, posting_starts, postings = levels
    size = len(fill)
    count = len(level_value)
    out = np.empty((len(known), size))
    # OwnTerms between the known item's fill or level, and each other item's fill or level.
    fill_and_fill = np.empty(size)
    level_and_fill = np.empty(size)
    fill_and_level = np.empty(count)
    level_and_level = np.empty(count)
    # The levels that share features with one of the known item's, and how many each shares.
    met = np.empty(count + 1, np.uint32)
    met_values = np.empty(count)
    shared = np.zeros(count, np.uint32)
    for a in range(len(known)):
        row = out[a]
        j = known[a]
        _mixture_terms(fill[j], fill, fill_and_fill)
        _mixture_terms(fill[j], level_value, fill_and_level)
        for i in range(size):
            row[i] = zeros[j] * fill_and_fill[i]
        for level in range(count):
            fill_and_level[level] -= fill_and_fill[level_item[level]]
            row[level_item[level]] += (feature_starts[level + 1] - feature_starts[level]) * fill_and_level[level]

        for level in range(starts[j], starts[j + 1]):
            _mixture_terms(level_value[level], fill, level_and_fill)
            repeats = feature_starts[level + 1] - feature_starts[level]
            for i in range(size):
                row[i] += repeats * level_and_fill[i]

            found = np.uint64(0)
            for feature in features[feature_starts[level] : feature_starts[level + 1]]:
                for p in range(posting_starts[feature], posting_starts[feature + 1]):
                    other = met[found] = postings[p]
                    found += np.uint64(shared[other] == 0)
                    shared[other] += 1
            for n in range(found):
                met_values[n] = level_value[met[n]]
            _mixture_terms(level_value[level], met_values[:found], level_and_level)
            for n in range(found):
                other = met[n]
                correction = level_and_level[n] - level_and_fill[level_item[other]] - fill_and_level[other]
                row[level_item[other]] += shared[other] * correction
                shared[other] = 0
    return out
