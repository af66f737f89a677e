"""Holding ratings out, so that accuracy can be measured on what no recommender saw."""

from datetime import UTC, datetime

import numpy as np
from pydantic import Field

from surprise_cli.core.components import Component
from surprise_cli.core.errors import DataError
from surprise_cli.core.seeds import draws
from surprise_cli.data.ratings import Ratings

_UNTIMED = " Or use `split: random`."


class Split(Component):
    relevant_from: float | None = Field(None, description="The least held-out rating that counts as a hit.")

    def each_fold(self) -> list[Split]:
        """The divisions to run. Most splits make one."""
        return [self]

    def divide(self, ratings: Ratings, seed: int) -> tuple[Ratings, Ratings]:
        """The training part and the held-out part, over the same users and items."""
        raise NotImplementedError

    def for_validation(self) -> Split:
        """A like split of the training part, to tune on."""
        return self


class _ShareOfEachUser(Split):
    share: float = Field(0.2, gt=0, lt=1)

    def _counts(self, ratings: Ratings, seed: int) -> np.ndarray:
        # Rounding at random keeps the share right where it is less than one rating a user.
        rounding = draws(ratings.users.hashes, seed, "rounding") / 2.0**64
        return np.floor(ratings.known.lengths * self.share + rounding)


class RandomSplit(_ShareOfEachUser):
    """A random `share` of each user's ratings. Every user keeps at least one."""

    name = "random"

    def divide(self, ratings: Ratings, seed: int) -> tuple[Ratings, Ratings]:
        shuffled = ratings.known.order(draws(ratings.hashes, seed, "split"))
        return _hold_out_last(ratings, shuffled, self._counts(ratings, seed))


class TemporalSplit(_ShareOfEachUser):
    """The latest `share` of each user's ratings, with equal times in a seeded order."""

    name = "temporal"

    def divide(self, ratings: Ratings, seed: int) -> tuple[Ratings, Ratings]:
        ratings.require_times("a temporal split", _UNTIMED)
        return _hold_out_last(ratings, chronological(ratings, seed), self._counts(ratings, seed))


class LeaveLastOut(Split):
    """Each user's latest item, or latest `count` items. Every user keeps at least one."""

    name = "leave-last-out"

    count: int = Field(1, ge=1)

    def divide(self, ratings: Ratings, seed: int) -> tuple[Ratings, Ratings]:
        ratings.require_times("leave-last-out", _UNTIMED)
        return _hold_out_last(ratings, chronological(ratings, seed), self.count)


class GlobalTimeSplit(Split):
    """One cut in time for everyone, so no training rating is later than a held-out one: `at`, or the last `share`."""

    name = "global-time"

    share: float = Field(0.2, gt=0, lt=1)
    at: datetime | None = Field(None, description="A date or a time, in UTC unless it names a zone.")

    def divide(self, ratings: Ratings, seed: int) -> tuple[Ratings, Ratings]:
        times = ratings.require_times("a split in time", _UNTIMED)
        if self.at is None:
            cut = float(np.quantile(times, 1 - self.share, method="higher"))
        else:
            cut = self.at.replace(tzinfo=self.at.tzinfo or UTC).timestamp()
        if not times.min() < cut <= times.max():
            first, last, at = (datetime.fromtimestamp(time, UTC).date() for time in (times.min(), times.max(), cut))
            raise DataError(f"The ratings run from {first} to {last}, so a cut at {at} leaves one part empty.")
        return ratings.before(cut), ratings.keep(times >= cut)

    def for_validation(self) -> Split:
        return self.model_copy(update={"at": None})


class KFold(Split):
    """Each user's ratings are dealt at random into so many `folds`, and each is held out in turn."""

    name = "k-fold"

    folds: int = Field(5, ge=2, le=100)

    def each_fold(self) -> list[Split]:
        return [_Fold(folds=self.folds, number=n, relevant_from=self.relevant_from) for n in range(self.folds)]


class _Fold(Split):
    name = "fold"

    folds: int
    number: int

    def divide(self, ratings: Ratings, seed: int) -> tuple[Ratings, Ratings]:
        known = ratings.known
        places = known.ranks(draws(ratings.hashes, seed, "split"))
        # Each user's deal starts at a fold of their own, so that the folds come out even.
        starts = (draws(ratings.users.hashes, seed, "folds") % np.uint64(self.folds)).astype(int)
        held = (places + starts[known.owners]) % self.folds == self.number
        held &= (known.lengths > 1)[known.owners]
        return ratings.keep(~held), ratings.keep(held)

    def for_validation(self) -> Split:
        return RandomSplit(relevant_from=self.relevant_from)


def chronological(ratings: Ratings, seed: int, users: np.ndarray | None = None) -> np.ndarray:
    """Entries that put each user's ratings in order of time; equal or missing times in a seeded order."""
    entries = np.arange(len(ratings)) if users is None else ratings.known.entries(users)
    times = np.zeros(len(entries)) if ratings.first_times is None else ratings.first_times[entries]
    lots = draws(ratings.hashes[entries], seed, "split")
    return entries[np.lexsort((lots, times, ratings.known.owners[entries]))]


def _hold_out_last(ratings: Ratings, order: np.ndarray, counts: np.ndarray | int) -> tuple[Ratings, Ratings]:
    known = ratings.known
    kept = np.maximum(known.lengths - counts, 1)
    held = np.empty(len(order), bool)
    held[order] = known.places >= kept[known.owners]
    return ratings.keep(~held), ratings.keep(held)
