"""The one preparation: from a dataset as read to what recommenders may see, with an account of all that is left out."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from surprise_cli.core import defaults
from surprise_cli.core.errors import DataError
from surprise_cli.data.catalogue import choose_catalogue
from surprise_cli.data.dataset import Dataset, Need
from surprise_cli.data.held_out import HeldOut, without_held_out
from surprise_cli.data.ratings import Ratings
from surprise_cli.data.splits import Split


@dataclass(frozen=True)
class Prepared:
    dataset: Dataset
    held_out: HeldOut | None
    rejected: pd.DataFrame  # The items outside the catalogue, and why.
    left_out: Counter[str]
    held: Ratings | None = None  # All that was held out, relevant or not.


def prepare(
    read: Dataset,
    needs: Collection[Need],
    hold_out: Split | Ratings | None = None,
    *,
    seed: int = defaults.SEED,
    min_ratings: int = defaults.MIN_RATINGS,
    relevant_from: float | None = None,
) -> Prepared:
    """Choose the catalogue, leave out light users, and hold ratings out: by a split, or those that are given."""
    dataset, rejected = choose_catalogue(read, needs)
    ratings = dataset.ratings
    left_out = Counter(
        repeated_ratings=read.ratings.repeats,
        rated_items_outside_catalogue=int(np.count_nonzero(rejected.ratings)),
        ratings_outside_catalogue=len(read.ratings) - len(ratings),
        users_left_with_no_history=int((ratings.known.lengths == 0).sum()),
    )
    if min_ratings > 1:
        ratings = _of_heavier_users(ratings, min_ratings, left_out)
    held = None
    if isinstance(hold_out, Split):
        ratings, held = hold_out.divide(ratings, seed)
    elif hold_out is not None:
        ratings, held = _divided_by(hold_out, ratings, left_out)
    if ratings is not dataset.ratings:
        dataset = replace(dataset, ratings=ratings)
        if "ratings" in needs:  # Either step can take an item's last rating.
            dataset, unrated = choose_catalogue(dataset, {"ratings"})
            rejected = pd.concat([rejected, unrated.assign(reason="no rating left to train on")], ignore_index=True)
    if held is None:
        return Prepared(dataset, None, rejected, +left_out)
    held_out = HeldOut.of(held, dataset.catalogue, relevant_from)
    left_out["cold_users"] += int(((held.known.lengths > 0) & (dataset.ratings.known.lengths == 0)).sum())
    left_out["held_out_items_outside_catalogue"] = int(held_out.counts.sum()) - len(held_out.ratings)
    return Prepared(dataset, held_out, rejected, +left_out, held)


def _of_heavier_users(ratings: Ratings, min_ratings: int, left_out: Counter[str]) -> Ratings:
    enough = ratings.known.lengths >= min_ratings
    if not enough.any():
        raise DataError(f"No user has {min_ratings} ratings in the catalogue. Lower `min_ratings`.")
    left_out["users_with_too_few_ratings"] = int((~enough).sum()) - left_out["users_left_with_no_history"]
    return ratings.among(ratings.users.subset(enough))


def _divided_by(given: Ratings, ratings: Ratings, left_out: Counter[str]) -> tuple[Ratings, Ratings]:
    held = given.among(ratings.users)
    if not len(held.over(ratings.items)):
        raise DataError("No held-out rating has both a known user and an item of the catalogue. Do the ids match?")
    training = without_held_out(ratings, held)
    left_out["cold_users"] = int((ratings.users.find(given.users) < 0).sum())
    left_out["held_out_ratings_taken_out_of_histories"] = len(ratings) - len(training)
    return training, held
