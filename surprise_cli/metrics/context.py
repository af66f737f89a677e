"""What a measure is given."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from surprise_cli.core import defaults
from surprise_cli.core.memo import Memo
from surprise_cli.data.held_out import HeldOut
from surprise_cli.data.ids import Ids
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.metrics.item_surprise import Nearest, nearest_earlier, nearest_known
from surprise_cli.metrics.limits import ListLimits
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.distances import Cosine
from surprise_cli.space.spaces import Space
from surprise_cli.space.spec import SpaceSpec


@dataclass(frozen=True)
class Past:
    """How things stood when some lists were made, where that is not as the dataset has them."""

    ratings: Ratings  # Everyone's, at about that time.
    known: Ragged  # Exactly what the user of each list knew.
    # The rest also have a row for each list.
    served_before: Ragged | None = None  # All that its user was served in the period before.
    has_grown: np.ndarray | None = None  # Whether they have chosen anything new since then.
    chosen_since: Ragged | None = None  # All that they have chosen since `known`, up to the end of the period.

    def take(self, rows: np.ndarray) -> Past:
        by_list: dict[str, Any] = {
            name: each for name, each in vars(self).items() if isinstance(each, Ragged | np.ndarray)
        }
        return replace(self, **{name: each.take(rows) for name, each in by_list.items()})

    def over(self, catalogue: Ids) -> Past:
        """In a wider catalogue, less what was served."""
        moves = catalogue.find(self.ratings.items)
        known, since = (each and Ragged(each.starts, moves[each.values]) for each in (self.known, self.chosen_since))
        return Past(self.ratings.over(catalogue), known or self.known, chosen_since=since)


@dataclass(frozen=True)
class MetricContext:
    """One system's lists, or a block of them, with all that they may be judged against, each worked out once.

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
    cut_off: int = 0  # The length of the system's longest list, so that a short list gains nothing by being short.
    limits: ListLimits | None = None  # For `pool`, if the measure needs them.
    fitted: Mapping[str, Any] = field(default_factory=dict)  # What each measure's `fit` gave, by its column.
    _shared: Memo = field(default_factory=Memo, init=False)

    def take(self, rows: np.ndarray | slice) -> MetricContext:
        """For some of the lists."""
        rows = np.arange(len(self.lists))[rows]
        if len(rows) == len(self.lists):
            return self
        primitive = None if self.primitive is None else self.primitive.take(rows)
        past = self.past and self.past.take(rows)
        return replace(self, lists=self.lists.take(rows), primitive=primitive, past=past, limits=None)

    def shared[T](self, key: Hashable, build: Callable[[], T]) -> T:
        """Something that several measures need of these lists, worked out once."""
        return self._shared.get(key, build)

    def mean_over_users(self, values: np.ndarray) -> np.ndarray:
        """Of an array with a row for each list. A user with several lists counts once, and a row with NaN never."""
        is_present = ~np.isnan(values).reshape(len(values), -1).any(axis=1)
        users = self.lists.users[is_present]
        return np.average(values[is_present], axis=0, weights=1 / np.bincount(users)[users])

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
