"""Ratings that no recommender saw, and the one rule that keeps them out of the histories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surprise_cli.core.errors import DataError
from surprise_cli.core.hashing import digest
from surprise_cli.data.ids import Ids
from surprise_cli.data.ratings import Ratings


@dataclass(frozen=True)
class HeldOut:
    """`ratings` holds the relevant ones in the catalogue. Each user's `counts` also covers items outside it."""

    ratings: Ratings
    counts: np.ndarray

    @classmethod
    def of(cls, held: Ratings, catalogue: Ids, relevant_from: float | None = None) -> HeldOut:
        relevant = held if relevant_from is None else held.keep(held.values >= relevant_from)
        if not len(relevant):
            raise DataError("No held-out rating counts as relevant. Hold out more, or lower `relevant_from`.")
        return cls(relevant.over(catalogue), relevant.known.lengths)

    @cached_property
    def key(self) -> str:
        return digest(self.ratings.known_key, self.counts)

    def new_to(self, history: Ratings) -> HeldOut:
        """Less the items that their users had chosen before."""
        again = self.ratings.known.found_in(history.known)
        if not again.any():
            return self
        return HeldOut(self.ratings.keep(~again), self.counts - self.ratings.known.sums(again).astype(int))


def without_held_out(ratings: Ratings, held: Ratings) -> Ratings:
    """The ratings less any that are also held out. Both are over the same users.

    An item stays known only if the times show that its user had chosen it earlier: the held-out row is then a repeat.
    """
    held = held.over(ratings.items)
    in_ratings = held.known.found_in(ratings.known)
    if not in_ratings.any():
        return ratings
    in_held = ratings.known.found_in(held.known)
    if ratings.timed and held.first_times is not None:
        cuts = np.full(len(ratings), np.inf)
        cuts[in_held] = held.first_times[in_ratings]  # Both are in the order of user, then item.
        training = ratings.before(cuts)
    else:
        training = ratings.keep(~in_held)
    if not len(training):
        raise DataError("Every rating is also held out, which leaves no history. Are the two files the same?")
    return training
