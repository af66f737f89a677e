"""What a metric is given, and what it must declare."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from surprise_cli.core import defaults
from surprise_cli.core.components import Component
from surprise_cli.data.held_out import HeldOut
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.metrics.item_surprise import Nearest, nearest_earlier, nearest_known
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.distances import Cosine
from surprise_cli.space.spaces import Space
from surprise_cli.space.spec import SpaceSpec


@dataclass(frozen=True)
class Past:
    """How things stood when some lists were made, where that is not as the dataset has them."""

    ratings: Ratings  # Everyone's, at about that time.
    known: Ragged  # Exactly what the user of each list knew.


@dataclass(frozen=True)
class MetricContext:
    """One system's lists, with all that they may be judged against. Whatever is costly is worked out once.

    Users and items are positions. `listed` and `known` have a row for each list. Arrays "for each listed item" run
    parallel to `listed.values`, and `listed.sums(x)` or `listed.means(x)` makes one into a value for each list.
    """

    spaces: SpaceCache
    spec: SpaceSpec
    lists: Lists
    held_out: HeldOut | None = None
    primitive: Ragged | None = None  # The primitive model's list for each of the lists.
    seed: int = defaults.SEED
    past: Past | None = None

    @property
    def listed(self) -> Ragged:
        return self.lists.items

    @property
    def ratings(self) -> Ratings:
        """Everyone's histories."""
        return self.past.ratings if self.past else self.spaces.dataset.ratings

    @cached_property
    def known(self) -> Ragged:
        return self.past.known if self.past else self.ratings.known.take(self.lists.users)

    @property
    def space(self) -> Space:
        return self.spaces.space(self.spec)

    @cached_property
    def to_history(self) -> Nearest:
        """For each listed item: `least` is its surprise against the history alone (Lima 2019, Eq. 11)."""
        return nearest_known(self.space, self.known, self.listed)

    @cached_property
    def to_list(self) -> Nearest:
        """For each listed item: the nearest item above it, and its mean distance to the rest of its list."""
        return nearest_earlier(self.space, self.listed)

    @cached_property
    def similarity(self) -> np.ndarray:
        """For each listed item: its mean cosine similarity to the history, in the same model."""
        if self.spec.distance == Cosine():
            return 1 - 2 * self.to_history.mean
        space = self.spaces.space(SpaceSpec(self.spec.model, Cosine()))
        return 1 - 2 * nearest_known(space, self.known, self.listed).mean

    @cached_property
    def hits(self) -> np.ndarray:
        """For each listed item: whether it was held out. A repeat earns nothing."""
        assert self.held_out, "metrics that need held-out ratings are refused without them"
        return self.listed.found_in(self.held_out.ratings.known.take(self.lists.users)) & self.listed.firsts()

    @cached_property
    def relevant(self) -> np.ndarray:
        """For each list: how many items its user has held out; NaN for none."""
        assert self.held_out
        counts = self.held_out.counts[self.lists.users]
        return np.where(counts > 0, counts, np.nan)

    @cached_property
    def cut_off(self) -> int:
        """The length of the system's longest list, so that a short list gains nothing by being short."""
        return int(self.lists.places.max()) + 1


class Jackknife(NamedTuple):
    """For a metric in which users affect one another: a pseudo-value holds all of one user's pull on the mean."""

    value: float | np.ndarray  # For the system, or for each list.
    pseudo_values: np.ndarray
    shared_variance: float = 0.0  # Of the mean, from an error that all users share, and so no pseudo-value shows.


type MetricValue = np.ndarray | float | Jackknife


class Metric(Component):
    """The base of every metric. For your own, set `name` and write `evaluate`.

    Attributes:
        name: What configs and `--metric` call it. Its column has `_` for `-`.
        higher_is_better: Which way a gate counts as worse, and a table as best.
        needs_held_out: Whether it reads `context.hits` or `context.relevant`.
        needs_primitive: Whether it reads `context.primitive`.

    Example:
        >>> import surprise_cli
        >>> class Unheard(surprise_cli.Metric):
        ...     '''The share of a list that at most one user has chosen.'''
        ...     name = "unheard"
        ...     def evaluate(self, context):
        ...         return context.listed.means(context.ratings.popularity[context.listed.values] <= 1)
        >>> ratings = {"ann": ["a"], "bob": ["a", "b", "c"], "cat": ["b"]}
        >>> surprise_cli.evaluate(ratings, {"ann": ["b", "c"]}, [Unheard()]).unheard.tolist()
        [0.5]
    """

    higher_is_better: ClassVar[bool] = True
    needs_held_out: ClassVar[bool] = False
    needs_primitive: ClassVar[bool] = False

    @property
    def reads_held_out(self) -> bool:
        """Override this where a parameter decides it."""
        return self.needs_held_out

    @property
    def column(self) -> str:
        return self.label.replace("-", "_")

    def evaluate(self, context: MetricContext) -> MetricValue:
        """An array with a value for each list, NaN where it is undefined; or one number for the whole system."""
        raise NotImplementedError
