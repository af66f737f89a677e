"""Holding ratings out, so that accuracy can be measured on what no recommender saw."""

import numpy as np
from pydantic import Field

from surprise_cli.core.components import Component, Family
from surprise_cli.core.errors import DataError
from surprise_cli.core.seeds import draws
from surprise_cli.core.settings import InputPath
from surprise_cli.data.ratings import Ratings
from surprise_cli.io.columns import Dialect
from surprise_cli.io.reader import Reader


class Split(Component):
    relevant_from: float | None = Field(None, description="The least held-out rating that counts as a hit.")

    def divide(self, ratings: Ratings, seed: int) -> tuple[Ratings, Ratings]:
        """The training part, and the held-out part, which may have items of its own."""
        raise NotImplementedError


class _Share(Split):
    share: float = Field(0.2, gt=0, lt=1)

    def _hold_out_last(self, ratings: Ratings, order: np.ndarray, seed: int) -> tuple[Ratings, Ratings]:
        known = ratings.known
        # Rounding at random keeps the share right where it is less than one rating a user.
        rounding = draws(ratings.users.hashes, seed, "rounding") / 2.0**64
        kept = np.maximum(known.lengths - np.floor(known.lengths * self.share + rounding), 1)
        held = np.empty(len(order), bool)
        held[order] = known.places >= kept[known.owners]
        return ratings.keep(~held), ratings.keep(held)


class RandomSplit(_Share):
    """A random `share` of each user's ratings. Every user keeps at least one."""

    name = "random"

    def divide(self, ratings: Ratings, seed: int) -> tuple[Ratings, Ratings]:
        return self._hold_out_last(ratings, ratings.known.order(draws(ratings.hashes, seed, "split")), seed)


class TemporalSplit(_Share):
    """The latest `share` of each user's ratings, with equal times in a seeded order."""

    name = "temporal"

    def divide(self, ratings: Ratings, seed: int) -> tuple[Ratings, Ratings]:
        ratings.require_times("a temporal split", " Or use `split: random`.")
        return self._hold_out_last(ratings, chronological(ratings, seed), seed)


def chronological(ratings: Ratings, seed: int, users: np.ndarray | None = None) -> np.ndarray:
    """Entries that put each user's ratings in order of time; equal or missing times in a seeded order."""
    entries = np.arange(len(ratings)) if users is None else ratings.known.entries(users)
    times = np.zeros(len(entries)) if ratings.first_times is None else ratings.first_times[entries]
    return entries[np.lexsort((draws(ratings.hashes[entries], seed, "split"), times, ratings.known.owners[entries]))]


class FileSplit(Split, Dialect):
    """The ratings in the file at `path`. Any that the dataset also holds are taken out of it."""

    name = "file"

    path: InputPath

    def divide(self, ratings: Ratings, seed: int) -> tuple[Ratings, Ratings]:
        reader = Reader(self)
        held = matched(reader.held_out(self.path, ratings), ratings)
        reader.require_named_columns()
        training = ratings.keep(~ratings.known.found_in(held.over(ratings.items).known))
        if not len(training):
            raise DataError(f"{self.path} holds every rating of the dataset, which leaves none to train on.")
        return training, held


def matched(held: Ratings, ratings: Ratings) -> Ratings:
    """Held-out ratings by the users' positions in `ratings`."""
    held = held.among(ratings.users)
    if not len(held.over(ratings.items)):
        raise DataError("No held-out rating has both a known user and an item of the catalogue. Do the ids match?")
    return held


SPLITS: Family[Split] = Family("split", Split, RandomSplit, TemporalSplit, FileSplit)
