"""The curiosity model as a whole: from ratings and topics to each user's prime."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from surprise_cli.core import defaults
from surprise_cli.core.errors import DataError
from surprise_cli.core.families import Family
from surprise_cli.core.seeds import draws
from surprise_cli.core.settings import Settings
from surprise_cli.core.store import Store
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.ids import Ids
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.rerankers.curiosity.counts import CatalogueCounts, CorpusCounts, Counts
from surprise_cli.rerankers.curiosity.curves import Curves, fit_curves
from surprise_cli.rerankers.curiosity.stimulus import Objective, objective_surprise, stimuli
from surprise_cli.rerankers.curiosity.wikipedia import WikipediaCounts

COUNTS: Family[Counts] = Family("counts", Counts, CatalogueCounts, CorpusCounts, WikipediaCounts)
HISTOGRAM_BINS = 10


class CuriositySettings(Settings):
    forgetting: float = Field(
        defaults.FORGETTING, ge=0, description="How fast exposure to a topic dulls it; 0 leaves the objective surprise."
    )
    counts: Annotated[Counts, COUNTS] = COUNTS.parse(defaults.COUNTS)
    untimed: Literal["refuse", "shuffle"] = Field(
        defaults.UNTIMED, description="What to do with ratings that have no usable times."
    )


@dataclass(frozen=True)
class CuriosityModel:
    """The stimuli in each user's history, the curve that fits them, and how near to its peak other items lie."""

    objective: Objective
    forgetting: float
    history: Ragged  # Each user's items in order of time.
    times: np.ndarray  # When each of those became known.

    @classmethod
    def of(cls, dataset: Dataset, settings: CuriositySettings, seed: int, store: Store) -> CuriosityModel:
        ratings = dataset.ratings
        topics = dataset.items.require_topics("The curiosity model")
        if not topics.sizes[ratings.known.values].any():
            raise DataError("No rated item has a topic. Do the ratings and the items file use the same item ids?")
        if settings.untimed == "shuffle" and not ratings.timed:
            times = ratings.known.ranks(draws(ratings.hashes, seed, "times")).astype(float)
        else:
            remedy = " To take them in a seeded random order, pass --untimed shuffle (`untimed: shuffle`)."
            times = ratings.require_times("the curiosity model", remedy)
        order = ratings.known.order(times)
        history = Ragged(ratings.known.starts, ratings.known.values[order])
        return cls(objective_surprise(topics, settings.counts, store), settings.forgetting, history, times[order])

    @cached_property
    def past(self) -> np.ndarray:
        """The stimulus of each item in the history, when it was met."""
        return stimuli(self.objective, self.forgetting, self.history, self.times, self.history, self.times)

    @cached_property
    def curves(self) -> Curves:
        return fit_curves(self.history, self.past)

    @cached_property
    def histograms(self) -> np.ndarray:
        """Users by bins: the share of their past stimuli in each."""
        cells = self.history.owners.astype(np.int64) * HISTOGRAM_BINS + _bins(self.past)
        counts = np.bincount(cells, minlength=len(self.history) * HISTOGRAM_BINS).reshape(-1, HISTOGRAM_BINS)
        return counts / np.maximum(self.history.lengths, 1)[:, None]

    def stimuli(self, lists: Lists) -> np.ndarray:
        """Of each listed item at the end of its user's history: any other time would leak."""
        return stimuli(self.objective, self.forgetting, self.history.take(lists.users), np.empty(0), lists.items)

    def gaps(self, lists: Lists) -> np.ndarray:
        """Each listed item's distance to its user's prime; 0 for a user with no history."""
        gaps = self.stimuli(lists)
        gaps -= np.repeat(self.curves.prime[lists.users], lists.items.lengths)
        return np.nan_to_num(np.abs(gaps, out=gaps), copy=False)

    def curiousness(self, lists: Lists) -> np.ndarray:
        """The height of the user's histogram at each listed item's stimulus."""
        return self.histograms[lists.users[lists.items.owners], _bins(self.stimuli(lists))]

    def caveats(self) -> dict[str, int]:
        """Counts of the items and the users for which the model had to fall back."""
        counts = {"items_with_fewer_than_two_topics": int((self.objective.topics.lengths < 2).sum())}
        for flag, users in Counter(self.curves.flag.tolist()).items():
            if flag:
                counts[f"users_with_{flag.replace(' ', '_')}"] = users
        return counts

    def frame(self, users: Ids) -> pd.DataFrame:
        """A row for each user."""
        sweet_low, sweet_high = self.curves.sweet_spot()
        columns = {
            "user_id": users.column(np.arange(len(users))),
            "ratings": self.history.lengths,
            "alpha": self.curves.alpha,
            "beta": self.curves.beta,
            "prime": self.curves.prime,
            "sweet_low": sweet_low,
            "sweet_high": sweet_high,
            "flag": self.curves.flag,
        }
        return pd.DataFrame(columns)


def _bins(values: np.ndarray) -> np.ndarray:
    return np.minimum((values * HISTOGRAM_BINS).astype(np.intp), HISTOGRAM_BINS - 1)
