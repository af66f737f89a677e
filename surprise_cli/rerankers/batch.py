"""Re-ranking many lists at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from surprise_cli.core import defaults
from surprise_cli.core.kernels import kernel
from surprise_cli.core.memo import Memo
from surprise_cli.core.store import Arrays
from surprise_cli.core.threads import blocks
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged, offsets, spans
from surprise_cli.recommenders.base import Training
from surprise_cli.rerankers.base import RerankMethod
from surprise_cli.rerankers.candidates import Candidates, trend
from surprise_cli.rerankers.distances import NoDistances, distances_for
from surprise_cli.rerankers.distances.table import DistanceSource
from surprise_cli.space.distances import Cosine

_LISTS_AT_ONCE = 10_000  # It bounds the working memory.


@dataclass(frozen=True)
class Batch:
    """Lists of candidates, and a method that is ready to reorder them."""

    method: RerankMethod
    training: Training
    lists: Lists
    pool: int  # Only so many of each list's first items move.
    length: int | None  # The new lists are cut to this.
    state: Arrays
    # These two are shared with the batches that are taken from this one.
    listed: np.ndarray  # Every item that is a candidate.
    sources: Memo = field(default_factory=Memo)  # Of distances, by `needs_far`.
    needs_far: bool = False  # Whether `candidates` must have exact distances between items that are not neighbours.

    @classmethod
    def of(cls, method: RerankMethod, training: Training, lists: Lists, pool: int, length: int | None) -> Batch:
        listed = np.flatnonzero(np.bincount(lists.items.values))
        return cls(method, training, lists, pool, length, method.prepare(training), listed)

    def __len__(self) -> int:
        return len(self.lists)

    @property
    def top_n(self) -> int:
        """How many places are judged."""
        return self.length or defaults.TOP_N

    def take(self, rows: np.ndarray) -> Batch:
        return replace(self, lists=self.lists.take(rows))

    def reranked(self, weight: float) -> Lists:
        items = Ragged(offsets(self.kept_lengths), np.empty(self.kept_lengths.sum(), np.int32))
        for rows in blocks(len(self), _LISTS_AT_ONCE):
            part = self.take(np.arange(rows.start, rows.stop))
            (entries,) = part.entries([weight])
            items.values[items.span(rows)] = part.lists.items.values[entries]
        return Lists(self.lists.users, items, falling_scores(items), self.lists.times)

    def entries(self, weights: Sequence[float]) -> list[np.ndarray]:
        """For each weight: where in `lists` each item of the new lists comes from."""
        starts = self.lists.items.starts[:-1]
        unchanged = spans(starts, self.kept_lengths)
        # The method orders the pools of the users who have a history. `targets` is where those orders belong.
        rows = np.flatnonzero(self.training.ratings.have_history(self.lists.users) & (self.kept_lengths > 0))
        movable = self if len(rows) == len(self) else self.take(rows)
        moved = np.diff(movable.ordered_starts)
        targets = spans(offsets(self.kept_lengths)[rows], moved)
        found = {0.0: unchanged}
        for needs_far in (False, True):
            alike = [weight for weight in weights if weight and self.method.needs_far_distances(weight) == needs_far]
            if not alike:
                continue
            orders = self.method.order_all(replace(movable, needs_far=needs_far), alike)
            for weight, order in zip(alike, orders, strict=True):
                found[weight] = unchanged.copy()
                found[weight][targets] = np.repeat(starts[rows], moved) + order
        return [found[weight] for weight in weights]

    @cached_property
    def kept_lengths(self) -> np.ndarray:
        """Of the new lists."""
        lengths = self.lists.items.lengths
        return lengths if self.length is None else np.minimum(lengths, self.length)

    @cached_property
    def ordered_starts(self) -> np.ndarray:
        """Where each list's order begins, among those that `order_all` joins."""
        return offsets(np.minimum(self.kept_lengths, self.pool))

    def span(self, row: int) -> slice:
        """Where in `lists` one list has its pool."""
        start, stop = self.lists.items.starts[row : row + 2].tolist()
        return slice(start, min(stop, start + self.pool))

    def candidates(self, row: int) -> Candidates:
        span = self.span(row)
        scores = None if self.lists.scores is None else self.lists.scores[span]
        history = self.training.ratings.known[self.lists.users[row]]
        return Candidates(self.lists.items.values[span], scores, history, None, self.top_n, self.state, self._distances)

    @cached_property
    def _distances(self) -> DistanceSource:
        return self.sources.get(self.needs_far, lambda: self._source(self.needs_far, self.listed))

    def distances_for_serving(self, weight: float) -> DistanceSource:
        return self._source(self.method.needs_far_distances(weight), None)

    def _source(self, needs_far: bool, listed: np.ndarray | None) -> DistanceSource:
        if not self.method.reads_space:
            return NoDistances(Cosine(), {})
        return distances_for(self.training, needs_far, listed)

    def score_trends(self) -> tuple[np.ndarray, np.ndarray]:
        """For each list: whether its scores ever rise, and whether they ever fall."""
        if self.lists.scores is None:
            return np.zeros(len(self), bool), np.zeros(len(self), bool)
        return _trends(self.lists.items.starts, self.lists.scores)


def falling_scores(listed: Ragged) -> np.ndarray:
    """From k down to 1 in each list, so that anything that sorts by score keeps the new order."""
    lengths = np.repeat(listed.lengths.astype(np.int32), listed.lengths)
    return (lengths - listed.places).astype(np.float32)


@kernel
def _trends(starts: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rises = np.empty(len(starts) - 1, np.bool_)
    falls = np.empty(len(starts) - 1, np.bool_)
    for row in range(len(rises)):
        rises[row], falls[row] = trend(scores[starts[row] : starts[row + 1]])
    return rises, falls
