"""Distances between dense vectors, in tiles that fit the processor's cache."""

from functools import partial

import numpy as np

from surprise_cli.core.kernels import lean_regrouping_kernel, lesser
from surprise_cli.core.threads import blocks
from surprise_cli.space.chosen_pairs import AS_GIVEN, SCALED, Formula, Rounding, dense_pairs
from surprise_cli.space.cluster_search import Embedding, search_clusters
from surprise_cli.space.logarithms import log
from surprise_cli.space.pairwise import DOUBLE_NOISE, Expansion, OwnTerms, PairwiseKernel

TILE_ROWS = 256
TILE_COLUMNS = 2048
_NARROW_TILE_COLUMNS = 256  # For our own loops, which have no blocking inside as BLAS has.
# Larger catalogues multiply in single precision, and redo close pairs in double.
SINGLE_PRECISION_FROM = 1024
_SINGLE_NOISE = 1 / 64
_DOMINANT_MEAN = 0.9  # Of the mean squared length.


def squared_gaps(vectors: np.ndarray, scale: np.ndarray, formula: Formula, rounding: Rounding) -> PairwiseKernel:
    """|x - y|^2, or its root, between the rows of `vectors`, each times its `scale`, as |x|^2 + |y|^2 - 2 x.y."""
    lengths = np.einsum("ij,ij->i", vectors, vectors, dtype=float) * scale**2
    unresolved = 100 * (rounding.relative**2 * lengths + rounding.absolute**2 * vectors.shape[1])
    parts = blocks(len(vectors), 2**18 // vectors.shape[1])

    # An offset that all share would put every pair in doubt, and no gap depends on it.
    centre = np.einsum("i,ij->j", scale, vectors) / len(vectors)
    if np.square(centre).sum() <= _DOMINANT_MEAN * lengths.mean():
        centre[:] = 0
    else:
        for part in parts:
            lengths[part] = np.square(vectors[part] * scale[part, None] - centre).sum(axis=1)

    is_single = len(vectors) >= SINGLE_PRECISION_FROM and 1e-20 < lengths.max() < 1e30
    points = np.empty(vectors.shape, np.float32 if is_single else float)
    for part in parts:
        points[part] = vectors[part] * scale[part, None] - centre
    noise = lengths * (_SINGLE_NOISE if is_single else DOUBLE_NOISE) + unresolved
    noise += np.finfo(points.dtype).tiny / DOUBLE_NOISE  # Products that underflow lose digits too.
    terms = OwnTerms(lengths.astype(points.dtype), noise.astype(points.dtype))

    def sums(known: np.ndarray, columns: slice) -> np.ndarray:
        return (2 * points[known]) @ points[columns].T

    block = Expansion(formula, terms, terms, dense_pairs(formula, rounding, vectors, scale)).blocks(sums)
    if not is_single:
        return PairwiseKernel(block, TILE_ROWS, TILE_COLUMNS)
    embedding = Embedding(points, unresolved.astype(np.float32), vectors, scale, rounding, formula == Formula.GAP)
    return PairwiseKernel(block, TILE_ROWS, TILE_COLUMNS, search=partial(search_clusters, embedding))


def products(of_items: np.ndarray, of_known: np.ndarray, expansion: Expansion) -> PairwiseKernel:
    """A distance whose sum over features is of_items[i] . of_known[j]."""

    def sums(known: np.ndarray, columns: slice) -> np.ndarray:
        return of_known[known] @ of_items[columns].T

    return PairwiseKernel(expansion.blocks(sums), TILE_ROWS, TILE_COLUMNS)


def jaccard(vectors: np.ndarray) -> PairwiseKernel:
    vectors = vectors.astype(float, copy=False)
    totals = vectors.sum(axis=1)
    terms = OwnTerms(totals, DOUBLE_NOISE * totals)

    def sums(known: np.ndarray, columns: slice) -> np.ndarray:
        features = np.ascontiguousarray(vectors[columns].T)
        out = np.zeros((len(known), features.shape[1]))
        _add_twice_minima(vectors[known], features, out)
        return out

    expansion = Expansion(Formula.JACCARD, terms, terms, dense_pairs(Formula.JACCARD, AS_GIVEN, vectors))
    return PairwiseKernel(expansion.blocks(sums), TILE_ROWS, _NARROW_TILE_COLUMNS)


def jensen_shannon(p: np.ndarray) -> PairwiseKernel:
    is_single = len(p) >= SINGLE_PRECISION_FROM and p.min() > 1e-30
    # The divergence is unchanged if every logarithm is of D p, and its terms are then far smaller.
    width = p.shape[1]
    halves = (p * (width / 2)).astype(np.float32 if is_single else float)
    own = (p * np.log(p * width)).sum(axis=1).astype(halves.dtype)
    terms = OwnTerms(own, (own + 1) * (_SINGLE_NOISE if is_single else DOUBLE_NOISE))

    def sums(known: np.ndarray, columns: slice) -> np.ndarray:
        features = np.ascontiguousarray(halves[columns].T)
        out = np.zeros((len(known), features.shape[1]), halves.dtype)
        _add_mixtures(halves[known], features, out)
        return out * (2 / width)

    expansion = Expansion(Formula.JENSEN_SHANNON, terms, terms, dense_pairs(Formula.JENSEN_SHANNON, SCALED, p))
    return PairwiseKernel(expansion.blocks(sums), TILE_ROWS, _NARROW_TILE_COLUMNS)


@lean_regrouping_kernel
def _add_twice_minima(known: np.ndarray, features: np.ndarray, out: np.ndarray) -> None:
    for a in range(len(known)):
        for f in range(len(features)):
            value = known[a, f]
            for i in range(out.shape[1]):
                out[a, i] += 2 * lesser(value, features[f, i])


@lean_regrouping_kernel
def _add_mixtures(known: np.ndarray, features: np.ndarray, out: np.ndarray) -> None:
    for a in range(len(known)):
        for f in range(len(features)):
            value = known[a, f]
            for i in range(out.shape[1]):
                mixed = value + features[f, i]
                out[a, i] += mixed * log(mixed)
