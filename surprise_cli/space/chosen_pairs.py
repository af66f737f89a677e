"""Distances of chosen pairs, summed feature by feature. No term is negative, so nothing cancels.

The quick formulas in `pairwise` subtract large sums, and send here each pair that they cannot resolve.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.kernels import lean_regrouping_kernel, regrouping_subroutine
from surprise_cli.space.logarithms import log

# dist(items[e], known[e]) for each e, from those two arrays.
type PairFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Formula(IntEnum):
    SQUARED_GAP = 0
    GAP = 1
    JACCARD = 2
    KULLBACK_LEIBLER = 3
    JENSEN_SHANNON = 4


class Rounding(NamedTuple):
    """How far apart two values may be that were equal before they were scaled, or their logarithms taken."""

    relative: float = 0.0
    absolute: float = 0.0


AS_GIVEN = Rounding()
SCALED = Rounding(relative=1e-14)
LOGARITHMS = Rounding(absolute=1e-13)


def dense_pairs(
    formula: Formula, rounding: Rounding, vectors: np.ndarray, scale: np.ndarray | None = None
) -> PairFunction:
    """Between rows of `vectors`, each times its `scale`."""
    scale = np.ones(len(vectors)) if scale is None else scale

    def pairs(items: np.ndarray, known: np.ndarray) -> np.ndarray:
        out = np.empty(len(items), np.float32)
        _dense_pairs(int(formula), rounding, vectors, scale, items, known, out)
        return out

    return pairs


def sparse_pairs(
    formula: Formula, rounding: Rounding, vectors: sp.csr_array, fill: np.ndarray | None = None
) -> PairFunction:
    """Between rows of `vectors`, whose indices are sorted. Where row i stores nothing, its value is `fill[i]`."""
    size, width = vectors.shape
    fill = np.zeros(size) if fill is None else fill

    def pairs(items: np.ndarray, known: np.ndarray) -> np.ndarray:
        out = np.empty(len(items), np.float32)
        rows = vectors.indptr, vectors.indices, vectors.data, fill, width
        _sparse_pairs(int(formula), rounding, *rows, items, known, out)
        return out

    return pairs


@lean_regrouping_kernel
def _dense_pairs(
    formula: int,
    rounding: Rounding,
    vectors: np.ndarray,
    scale: np.ndarray,
    items: np.ndarray,
    known: np.ndarray,
    out: np.ndarray,
) -> None:
    for e in range(len(out)):
        i = items[e]
        j = known[e]
        total = 0.0
        both = 0.0
        if formula <= Formula.GAP.value:
            total = squared_gap(vectors, scale, i, j, rounding)
        else:
            for f in range(vectors.shape[1]):
                total += _term(formula, vectors[i, f], vectors[j, f], rounding)
                both += vectors[i, f] + vectors[j, f]
        out[e] = _distance(formula, total, both)


@lean_regrouping_kernel
def _sparse_pairs(
    formula: int,
    rounding: Rounding,
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    fill: np.ndarray,
    width: int,
    items: np.ndarray,
    known: np.ndarray,
    out: np.ndarray,
) -> None:
    for e in range(len(out)):
        i = items[e]
        j = known[e]
        a = starts[i]
        b = starts[j]
        total = 0.0
        both = 0.0
        in_neither = width
        while a < starts[i + 1] or b < starts[j + 1]:
            next_of_i = features[a] if a < starts[i + 1] else width
            next_of_j = features[b] if b < starts[j + 1] else width
            x = values[a] if next_of_i <= next_of_j else fill[i]
            y = values[b] if next_of_j <= next_of_i else fill[j]
            a += next_of_i <= next_of_j
            b += next_of_j <= next_of_i
            total += _term(formula, x, y, rounding)
            both += x + y
            in_neither -= 1
        total += in_neither * _term(formula, fill[i], fill[j], rounding)
        out[e] = _distance(formula, total, both)


@regrouping_subroutine
def squared_gap(vectors: np.ndarray, scale: np.ndarray, i: int, j: int, rounding: Rounding) -> float:
    """|x - y|^2 between two rows of `vectors`, each times its `scale`."""
    total = 0.0
    for f in range(vectors.shape[1]):
        gap = _gap(vectors[i, f] * scale[i], vectors[j, f] * scale[j], rounding)
        total += gap * gap
    return total


@regrouping_subroutine
def _gap(x: float, y: float, rounding: Rounding) -> float:
    gap = abs(x - y)
    return gap if gap > rounding.relative * abs(x) + rounding.absolute else 0.0


@regrouping_subroutine
def _term(formula: int, x: float, y: float, rounding: Rounding) -> float:
    gap = _gap(x, y, rounding)
    if formula <= Formula.GAP.value:
        return gap * gap
    if formula == Formula.JACCARD.value:
        return gap
    if formula == Formula.KULLBACK_LEIBLER.value:
        divergence = _divergence(x, y)
    else:
        divergence = _divergence(x, (x + y) / 2) + _divergence(y, (x + y) / 2)
    return divergence if gap else 0.0


@regrouping_subroutine
def _divergence(p: float, q: float) -> float:
    """p ln(p / q) - p + q. The last two terms sum to nothing over two distributions."""
    s = (p - q) / (p + q)
    z = s * s
    series = (p + q) * z * (1 + (s + z) * (1 / 3 + z * (1 / 5 + z / 7)))
    return series if z < 1e-4 else p * log(p / q) - p + q


@regrouping_subroutine
def _distance(formula: int, total: float, both: float) -> float:
    """From the sum of the terms, and the sum of both vectors."""
    if formula == Formula.GAP.value:
        return np.sqrt(total)
    if formula == Formula.JACCARD.value:
        return 2 * total / (both + total)
    return total
