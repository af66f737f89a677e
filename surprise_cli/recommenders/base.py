"""What a recommender is given, and what it returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surprise_cli.core.components import Component
from surprise_cli.core.errors import DataError
from surprise_cli.core.seeds import draws
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.data.lists import Availability, Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.recommenders.selection import best_items
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.spaces import Space
from surprise_cli.space.spec import SpaceSpec

# From positions of users to a score for each of them and each item. Higher is better.
Scorer = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Training:
    """All that a recommender may learn from. Held-out ratings are not in it."""

    spaces: SpaceCache
    spec: SpaceSpec | None
    seed: int

    @property
    def ratings(self) -> Ratings:
        return self.spaces.dataset.ratings

    @cached_property
    def space(self) -> Space:
        assert self.spec, "a recommender that reads a space says so in `resolved`"
        return self.spaces.space(self.spec)


@dataclass(frozen=True)
class Request:
    """Lists of `top_n` for these users, out of so many random unknown items, or all of them (None)."""

    users: np.ndarray
    top_n: int
    candidates: int | None = None
    availability: Availability | None = None
    known: Ragged | None = None  # What each knows, where that is not all that they rated.

    def take(self, rows: slice) -> "Request":
        availability, known = (self.availability and self.availability.take(rows), self.known and self.known.take(rows))
        return Request(self.users[rows], self.top_n, self.candidates, availability, known)


class Recommender(Component):
    """For your own, set `name` and write `fit`."""

    def resolved(self, measured: SpaceSpec) -> tuple["Recommender", SpaceSpec | None]:
        """The algorithm at work and the space that it reads, when surprise is `measured` in this one.

        Configs that resolve alike share their lists.
        """
        return self, None

    def fit(self, training: Training) -> Scorer:
        raise NotImplementedError

    def recommend(self, training: Training, request: Request) -> Lists:
        return Lists.joined([top(training, part, scores) for part, scores in self.scores(training, request)])

    def scores(self, training: Training, request: Request) -> Iterator[tuple[Request, np.ndarray]]:
        """Fit once, then score as many users at a time as the memory budget allows."""
        scorer, size = self.fit(training), training.spaces.size
        for rows in blocks(len(request.users), users_at_once(training.spaces)):
            part = request.take(rows)
            scores = np.asarray(scorer(part.users), np.float32)
            if scores.shape != (len(part.users), size):
                raise DataError(f"Algorithm '{self.name}' must score every item for every user asked.")
            yield part, scores


def users_at_once(spaces: SpaceCache) -> int:
    return max(spaces.memory // 16 // (4 * spaces.size), 1)


def top(training: Training, request: Request, scores: np.ndarray) -> Lists:
    """Each user's best candidates. Every config draws the same candidates for a user."""
    ratings = training.ratings
    seeds = draws(ratings.users.hashes[request.users], training.seed, "candidates")

    def choose(rows: slice) -> Lists:
        part = request.take(rows)
        known = part.known or ratings.known.take(part.users)
        closed = part.availability.absent() if part.availability else np.zeros(scores[rows].shape, bool)
        closed[known.owners, known.values] = True
        return Lists(part.users, *best_items(scores[rows], closed, seeds[rows], request.candidates, request.top_n))

    return Lists.joined(parallel_map(choose, blocks(len(request.users), max(2**21 // scores.shape[1], 8))))


def products(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """users @ items.T, in fixed blocks so that no sum depends on the number of threads."""
    out = np.empty((len(users), len(items)), np.float32)

    def fill(rows: slice) -> None:
        out[rows] = users[rows] @ items.T

    parallel_map(fill, blocks(len(users), int(np.clip(2**22 // len(items), 32, 256))))
    return out
