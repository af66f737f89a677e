"""The six distances of Lima (2019), section 2.6, and the base for your own."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.components import Component
from surprise_cli.core.errors import DataError
from surprise_cli.core.families import Family
from surprise_cli.data.vectors import Matrix
from surprise_cli.space import dense, sparse, sparse_mixtures
from surprise_cli.space.chosen_pairs import (
    AS_GIVEN,
    LOGARITHMS,
    SCALED,
    Formula,
    PairFunction,
    Rounding,
    dense_pairs,
    sparse_pairs,
)
from surprise_cli.space.pairwise import DOUBLE_NOISE, Expansion, OwnTerms, PairwiseKernel
from surprise_cli.space.smoothing import Smoothed


class Distance(Component):
    """How surprising an item is to someone who knows another, from their two vectors.

    For your own, set `name` and write `between`. Fields that you annotate become parameters, as in any pydantic model.
    A distance need not be symmetric, nor obey the triangle inequality.

    Attributes:
        name: What configs, tables and errors call it.
        symmetric: Whether dist(i, j) is dist(j, i). The limits' proofs rely on it, so leave it false if in doubt.
        bounded: Whether it is at most 1. Item-kNN's similarity is then 1 - d, and otherwise 1 / (1 + d).
        geometric: Whether it takes a model's weighted vectors, such as TF-IDF, in place of raw counts.
        needs_counts: Whether to refuse vectors with a negative value.
        needs_direction: Whether to refuse vectors that are all zeros.

    Examples:
        >>> import numpy as np
        >>> class Manhattan(Distance):
        ...     name = "manhattan"
        ...     symmetric = True
        ...
        ...     def between(self, items, known):
        ...         return np.abs(items[:, None] - known[None]).sum(axis=2)
        >>> Manhattan().between(np.array([[0.0, 1.0], [2.0, 2.0]]), np.array([[0.0, 0.0]]))
        array([[1.],
               [4.]])
    """

    symmetric: ClassVar[bool] = False
    bounded: ClassVar[bool] = False
    geometric: ClassVar[bool] = False
    needs_counts: ClassVar[bool] = False
    needs_direction: ClassVar[bool] = False

    def between(self, items: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The distance from each of some items to each of some known ones. It is called on several threads at once.

        Args:
            items: Shape (n, dimensions), a vector in each row. Sparse vectors arrive dense.
            known: Shape (m, dimensions), likewise.

        Returns:
            Shape (n, m), where [i, j] is dist(items[i], known[j]): finite, and 0 or more. An item's distance to itself
            counts as 0.
        """
        raise NotImplementedError

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        """What works out blocks of dist(i, j) between the rows of `vectors`; with `reverse`, of dist(j, i)."""

        def block(known: np.ndarray, columns: slice) -> np.ndarray:
            of_items = as_dense(vectors[columns])
            of_known = as_dense(vectors[known])
            if reverse:
                found = np.asarray(self.between(of_known, of_items), float)
            else:
                found = np.asarray(self.between(of_items, of_known), float).T
            if found.shape != (len(of_known), len(of_items)) or not (np.isfinite(found) & (found > -1e-6)).all():
                raise DataError(f"Distance '{self.name}' must give a finite number, 0 or more, for every pair.")
            apart = (found > 0) & (known[:, None] != np.arange(columns.start, columns.stop))
            return np.ascontiguousarray(np.where(apart, found, 0), np.float32)

        return PairwiseKernel(block, 512, 1024)


def as_dense(values: Matrix) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.toarray()


def as_similarities(distance: Distance, distances: np.ndarray) -> np.ndarray:
    """The cosine itself; 1 - d for another distance of at most 1; and else 1 / (1 + d)."""
    if isinstance(distance, Cosine):
        return 1 - 2 * distances
    return 1 - distances if distance.bounded else 1 / (1 + distances)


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


def _sparse_gaps(
    vectors: sp.csr_array, formula: Formula, rounding: Rounding, farthest: float | None = None
) -> PairwiseKernel:
    squares = vectors.power(2).sum(axis=1)
    terms = OwnTerms(squares, DOUBLE_NOISE * squares)
    expansion = Expansion(formula, terms, terms, sparse_pairs(formula, rounding, vectors))
    return sparse.OverlapSums(vectors, 2 * vectors).pairwise(expansion, farthest)


class Euclidean(Distance):
    """|x - y|"""

    name = "euclidean"
    code = "0"
    symmetric = geometric = True

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        if isinstance(vectors, np.ndarray):
            return dense.squared_gaps(vectors, np.ones(len(vectors)), Formula.GAP, AS_GIVEN)
        return _sparse_gaps(vectors, Formula.GAP, AS_GIVEN)


