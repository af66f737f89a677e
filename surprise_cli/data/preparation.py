"""From a dataset as read to what recommenders may see, with an account of everything left out."""

from collections import Counter
from dataclasses import dataclass, replace

import pandas as pd

from surprise_cli.core.errors import DataError
from surprise_cli.data.catalogue import choose_catalogue
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.splits import Split
from surprise_cli.metrics.base import HeldOut
from surprise_cli.space.models import Need


@dataclass(frozen=True)
class Prepared:
    dataset: Dataset
    held_out: HeldOut | None
    rejected: pd.DataFrame
    left_out: Counter[str]


def prepare(
    read: Dataset, needs: set[Need], split: Split | None = None, seed: int = 0, min_ratings: int = 1
) -> Prepared:
    dataset, rejected = choose_catalogue(read, needs)
    ratings, held = dataset.ratings, None
    left_out = Counter(
        repeated_ratings=read.ratings.repeats,
        rated_items_outside_catalogue=int((rejected.ratings > 0).sum()),
        ratings_outside_catalogue=len(read.ratings) - len(ratings),
        users_left_with_no_history=int((ratings.known.lengths == 0).sum()),
    )
    if min_ratings > 1:
        enough = ratings.known.lengths >= min_ratings
        if not enough.any():
            raise DataError(f"No user has {min_ratings} ratings in the catalogue. Lower `min_ratings`.")
        left_out["users_with_too_few_ratings"] = int((~enough).sum()) - left_out["users_left_with_no_history"]
        ratings = ratings.among(ratings.users.subset(enough))
    if split:
        ratings, held = split.divide(ratings, seed)
    if ratings is not dataset.ratings:
        dataset = replace(dataset, ratings=ratings)
        if "ratings" in needs:  # Either step can take an item's last rating.
            dataset, unrated = choose_catalogue(dataset, {"ratings"})
            rejected = pd.concat([rejected, unrated.assign(reason="no rating left to train on")], ignore_index=True)
    held_out = HeldOut.of(held, dataset.catalogue, split.relevant_from) if split and held is not None else None
    return Prepared(dataset, held_out, rejected, +left_out)
