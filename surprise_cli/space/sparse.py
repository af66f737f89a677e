"""Distances between sparse vectors: work is done only where two supports meet."""

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.kernels import kernel
from surprise_cli.data.ragged import offsets, run_starts
from surprise_cli.space.logarithms import log
from surprise_cli.space.pairwise import BlockFunction, Finish, PairwiseKernel, finished
from surprise_cli.space.smoothing import Smoothed

Compressed = tuple[np.ndarray, np.ndarray, np.ndarray]


def _compressed(matrix: sp.csr_array | sp.csc_array) -> Compressed:
    """Unsigned indices spare the kernels a check for negative ones."""
    return (matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data.astype(float, copy=False))


def pairwise(block: BlockFunction, size: int) -> PairwiseKernel:
    """Posting lists run over the whole catalogue, so a block is a few whole rows."""
    return PairwiseKernel(block, int(np.clip((1 << 17) // size, 4, 256)), size)


def overlap_sums(
    subject: sp.csr_array,
    reference: sp.csr_array,
    minima: bool = False,
    start: tuple[np.ndarray, np.ndarray] | None = None,
) -> BlockFunction:
    """start[0][i] start[1][j] plus, over shared features, subject[i] times reference[j] or their minimum."""
    postings, rows = _compressed(subject.tocsc()), _compressed(reference)
    u, v = start or (np.zeros(subject.shape[0]),) * 2
    return lambda known, _: _overlaps(known.astype(np.int64), *rows, *postings, u, v, minima)


@kernel
def _overlaps(
    known: np.ndarray,
    row_starts: np.ndarray,
    features: np.ndarray,
    row_values: np.ndarray,
    posting_starts: np.ndarray,
    items: np.ndarray,
    values: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    minima: bool,
) -> np.ndarray:
    out = np.empty((len(known), len(u)))
    for a in range(len(known)):
        row, j = out[a], known[a]
        for i in range(len(u)):
            row[i] = u[i] * v[j]
        for entry in range(row_starts[j], row_starts[j + 1]):
            value, feature = row_values[entry], features[entry]
            postings = range(np.uint64(posting_starts[feature]), np.uint64(posting_starts[feature + 1]))
            if minima:
                for p in postings:
                    row[items[p]] += value if value < values[p] else values[p]
            else:
                for p in postings:
                    row[items[p]] += value * values[p]
    return out


def jensen_shannon(p: Smoothed) -> PairwiseKernel:
    """A row has few distinct values, its *levels*; logarithms are taken once for each pair of levels."""
    support, size = p.support, len(p.fill)
    owners = np.repeat(np.arange(size, dtype=np.uint32), np.diff(support.indptr))
    order = np.lexsort((support.data, owners))
    fresh = run_starts(owners, support.data[order])
    level_of_entry = np.empty(support.nnz)
    level_of_entry[order] = np.cumsum(fresh) - 1
    by_feature = p.with_values(level_of_entry).tocsc()
    levels = (
        offsets(np.bincount(owners[fresh], minlength=size)),
        owners[fresh],
        support.data[order][fresh],
        np.append(np.flatnonzero(fresh), support.nnz),
        support.indices[order].astype(np.uint32),
    )
    postings = by_feature.indptr.astype(np.int64), by_feature.data.astype(np.uint32)
    zeros = (support.shape[1] - np.diff(support.indptr)).astype(float)
    entropy = p.negative_entropy()

    def sums(known: np.ndarray, _: slice) -> np.ndarray:
        return _mixtures(known.astype(np.int64), *levels, *postings, p.fill, zeros)

    return pairwise(finished(sums, entropy + 1, entropy + 1, Finish.PLAIN, 1e-11), size)


@kernel
def _mixture_terms(value: float, others: np.ndarray, out: np.ndarray) -> None:
    for n in range(len(others)):
        out[n] = (value + others[n]) * log((value + others[n]) / 2)


@kernel
def _mixtures(
    known: np.ndarray,
    level_starts: np.ndarray,
    level_item: np.ndarray,
    level_value: np.ndarray,
    feature_starts: np.ndarray,
    features: np.ndarray,
    posting_starts: np.ndarray,
    posted_levels: np.ndarray,
    fill: np.ndarray,
    zeros: np.ndarray,
) -> np.ndarray:
    """2 plus the sum of g(p, q) = (p + q) ln((p + q) / 2), first as if no supports met, then corrected."""
    size, count = len(fill), len(level_value)
    out = np.empty((len(known), size))
    both_fill, own_level, other_level = np.empty(size), np.empty(size), np.empty(count)
    meetings, met, terms = np.zeros(count, np.uint32), np.empty(count + 1, np.uint32), np.empty(count)
    met_values = np.empty(count)
    for a in range(len(known)):
        row, j = out[a], known[a]
        _mixture_terms(fill[j], fill, both_fill)
        _mixture_terms(fill[j], level_value, other_level)
        for i in range(size):
            row[i] = 2 + zeros[j] * both_fill[i]
        for level in range(count):
            other_level[level] -= both_fill[level_item[level]]
            row[level_item[level]] += (feature_starts[level + 1] - feature_starts[level]) * other_level[level]
        for level in range(level_starts[j], level_starts[j + 1]):
            _mixture_terms(level_value[level], fill, own_level)
            repeats = feature_starts[level + 1] - feature_starts[level]
            for i in range(size):
                row[i] += repeats * own_level[i]
            found = np.uint64(0)
            for feature in features[feature_starts[level] : feature_starts[level + 1]]:
                for p in range(np.uint64(posting_starts[feature]), np.uint64(posting_starts[feature + 1])):
                    other = met[found] = posted_levels[p]
                    found += np.uint64(meetings[other] == 0)
                    meetings[other] += 1
            for n in range(found):
                met_values[n] = level_value[met[n]]
            _mixture_terms(level_value[level], met_values[:found], terms)
            for n in range(found):
                other = met[n]
                row[level_item[other]] += meetings[other] * (
                    terms[n] - own_level[level_item[other]] - other_level[other]
                )
                meetings[other] = 0
    return out