class Cosine(Distance):
    """(1 - cos(x, y)) / 2"""

    name = "cosine"
    code = "1"
    symmetric = bounded = geometric = needs_direction = True

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        # Between vectors of length 1/2, this is the squared Euclidean distance.
        scale = 0.5 / _lengths(vectors)
        if isinstance(vectors, np.ndarray):
            return dense.squared_gaps(vectors, scale, Formula.SQUARED_GAP, SCALED)
        values = vectors.data * np.repeat(scale, np.diff(vectors.indptr))
        scaled = sp.csr_array((values, vectors.indices, vectors.indptr), vectors.shape)
        farthest = 0.5 if (values >= 0).all() else None
        return _sparse_gaps(scaled, Formula.SQUARED_GAP, SCALED, farthest)


class Jaccard(Distance):
    """1 - sum(min(x, y)) / sum(max(x, y))"""

    name = "jaccard"
    code = "2"
    symmetric = bounded = needs_counts = needs_direction = True

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        if isinstance(vectors, np.ndarray):
            return dense.jaccard(vectors)
        totals = vectors.sum(axis=1)
        terms = OwnTerms(totals, DOUBLE_NOISE * totals)
        expansion = Expansion(Formula.JACCARD, terms, terms, sparse_pairs(Formula.JACCARD, AS_GIVEN, vectors))
        doubled = 2 * vectors
        return sparse.OverlapSums(doubled, doubled, minima=True).pairwise(expansion, farthest=1.0)


class KullbackLeibler(Distance):
    """sum(p ln(p / q)) on smoothed vectors, with p the new item and q the known one (Eq. 29)."""

    name = "kullback-leibler"
    code = "3"
    needs_counts = needs_direction = True

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        def ordered[T](of_p: T, of_q: T) -> tuple[T, T]:
            """As (of the items, of the known)."""
            return (of_q, of_p) if reverse else (of_p, of_q)

        def expansion(direct: PairFunction) -> Expansion:
            return Expansion(Formula.KULLBACK_LEIBLER, *terms, lambda items, known: direct(*ordered(items, known)))

        # ln q = ln(fill) + the log ratio, and p = fill + its excess, which leaves a sparse product.
        p = Smoothed.of(vectors)
        ratios = p.log_ratios()
        negative_entropy = p.negative_entropy()
        log_fill = np.log(p.fill)
        terms = ordered(
            OwnTerms(negative_entropy, DOUBLE_NOISE * (1 - negative_entropy)),
            OwnTerms(-log_fill, DOUBLE_NOISE * (1 - log_fill)),
        )
        if isinstance(vectors, np.ndarray):
            values = p.dense()
            direct = dense_pairs(Formula.KULLBACK_LEIBLER, SCALED, values)
            return dense.products(*ordered(values, ratios.toarray()), expansion(direct))
        excess = p.with_values(p.support.data - p.fills)
        sums = sparse.OverlapSums(*ordered(excess, ratios), start=ordered(p.fill, ratios.sum(axis=1)))
        return sums.pairwise(expansion(sparse_pairs(Formula.KULLBACK_LEIBLER, SCALED, p.support, p.fill)))


class JensenShannon(Distance):
    """KL(p, m) + KL(q, m) on smoothed vectors, with m = (p + q) / 2: not halved, no root (Eq. 30)."""

    name = "jensen-shannon"
    code = "4"
    symmetric = needs_counts = needs_direction = True

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        p = Smoothed.of(vectors)
        if isinstance(vectors, np.ndarray):
            return dense.jensen_shannon(p.dense())
        return sparse_mixtures.jensen_shannon(p)


class Aitchison(Distance):
    """|clr(p) - clr(q)| on smoothed vectors, with clr(p) = ln p - mean(ln p) (Eq. 31-32)."""

    name = "aitchison"
    code = "5"
    symmetric = needs_counts = needs_direction = True

    def pairwise(self, vectors: Matrix, reverse: bool = False) -> PairwiseKernel:
        p = Smoothed.of(vectors)
        ratios = p.log_ratios()
        totals = ratios.sum(axis=1)
        width = ratios.shape[1]
        means = totals / width
        if isinstance(vectors, np.ndarray):
            return dense.squared_gaps(ratios.toarray() - means[:, None], np.ones(len(means)), Formula.GAP, LOGARITHMS)
        squares = ratios.power(2).sum(axis=1)
        terms = OwnTerms(squares - totals**2 / width, DOUBLE_NOISE * (squares + DOUBLE_NOISE))
        centred = p.with_values(ratios.data - np.repeat(means, np.diff(ratios.indptr)))
        expansion = Expansion(Formula.GAP, terms, terms, sparse_pairs(Formula.GAP, LOGARITHMS, centred, -means))
        return sparse.OverlapSums(ratios, 2 * ratios, start=(totals, -2 * means)).pairwise(expansion)


DISTANCES: Family[Distance] = Family(
    "distance", Distance, Euclidean, Cosine, Jaccard, KullbackLeibler, JensenShannon, Aitchison
)
