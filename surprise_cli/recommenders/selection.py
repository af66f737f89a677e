"""Drawing candidates and keeping the best of them (Lima 2019, Algorithm 4, lines 7-8)."""

import numpy as np

from surprise_cli.core.errors import DataError
from surprise_cli.core.kernels import lean_kernel, lesser
from surprise_cli.core.seeds import below, scramble
from surprise_cli.data.ragged import Ragged


def best_items(
    scores: np.ndarray, closed: np.ndarray, seeds: np.ndarray, candidates: int | None, top_n: int
) -> tuple[Ragged, np.ndarray]:
    """For each row, the `top_n` of so many open items drawn at random, and their scores. Ties go to the lower id."""
    users, size = scores.shape
    items = np.full((users, min(top_n, size)), -1, np.int32)
    values = np.empty(items.shape, np.float32)
    scores = np.require(scores, requirements=["C", "W"])
    pool = np.empty(size + 1, np.uint32)
    if not _select(scores, closed, seeds, candidates or size, pool, items, values):
        raise DataError("A recommender gave a score of NaN. Use -inf to rank an item last.")
    return Ragged.from_padded(items), values[items >= 0]


@lean_kernel
def _select(
    scores: np.ndarray,
    closed: np.ndarray,
    seeds: np.ndarray,
    candidates: int,
    pool: np.ndarray,
    items: np.ndarray,
    values: np.ndarray,
) -> bool:
    """Fill `items` and `values`, best first. False if a candidate's score is NaN."""
    k = items.shape[1]
    for u in range(len(scores)):
        on_offer = 0
        for i in range(scores.shape[1]):
            pool[np.uint64(on_offer)] = i
            on_offer += not closed[u, i]

        held = 0
        worst = np.float32(-np.inf)
        for n in range(lesser(candidates, on_offer)):
            item = pool[n]
            if candidates < on_offer:  # One step of a Fisher-Yates shuffle.
                other = n + below(scramble(seeds[u] + np.uint64(n)), on_offer - n)
                item, pool[other] = pool[other], item
            score = scores[u, item]
            if score < worst:
                continue
            if score != score:
                return False
            place = held
            while place:
                above = values[u, place - 1]
                if above > score or (above == score and items[u, place - 1] < item):
                    break
                if place < k:
                    items[u, place] = items[u, place - 1]
                    values[u, place] = above
                place -= 1
            if place < k:
                items[u, place] = item
                values[u, place] = score
                held = lesser(held + 1, k)
                if held == k:
                    worst = values[u, k - 1]
    return True
