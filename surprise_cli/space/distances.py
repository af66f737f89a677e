"""The six distances of Lima (2019), section 2.6, and the base for your own."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.components import Component
from surprise_cli.core.errors import DataError
from surprise_cli.core.families import Family
from surprise_cli.data.vectors import Matrix
from surprise_cli.space import dense, sparse
from surprise_cli.space.pairwise import Finish, PairwiseKernel, finished
from surprise_cli.space.smoothing import Smoothed


class Distance(Component):
    """For your own, set `name` and write `between`."""

    symmetric: ClassVar[bool] = False
    bounded: ClassVar[bool] = False  # At most 1, so that similarity is 1 - d, and not 1 / (1 + d).
    geometric: ClassVar[bool] = False
    needs_counts: ClassVar[bool] = False  # No negative values.
    needs_direction: ClassVar[bool] = False  # No zero vectors.

    def between(self, items: np.ndarray, known: np.ndarray) -> np.ndarray:
        """result[i, j] = dist(items[i], known[j]), for two dense arrays of vectors."""
        raise NotImplementedError

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        """With `reverse`, an pairwise for dist(j, i)."""

        def block(known: np.ndarray, columns: slice) -> np.ndarray:
            a, b = (x if isinstance(x, np.ndarray) else x.toarray() for x in (vectors[columns], vectors[known]))
            found = np.asarray(self.between(b, a) if reverse else self.between(a, b), float)
            found = found if reverse else found.T
            if found.shape != (len(b), len(a)) or not (np.isfinite(found) & (found > -1e-6)).all():
                raise DataError(f"Distance '{self.name}' must give a finite number, 0 or more, for every pair.")
            apart = (found > 0) & (known[:, None] != np.arange(columns.start, columns.stop))
            return np.ascontiguousarray(np.where(apart, found, 0), np.float32)

        return PairwiseKernel(block, 512, 1024)


def distance_from(function: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Distance:
    """A distance from a function like `between`. Nothing made with it is reused, as it may change."""

    def between(_: Distance, items: np.ndarray, known: np.ndarray) -> np.ndarray:
        return function(items, known)

    name = getattr(function, "__name__", "custom").strip("<>")
    return type("Function", (Distance,), {"name": name, "between": between, "__module__": "function"})()


def _lengths(vectors: Matrix) -> np.ndarray:
    if isinstance(vectors, np.ndarray):
        return np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=float))
    return np.sqrt(vectors.power(2).sum(axis=1))


def _squared_gaps(vectors: Matrix, scale: np.ndarray, finish: Finish) -> PairwiseKernel:
    if isinstance(vectors, np.ndarray):
        return dense.squared_gaps(vectors, scale, finish)
    scaled = sp.csr_array(
        (vectors.data * np.repeat(scale, np.diff(vectors.indptr)), vectors.indices, vectors.indptr), vectors.shape
    )
    squares = scaled.power(2).sum(axis=1)
    return sparse.pairwise(finished(sparse.overlap_sums(scaled, 2 * scaled), squares, squares, finish), len(scale))


class Euclidean(Distance):
    """|x - y|"""

    name = "euclidean"
    code = "0"
    symmetric = geometric = True

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        return _squared_gaps(vectors, np.ones(vectors.shape[0]), Finish.ROOT)


class Cosine(Distance):
    """(1 - cos(x, y)) / 2"""

    name = "cosine"
    code = "1"
    symmetric = bounded = geometric = needs_direction = True

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        # Between vectors of length 1/2, this is the squared Euclidean distance.
        return _squared_gaps(vectors, 0.5 / _lengths(vectors), Finish.PLAIN)


class Jaccard(Distance):
    """1 - sum(min(x, y)) / sum(max(x, y))"""

    name = "jaccard"
    code = "2"
    symmetric = bounded = needs_counts = needs_direction = True

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        if isinstance(vectors, np.ndarray):
            return dense.jaccard(vectors)
        totals, doubled = vectors.sum(axis=1), 2 * vectors
        sums = sparse.overlap_sums(doubled, doubled, minima=True)
        return sparse.pairwise(finished(sums, totals, totals, Finish.JACCARD), len(totals))


class KullbackLeibler(Distance):
    """sum(p ln(p / q)) on smoothed vectors, with p the new item and q the known one (Eq. 29)."""

    name = "kullback-leibler"
    code = "3"
    needs_counts = needs_direction = True

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        p, order = Smoothed.of(vectors), slice(None, None, -1 if reverse else 1)
        # ln q = ln(fill) + the log ratio, and p = fill + its excess, which leaves a sparse product.
        own = (p.negative_entropy() + 1, -np.log(p.fill) - 1)[order]
        if isinstance(vectors, np.ndarray):
            return dense.products(*(p.dense(), p.log_ratios().toarray())[order], *own)
        ratios, excess = p.log_ratios(), p.with_values(p.support.data - p.fills)
        start = (p.fill, ratios.sum(axis=1))[order]
        subject, reference = (excess, ratios)[order]
        sums = sparse.overlap_sums(subject, reference, start=(start[0], start[1]))
        return sparse.pairwise(finished(sums, own[0], own[1], Finish.PLAIN), len(p.fill))


class JensenShannon(Distance):
    """KL(p, m) + KL(q, m) on smoothed vectors, with m = (p + q) / 2: not halved, no root (Eq. 30)."""

    name = "jensen-shannon"
    code = "4"
    symmetric = needs_counts = needs_direction = True

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        p = Smoothed.of(vectors)
        return dense.jensen_shannon(p.dense()) if isinstance(vectors, np.ndarray) else sparse.jensen_shannon(p)


class Aitchison(Distance):
    """|clr(p) - clr(q)| on smoothed vectors, with clr(p) = ln p - mean(ln p) (Eq. 31-32)."""

    name = "aitchison"
    code = "5"
    symmetric = needs_counts = needs_direction = True

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        ratios = Smoothed.of(vectors).log_ratios()
        totals, width = ratios.sum(axis=1), ratios.shape[1]
        if isinstance(vectors, np.ndarray):
            return Euclidean().pairwise(ratios.toarray() - totals[:, None] / width)
        squares = ratios.power(2).sum(axis=1) - totals**2 / width
        sums = sparse.overlap_sums(ratios, 2 * ratios, start=(totals, -2 * totals / width))
        return sparse.pairwise(finished(sums, squares, squares, Finish.ROOT), len(totals))


DISTANCES: Family[Distance] = Family(
    "distance", Distance, Euclidean, Cosine, Jaccard, KullbackLeibler, JensenShannon, Aitchison
)
