"""Maximal marginal relevance (Carbonell & Goldstein 1998)."""

import numpy as np

from surprise_cli.core.kernels import kernel
from surprise_cli.rerankers.base import RerankMethod
from surprise_cli.rerankers.candidates import Candidates


class Mmr(RerankMethod):
    """Each place goes to the best (1 - weight) score - weight (greatest similarity to an item above).

    Scores are taken as they are, so what a weight costs depends on their scale. A negative similarity counts as 0.
    """

    name = "mmr"
    default_weight = 0.27

    def order(self, candidates: Candidates, weight: float, length: int) -> np.ndarray:
        return _select(candidates.scores, candidates.similarities, weight, length)


@kernel
def _select(scores: np.ndarray, similarities: np.ndarray, weight: float, length: int) -> np.ndarray:
    order = np.empty(length, np.int64)
    relevance = (1 - weight) * (scores - scores[0])
    redundancy = np.zeros(len(scores))
    for place in range(length):
        best = 0
        best_value = -np.inf
        for candidate in range(len(scores)):
            value = relevance[candidate] - weight * redundancy[candidate]
            if value > best_value:
                best = candidate
                best_value = value
        order[place] = best
        relevance[best] = -np.inf
        for candidate in range(len(scores)):
            redundancy[candidate] = max(redundancy[candidate], similarities[best, candidate])
    return order
