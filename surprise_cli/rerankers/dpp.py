"""A determinantal point process, by the fast greedy search of Chen et al. (2018)."""

import numpy as np
from pydantic import Field

from surprise_cli.core.kernels import kernel
from surprise_cli.rerankers.base import RerankMethod
from surprise_cli.rerankers.candidates import Candidates

_SPANNED = 1e-6  # An item with less of itself left than this lies in the span of those above it.


class Dpp(RerankMethod):
    """Each place goes to the item that most raises det(q S q), where q = exp((1 - weight) scale z).

    S holds the similarities between the listed items, and z their scores, standardised within the list.
    """

    name = "dpp"
    default_weight = 0.85

    scale: float = Field(1, gt=0, le=1e6, description="Raise it if even the least weight costs too much.")

    def order(self, candidates: Candidates, weight: float, length: int) -> np.ndarray:
        return _select(candidates.scores, candidates.similarities, (1 - weight) * self.scale, length)


@kernel
def _select(scores: np.ndarray, similarities: np.ndarray, sharpness: float, length: int) -> np.ndarray:
    """Grows a Cholesky factor of S. An item multiplies the determinant by q^2 times its `residual`."""
    count = len(scores)
    spread = scores.std()
    # Measured from the top score, q^2 is at most 1. The floor keeps it from vanishing.
    quality = np.exp(np.maximum(2 * sharpness * (scores - scores[0]) / (spread if spread > 0 else 1.0), -600))
    residual = np.ones(count)
    factor = np.zeros((length, count))
    order = np.empty(length, np.int64)
    for place in range(length):
        best = 0
        best_value = 0.0
        for candidate in range(count):
            value = quality[candidate] * max(residual[candidate], _SPANNED)
            if value > best_value:
                best = candidate
                best_value = value
        order[place] = best
        quality[best] = 0
        if residual[best] <= _SPANNED:
            continue
        row = factor[place]
        for candidate in range(count):
            row[candidate] = similarities[best, candidate]
        for earlier in range(place):
            shared = factor[earlier, best]
            for candidate in range(count):
                row[candidate] -= shared * factor[earlier, candidate]
        pivot = np.sqrt(residual[best])
        for candidate in range(count):
            row[candidate] /= pivot
            residual[candidate] -= row[candidate] ** 2
    return order
