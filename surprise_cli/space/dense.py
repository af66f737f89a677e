"""Distances between dense vectors, in tiles that fit the processor's cache."""

import numpy as np

from surprise_cli.core.kernels import regrouping_kernel
from surprise_cli.space.logarithms import log
from surprise_cli.space.pairwise import Finish, PairwiseKernel, finished

TILE_ROWS, TILE_COLUMNS = 256, 2048
# Larger catalogues multiply in single precision, and redo close pairs in double.
SINGLE_PRECISION_FROM = 1024
_CLOSE = 1 / 64


def squared_gaps(vectors: np.ndarray, scale: np.ndarray, finish: Finish) -> PairwiseKernel:
    """|x - y|^2 between the rows of `vectors`, each times its `scale`, as |x|^2 + |y|^2 - 2 x.y."""
    lengths = np.einsum("ij,ij->i", vectors, vectors, dtype=float) * scale**2
    single = len(vectors) >= SINGLE_PRECISION_FROM and 1e-20 < lengths.max() < 1e30
    scaled = np.multiply(vectors, scale[:, None], out=np.empty(vectors.shape, np.float32 if single else float))
    lengths = lengths.astype(scaled.dtype)

    def refine(out: np.ndarray, lost: np.ndarray, known: np.ndarray, start: int) -> None:
        _redo_gaps(out, lost, known, start, vectors, scale, finish == Finish.ROOT)

    def sums(known: np.ndarray, columns: slice) -> np.ndarray:
        return (2 * scaled[known]) @ scaled[columns].T

    block = finished(sums, lengths, lengths, finish, _CLOSE if single else 1e-8, refine)
    return PairwiseKernel(block, TILE_ROWS, TILE_COLUMNS)


def products(subject: np.ndarray, reference: np.ndarray, a: np.ndarray, b: np.ndarray) -> PairwiseKernel:
    """a[i] + b[j] - subject[i] . reference[j]"""
    block = finished(lambda known, columns: reference[known] @ subject[columns].T, a, b, Finish.PLAIN)
    return PairwiseKernel(block, TILE_ROWS, TILE_COLUMNS)


def jaccard(vectors: np.ndarray) -> PairwiseKernel:
    vectors = vectors.astype(float, copy=False)
    totals = vectors.sum(axis=1)

    def sums(known: np.ndarray, columns: slice) -> np.ndarray:
        return _twice_minima(vectors[known], np.ascontiguousarray(vectors[columns].T))

    return PairwiseKernel(finished(sums, totals, totals, Finish.JACCARD), TILE_ROWS, 256)


def jensen_shannon(p: np.ndarray) -> PairwiseKernel:
    single = len(p) >= SINGLE_PRECISION_FROM and p.min() > 1e-30
    # The divergence is unchanged if every logarithm is of D p, and its terms are then far smaller.
    width = p.shape[1]
    halves = (p * (width / 2)).astype(np.float32 if single else float)
    # Adding 1 to each term lifts the threshold for a redo above the rounding error of the logarithms.
    entropy = ((p * np.log(p * width)).sum(axis=1) + 1).astype(halves.dtype)

    def sums(known: np.ndarray, columns: slice) -> np.ndarray:
        return _mixtures(halves[known], np.ascontiguousarray(halves[columns].T)) * (2 / width) + 2

    def refine(out: np.ndarray, lost: np.ndarray, known: np.ndarray, start: int) -> None:
        _redo_jensen_shannon(out, lost, known, start, p)

    block = finished(sums, entropy, entropy, Finish.PLAIN, _CLOSE if single else 1e-8, refine)
    return PairwiseKernel(block, TILE_ROWS, 256)


@regrouping_kernel
def _redo_gaps(
    out: np.ndarray, lost: np.ndarray, known: np.ndarray, start: int, x: np.ndarray, scale: np.ndarray, root: bool
) -> None:
    for a in range(len(out)):
        for c in range(out.shape[1] if lost[a] else 0):
            if out[a, c] == 0:
                first, second, total = x[start + c], x[known[a]], 0.0
                for f in range(len(first)):
                    total += (first[f] * scale[start + c] - second[f] * scale[known[a]]) ** 2
                # Scaling rounds, so parallel vectors miss each other by about 1e-16 of their length.
                out[a, c] = np.sqrt(total) if root else total * (total > 1e-28)


@regrouping_kernel
def _redo_jensen_shannon(out: np.ndarray, lost: np.ndarray, known: np.ndarray, start: int, p: np.ndarray) -> None:
    for a in range(len(out)):
        for c in range(out.shape[1] if lost[a] else 0):
            if out[a, c] == 0:
                first, second, total = p[start + c], p[known[a]], 0.0
                for f in range(len(first)):
                    mean = (first[f] + second[f]) / 2
                    total += first[f] * log(first[f] / mean) + second[f] * log(second[f] / mean)
                out[a, c] = total if total > 0 else 0.0


@regrouping_kernel
def _twice_minima(known: np.ndarray, features: np.ndarray) -> np.ndarray:
    out = np.zeros((len(known), features.shape[1]))
    for a in range(len(known)):
        row = out[a]
        for f in range(len(features)):
            value, others = known[a, f], features[f]
            for i in range(len(row)):
                row[i] += 2 * (value if value < others[i] else others[i])
    return out


@regrouping_kernel
def _mixtures(known: np.ndarray, features: np.ndarray) -> np.ndarray:
    out = np.zeros((len(known), features.shape[1]), known.dtype)
    for a in range(len(known)):
        row = out[a]
        for f in range(len(features)):
            value, others = known[a, f], features[f]
            for i in range(len(row)):
                row[i] += (value + others[i]) * log(value + others[i])
    return out
