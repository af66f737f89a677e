"""Drawing candidates and keeping the best of them (Lima 2019, Algorithm 4, lines 7-8)."""

import numpy as np

from surprise_cli.core.errors import DataError
from surprise_cli.core.kernels import kernel
from surprise_cli.core.seeds import below, scramble
from surprise_cli.data.ragged import Ragged


def best_items(
    scores: np.ndarray, closed: np.ndarray, seeds: np.ndarray, candidates: int | None, top_n: int
) -> tuple[Ragged, np.ndarray]:
    """For each row, the `top_n` of so many open items drawn at random, and their scores. Ties go to the lower id."""
    items = np.full((len(scores), min(top_n, scores.shape[1])), -1, np.int32)
    values = np.empty(items.shape, np.float32)
    if not _select(
        np.require(scores, requirements=["C", "W"]), closed, seeds, candidates or scores.shape[1], items, values
    ):
        raise DataError("A recommender gave a score of NaN. Use -inf to rank an item last.")
    return Ragged.from_padded(items), values[items >= 0]


@kernel
def _select(
    scores: np.ndarray, closed: np.ndarray, seeds: np.ndarray, candidates: int, items: np.ndarray, values: np.ndarray
) -> bool:
    pool, k = np.empty(scores.shape[1] + 1, np.uint32), items.shape[1]
    for u in range(len(scores)):
        row, shut, size, held, worst = scores[u], closed[u], np.uint64(0), 0, np.float32(-np.inf)
        for i in range(len(row)):
            pool[size] = i
            size += np.uint64(not shut[i])
        count = np.int64(size)
        for n in range(candidates if candidates < count else count):
            item = pool[n]
            if candidates < count:  # One step of a Fisher-Yates shuffle.
                other = n + below(scramble(seeds[u] + np.uint64(n)), count - n)
                item, pool[other] = pool[other], item
            score = row[item]
            if score < worst:
                continue
            if score != score:
                return False
            place = held
            while place and (
                values[u, place - 1] < score or (values[u, place - 1] == score and items[u, place - 1] > item)
            ):
                if place < k:
                    items[u, place], values[u, place] = items[u, place - 1], values[u, place - 1]
                place -= 1
            if place < k:
                items[u, place], values[u, place], held = item, score, min(held + 1, k)
                worst = values[u, k - 1] if held == k else worst
    return True
