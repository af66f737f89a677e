"""One list of candidates, as a re-ranker sees it."""

import numpy as np

from surprise_cli.core.kernels import kernel
from surprise_cli.core.store import Arrays
from surprise_cli.rerankers.distances.table import DistanceSource, DistanceTable, whole_rows
from surprise_cli.space.distances import as_similarities

_LARGEST_SCORE = 1e100  # Its square is still finite.
_NO_ITEMS = np.empty(0, np.int32)


class Candidates:
    """One user's candidates, in the base order. Items are positions in the catalogue, in the order of their ids.

    Distances are worked out when they are first read.

    Attributes:
        items: The n candidates.
        scores: Theirs, finite and never rising. A list with no usable scores gets 1 / log2(rank + 1).
        has_scores: Whether the scores are the recommender's own.
        history: The h items that the user knows, in rising order; at least one.
        times: When each of those became known; only in a single request, and for a method that `reads_times`.
        top_n: How many of the first places are judged.
        state: What the method's `prepare` and `learn` returned.
    """

    __slots__ = "_distances _similarities _table has_scores history items scores state times top_n".split()

    def __init__(
        self,
        items: np.ndarray,
        scores: np.ndarray | None,
        history: np.ndarray,
        times: np.ndarray | None,
        top_n: int,
        state: Arrays,
        distances: DistanceSource,
    ) -> None:
        self.items = items
        self.scores = np.full(len(items), np.nan) if scores is None else scores.astype(float)
        self.has_scores = _make_usable(self.scores)
        self.history = history
        self.times = times
        self.top_n = top_n
        self.state = state
        self._distances = distances
        self._table: DistanceTable | None = None
        self._similarities: np.ndarray | None = None

    @property
    def table(self) -> DistanceTable:
        """Every distance, in the form that kernels read."""
        if self._table is None:
            self._table = self._distances.table(self.history, self.items)
        return self._table

    @property
    def to_history(self) -> np.ndarray:
        """h by n: how surprising each candidate is to someone who knows each item of the history."""
        return whole_rows(self.table, 0, len(self.history))

    @property
    def surprise(self) -> np.ndarray:
        """Each candidate's distance to the nearest item of the history."""
        return self.to_history.min(axis=0)

    @property
    def among(self) -> np.ndarray:
        """n by n: entry [j, i] is how surprising candidate i is to someone who knows candidate j."""
        if self._table is None:
            return whole_rows(self._distances.table(_NO_ITEMS, self.items), 0, len(self.items))
        return whole_rows(self._table, len(self.history), len(self.history) + len(self.items))

    @property
    def similarities(self) -> np.ndarray:
        """`among` as similarities: the cosine; 1 - d for another distance of at most 1; and else 1 / (1 + d)."""
        if self._similarities is None:
            self._similarities = as_similarities(self._distances.distance, self.among)
        return self._similarities


@kernel
def trend(scores: np.ndarray) -> tuple[bool, bool]:
    """Whether the finite scores ever rise down the list, and whether they ever fall."""
    rises = False
    falls = False
    above = np.nan
    for score in scores:
        if np.isfinite(score):
            rises |= score > above
            falls |= score < above
            above = score
    return rises, falls


@kernel
def _make_usable(scores: np.ndarray) -> bool:
    """Mend the scores in place. False if they all tie or contradict the order, and ranks had to stand in."""
    rises, falls = trend(scores)
    if rises or not falls:
        for place in range(len(scores)):
            scores[place] = 1 / np.log2(place + 2)
        return False
    # A score that is missing or infinite ties with the one above it, or at the top with the first that is finite.
    above = np.nan
    for place in range(len(scores) - 1, -1, -1):
        if np.isfinite(scores[place]):
            above = scores[place]
    for place in range(len(scores)):
        if np.isfinite(scores[place]):
            above = scores[place]
        scores[place] = min(max(above, -_LARGEST_SCORE), _LARGEST_SCORE)
    return True
