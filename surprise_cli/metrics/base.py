"""What a metric is given, and what it must declare."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from surprise_cli.core.components import Component
from surprise_cli.core.errors import DataError
from surprise_cli.data.ids import Ids
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.metrics.item_surprise import nearest_known
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.distances import Cosine
from surprise_cli.space.spec import SpaceSpec


@dataclass(frozen=True)
class HeldOut:
    """Ratings that no recommender saw. `counts` also covers items outside the catalogue."""

    ratings: Ratings
    counts: np.ndarray

    @classmethod
    def of(cls, held: Ratings, catalogue: Ids, relevant_from: float | None = None) -> "HeldOut":
        relevant = held if relevant_from is None else held.keep(held.values >= relevant_from)
        if not len(relevant):
            raise DataError("No held-out rating counts as relevant. Hold out more, or lower `relevant_from`.")
        return cls(relevant.over(catalogue), relevant.known.lengths)


@dataclass(frozen=True)
class MetricContext:
    """One system's lists, with all that they may be judged against."""

    spaces: SpaceCache
    spec: SpaceSpec
    lists: Lists
    held_out: HeldOut | None = None
    primitive: Ragged | None = None  # The primitive model's list for each of the lists.

    @property
    def listed(self) -> Ragged:
        return self.lists.items

    @cached_property
    def known(self) -> Ragged:
        return self.spaces.dataset.ratings.known.take(self.lists.users)

    @cached_property
    def alone(self) -> np.ndarray:
        """Each listed item's surprise against the history alone (Eq. 11)."""
        return nearest_known(self.spaces.space(self.spec), self.known, self.listed).least

    @cached_property
    def hits(self) -> np.ndarray:
        """Whether each listed item was held out. A repeat earns nothing."""
        assert self.held_out, "settings that need held-out ratings are refused without them"
        return self.listed.found_in(self.held_out.ratings.known.take(self.lists.users)) & self.listed.firsts()

    @cached_property
    def relevant(self) -> np.ndarray:
        """How many items each list's user has held out; NaN for none."""
        assert self.held_out
        counts = self.held_out.counts[self.lists.users]
        return np.where(counts > 0, counts, np.nan)

    @cached_property
    def similarity(self) -> np.ndarray:
        """Each listed item's mean cosine similarity to the history, in the config's model."""
        space = self.spaces.space(SpaceSpec(self.spec.model, Cosine()))
        return 1 - 2 * nearest_known(space, self.known, self.listed).mean

    @property
    def obvious(self) -> Ragged:
        assert self.primitive is not None
        return self.primitive


class Metric(Component):
    needs_primitive: ClassVar[bool] = False

    @property
    def needs_held_out(self) -> bool:
        return False

    @property
    def column(self) -> str:
        return self.label.replace("-", "_")

    def evaluate(self, context: MetricContext) -> np.ndarray | float:
        """A value for each list, NaN where it is undefined; or one for the whole system."""
        raise NotImplementedError
