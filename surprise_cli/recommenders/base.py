"""What a recommender is given, and what it returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from surprise_cli.core.components import Component
from surprise_cli.core.errors import DataError
from surprise_cli.core.hashing import digest
from surprise_cli.core.memo import footprint
from surprise_cli.core.seeds import draws
from surprise_cli.core.store import Arrays
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.data.lists import Availability, Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.recommenders.selection import best_items
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.spaces import Space
from surprise_cli.space.spec import SpaceSpec

# From positions of users to an array of those users by all items. Higher is better.
type Scorer = Callable[[np.ndarray], np.ndarray]
_USERS_CHECKED = 64


@dataclass(frozen=True)
class Training:
    """All that a recommender may learn from. Held-out ratings are not in it.

    Attributes:
        ratings: `ratings.matrix()` is the sparse matrix of users by items, `ratings.matrix(binary=True)` the same
            with ones, and `ratings.popularity` each item's count of users. Rows and columns are positions, in the
            order of the ids.
        seed: The config's seed, for any randomness.
        space: The distances between items, for a recommender whose `resolved` asks for them.
    """

    spaces: SpaceCache
    spec: SpaceSpec | None
    seed: int

    @property
    def ratings(self) -> Ratings:
        return self.spaces.dataset.ratings

    @property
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
    ties_allowed: bool = False  # A yardstick is wanted even where every item is as popular as the next.

    def take(self, rows: slice) -> Request:
        availability = None if self.availability is None else self.availability.take(rows)
        known = None if self.known is None else self.known.take(rows)
        return replace(self, users=self.users[rows], availability=availability, known=known)

    def parts(self, spaces: SpaceCache) -> list[Request]:
        """As many users at a time as the memory budget has scores for."""
        size = spaces.memory // 16 // (4 * spaces.size)
        return [self.take(rows) for rows in blocks(len(self.users), size)]


# What a fitted algorithm is to the rest of the package.
type ListMaker = Callable[[Request], Lists]


class TiedScores(DataError):
    """An algorithm cannot tell any two items apart, so its lists would be the lowest ids."""


class Recommender(Component):
    """The base of every algorithm. For your own, set `name` and write `fit`; fields become its parameters.

    Attributes:
        name: What tables call it.
        version: Set it, to anything, to let later runs reuse its lists; change it when they would differ.

    Example:
        >>> import numpy as np
        >>> import surprise_cli
        >>> class Obscure(surprise_cli.Recommender):
        ...     name = "obscure"
        ...     def fit(self, training):
        ...         scores = -training.ratings.popularity
        ...         return lambda users: np.tile(scores, (len(users), 1))
        >>> evaluator = surprise_cli.Evaluator({"ann": ["a"], "bob": ["a", "b", "c"], "cat": ["b"]})
        >>> evaluator.recommend(Obscure(), top_n=1).item_id.tolist()
        ['c', 'c']
    """

    has_nested_lists: ClassVar[bool] = True  # Whether a shorter list is the start of a longer one.
    if_tied: ClassVar[str] = "Use another algorithm, such as ease or item-knn."

    @property
    def title_when_tuned(self) -> str:
        """Algorithms that share this are one algorithm, whose parameters `tune` chooses among."""
        return self.name

    @property
    def reads_a_file(self) -> bool:
        """Whether its lists were made elsewhere, so that it cannot be fitted again."""
        return False

    def resolved(self, measured: SpaceSpec) -> tuple[Recommender, SpaceSpec | None]:
        """The algorithm at work and the space that it reads, when surprise is `measured` in this one.

        Configs that resolve alike share their lists.
        """
        return self, None

    def fit(self, training: Training) -> Scorer:
        """Learn, once, and return the model: a function from an array of users to their scores, users by items."""
        raise NotImplementedError

    def fitted(self, training: Training) -> FittedModel:
        """What `fit` gives, kept for as long as the memory budget allows."""
        spaces = training.spaces
        key = spaces.identity, self, training.spec, training.seed
        return FittedModel(self, training, spaces.models.get(key, lambda: self.fit(training), footprint))

    def list_maker(self, training: Training) -> ListMaker:
        """Override this for an algorithm that gives lists, but no score for every item."""
        return self.fitted(training).recommend


@dataclass(frozen=True)
class FittedModel:
    """A fitted algorithm."""

    algorithm: Recommender
    training: Training
    scorer: Scorer

    def scores(self, request: Request) -> Iterator[tuple[Request, np.ndarray]]:
        """Each part of the request, with its users' scores for every item."""
        for part in request.parts(self.training.spaces):
            scores = np.asarray(self.scorer(part.users), np.float32)
            if scores.shape != (len(part.users), self.training.spaces.size):
                raise DataError(f"Algorithm '{self.algorithm.name}' must score every item for every user asked.")
            yield part, scores

    def recommend(self, request: Request) -> Lists:
        return Lists.joined([self.top(part, scores) for part, scores in self.scores(request)])

    def top(self, request: Request, scores: np.ndarray) -> Lists:
        """Each user's best candidates. Every config draws the same candidates for a user."""
        seeds = draws(self.training.ratings.users.hashes[request.users], self.training.seed, "candidates")

        def choose(rows: slice) -> Lists:
            part = request.take(rows)
            items, values = best_items(scores[rows], self._closed(part), seeds[rows], part.candidates, part.top_n)
            return Lists(part.users, items, values)

        lists = Lists.joined(parallel_map(choose, blocks(len(request.users), max(2**21 // scores.shape[1], 8))))
        if not request.ties_allowed and _all_tie(lists):
            self._require_distinct_scores()
        return lists

    def _closed(self, request: Request) -> np.ndarray:
        """Users by items: what each knows, or cannot be offered yet."""
        known = self.training.ratings.known.take(request.users) if request.known is None else request.known
        if request.availability is None:
            closed = np.zeros((len(request.users), self.training.spaces.size), bool)
        else:
            closed = request.availability.absent()
        closed[known.owners, known.values] = True
        return closed

    def _require_distinct_scores(self) -> None:
        """Refuse a model that, for a sample of users, gives every unknown item that it scores at all the same score."""
        users = self.training.ratings.with_history
        has_choice = False
        for part, scores in self.scores(Request(users[:: -(-len(users) // _USERS_CHECKED)], 1)):
            is_open = ~self._closed(part)
            scored = is_open & (scores > -np.inf)
            lowest = scores.min(axis=1, where=scored, initial=np.inf)
            if (scores.max(axis=1, where=scored, initial=-np.inf) > lowest).any():
                return
            has_choice |= bool((is_open.sum(axis=1) > 1).any())
        if has_choice:
            raise TiedScores(
                f"Algorithm '{self.algorithm.label}' gives all of a user's unknown items the same score, so its lists "
                f"would only be the lowest ids. {self.algorithm.if_tied}"
            )


def _all_tie(lists: Lists) -> bool:
    assert lists.scores is not None
    best = lists.scores[lists.items.starts[lists.items.owners]]
    return bool(((lists.scores == best) | (lists.scores == -np.inf)).all())


def stored_factors(algorithm: Recommender, training: Training, train: Callable[[], Arrays]) -> Arrays:
    """What `train` gives, from the cache if it is there. Only who knows what, and the seed, may decide it."""
    key = digest(algorithm.key, training.ratings.known_key, training.seed)
    return training.spaces.store_for(algorithm).arrays("factors", algorithm.label, key, train)


def products(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """users @ items.T, in fixed blocks so that no sum depends on the number of threads."""
    out = np.empty((len(users), len(items)), np.float32)

    def fill(rows: slice) -> None:
        out[rows] = users[rows] @ items.T

    parallel_map(fill, blocks(len(users), int(np.clip(2**22 // len(items), 32, 256))))
    return out


def history_scorer(training: Training, add: Callable[[Ragged, np.ndarray], None]) -> Scorer:
    """For a model that sums over known items. `add(histories, out)` adds to a row of zeros for each history."""
    known = training.ratings.known
    size = training.spaces.size

    def score(users: np.ndarray) -> np.ndarray:
        histories = known.take(users)
        out = np.zeros((len(users), size), np.float32)
        parallel_map(lambda rows: add(histories.take(rows), out[rows]), blocks(len(users), 256))
        return out

    return score
