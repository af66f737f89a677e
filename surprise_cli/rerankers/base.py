"""What every way of re-ranking declares."""

from collections.abc import Sequence
from typing import ClassVar, Protocol

import numpy as np

from surprise_cli.core.components import Component
from surprise_cli.core.errors import DataError
from surprise_cli.core.kernels import kernel
from surprise_cli.core.store import Arrays
from surprise_cli.core.threads import progress
from surprise_cli.data.lists import Lists
from surprise_cli.recommenders.base import Training
from surprise_cli.rerankers.candidates import Candidates


class Pools(Protocol):
    """Many lists of candidates, as `order_all` is given them."""

    @property
    def training(self) -> Training: ...
    @property
    def lists(self) -> Lists: ...
    @property
    def pool(self) -> int: ...
    @property
    def length(self) -> int | None: ...
    @property
    def ordered_starts(self) -> np.ndarray: ...
    def candidates(self, row: int) -> Candidates: ...


class RerankMethod(Component):
    """The base of every re-ranker. For your own, set `name` and write `order`; fields become its parameters.

    The command, configs, the budget, the sweep and serving then all work with it. They never ask it about a weight of
    0, or about a user with no history: those lists stay as they are.

    Attributes:
        name: What tables call it.
        default_weight: The weight when there is neither a weight nor a budget.
        reads_space: Whether it reads any distance. If not, its items need no vectors.
        reads_scores: Whether it reads the scores, so that lists without usable ones are worth a notice.

    Example:
        >>> import numpy as np
        >>> import surprise_cli
        >>> class Farthest(surprise_cli.RerankMethod):
        ...     name = "farthest"
        ...     def order(self, candidates, weight, length):
        ...         blend = (1 - weight) * candidates.scores + weight * candidates.surprise
        ...         return np.argsort(-blend, kind="stable")
        >>> ratings = {"ann": ["a"], "bob": ["a", "b"], "cat": ["c"]}
        >>> surprise_cli.rerank(ratings, {"ann": ["b", "c"]}, by=Farthest(), weight=1).lists.item_id.tolist()
        ['c', 'b']
    """

    default_weight: ClassVar[float] = 0.1
    reads_space: ClassVar[bool] = True
    reads_scores: ClassVar[bool] = True
    reads_topics: ClassVar[bool] = False  # If so, a sweep leaves it out where items have none.
    reads_times: ClassVar[bool] = False  # Whether a single request gives it `candidates.times`.

    def order(self, candidates: Candidates, weight: float, length: int) -> np.ndarray:
        """Reorder one list.

        Args:
            candidates: The list, and its user's history.
            weight: Above 0 and at most 1. The greater it is, the less the base order should count.
            length: How many items are wanted; never more than there are.

        Returns:
            The places in `candidates`, from 0, of at least `length` of them, best first.
        """
        raise NotImplementedError

    def prepare(self, training: Training) -> Arrays:
        """Arrays to keep from the ratings, such as a value for each item. They become `candidates.state`."""
        return {}

    def features(self, candidates: Candidates) -> np.ndarray:
        """For a method that learns from held-out ratings: an array with a row for each candidate."""
        raise NotImplementedError

    def learn(self, features: Sequence[np.ndarray], gains: Sequence[np.ndarray], state: Arrays) -> Arrays:
        """More arrays for `candidates.state`.

        Args:
            features: What `features` gave for each of some users.
            gains: For each of those users, what each candidate would add to NDCG in first place: 0 unless held out.
            state: What `prepare` gave.
        """
        raise NotImplementedError

    def adapt(self, features: Sequence[np.ndarray], state: Arrays) -> Arrays:
        """Changes to what was learnt, given the features of lists from a recommender that has since had more data."""
        return {}

    @property
    def learns(self) -> bool:
        return type(self).learn is not RerankMethod.learn

    def needs_far_distances(self, weight: float) -> bool:
        """If not, it may be given distances that are exact only between near neighbours, which is far quicker."""
        return True

    def order_all(self, batch: Pools, weights: Sequence[float]) -> list[np.ndarray]:
        """For each weight, the orders of all the lists, joined. Override this only to do the same work faster."""
        starts = batch.ordered_starts
        orders = [np.empty(starts[-1], np.int32) for _ in weights]
        for row in progress(range(len(batch.lists)), f"re-ranking by {self.name}"):
            candidates = batch.candidates(row)
            start, stop = starts[row : row + 2].tolist()
            for order, weight in zip(orders, weights, strict=True):
                order[start:stop] = checked_order(self, candidates, weight, stop - start)
        return orders


def checked_order(method: RerankMethod, candidates: Candidates, weight: float, length: int) -> np.ndarray:
    """Exactly `length` distinct places, or an error: a plug-in's mistake must not lose or repeat an item."""
    order = np.asarray(method.order(candidates, weight, length))
    if order.ndim == 1 and order.dtype.kind in "iu" and len(order) >= length:
        order = order[:length].astype(np.int64, copy=False)
        if _are_distinct_places(order, len(candidates.items)):
            return order
    raise DataError(
        f"Re-ranker '{method.name}' must give at least {length} distinct places among the candidates, as whole "
        f"numbers from 0 to {len(candidates.items) - 1}."
    )


@kernel
def _are_distinct_places(order: np.ndarray, count: int) -> bool:
    is_taken = np.zeros(count, np.bool_)
    for place in order:
        if not 0 <= place < count or is_taken[place]:
            return False
        is_taken[place] = True
    return True
