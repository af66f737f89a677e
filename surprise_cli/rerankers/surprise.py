"""Buying surprise with accuracy, at one price for all places and all users."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from surprise_cli.core.kernels import greater, kernel, subroutine
from surprise_cli.core.store import Arrays
from surprise_cli.recommenders.base import Training
from surprise_cli.rerankers import features, worth
from surprise_cli.rerankers.base import RerankMethod
from surprise_cli.rerankers.candidates import Candidates
from surprise_cli.rerankers.distances.table import DistanceTable, fill_rows

# At a weight of a half, one spread of surprise is worth this share of a typical top item in first place.
_EXCHANGE_RATE = 0.1
_LEAST_PRICE = 1e-300  # Above 0, as a chosen item is marked by a surprise of minus infinity.


class BySurprise(RerankMethod):
    """Each place goes to the best (1 - weight) worth discount + weight surprise, given the items above it.

    Worth is the NDCG that an item is expected to bring, and the discount is NDCG's. The chosen items are then put in
    order of worth. At a weight of 1 there is only surprise, and the list is the greedy maximum.
    """

    name = "surprise"
    default_weight = 0.22

    def prepare(self, training: Training) -> Arrays:
        return features.summarise(training.ratings)

    def features(self, candidates: Candidates) -> np.ndarray:
        return features.describe(*features.arguments(candidates)).T

    def learn(self, features: Sequence[np.ndarray], gains: Sequence[np.ndarray], state: Arrays) -> Arrays:
        return worth.learn([each.T for each in features], gains)

    def adapt(self, features: Sequence[np.ndarray], state: Arrays) -> Arrays:
        return worth.units_of([each.T for each in features])

    def needs_far_distances(self, weight: float) -> bool:
        return weight == 1

    def order(self, candidates: Candidates, weight: float, length: int) -> np.ndarray:
        model = worth.arguments(candidates.state)
        return _order(features.arguments(candidates), model, float(weight), length, candidates.top_n)


@kernel
def _order(arguments: tuple[Any, ...], model: tuple[Any, ...], weight: float, length: int, top_n: int) -> np.ndarray:
    """All in one compiled call, which a request would otherwise spend much of its time entering and leaving."""
    described = features.describe(*arguments)
    worths, spread = worth.predict(described, *model)
    alone = described[features.SURPRISE]
    no_bonuses = np.zeros(len(worths))
    return select(arguments[0], worths, alone, no_bonuses, 1 - weight, price_of(weight, spread), length, top_n)


@subroutine
def price_of(weight: float, spread: float) -> float:
    return greater(weight * _EXCHANGE_RATE / spread, _LEAST_PRICE)


@kernel
def select(
    table: DistanceTable,
    worths: np.ndarray,
    alone: np.ndarray,
    bonuses: np.ndarray,
    care: float,
    price: float,
    length: int,
    top_n: int,
) -> np.ndarray:
    """`care` weighs worth, and `price` surprise plus any bonus. `alone` is the surprise against the history."""
    first_row = len(table[0]) - len(worths)
    surprise = alone.copy()
    order = np.empty(length, np.int64)
    for place in range(length):
        discount = care / np.log2(place + 2)
        best = 0
        best_value = -np.inf
        for candidate in range(len(worths)):
            value = discount * worths[candidate] + price * (surprise[candidate] + bonuses[candidate])
            if value > best_value:
                best = candidate
                best_value = value
        order[place] = best
        surprise[best] = -np.inf  # It cannot be chosen again.
        if place == length - 1:
            break
        row = first_row + best
        values = fill_rows(table, row, row + 1)
        for candidate in range(len(worths)):
            distance = values[row, candidate]
            so_far = surprise[candidate]
            surprise[candidate] = distance if distance < so_far else so_far
    if care > 0:
        # Order matters much to NDCG and little to surprise. A whole list is sorted a page at a time.
        for start in range(0, length, top_n):
            _sort_by_worth(order[start : start + top_n], worths)
    return order


@kernel
def _sort_by_worth(page: np.ndarray, worths: np.ndarray) -> None:
    """An insertion sort, as the page is nearly in order. Ties keep the base order."""
    for place in range(1, len(page)):
        item = page[place]
        while place > 0 and (worths[page[place - 1]], item) < (worths[item], page[place - 1]):
            page[place] = page[place - 1]
            place -= 1
        page[place] = item
