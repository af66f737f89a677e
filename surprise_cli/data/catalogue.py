"""Which items take part: those that every model of an experiment can represent."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from surprise_cli.core.errors import DataError, examples
from surprise_cli.data import text
from surprise_cli.data.dataset import Dataset, Need
from surprise_cli.data.ids import Ids

# An item is rejected for the first of these that it lacks.
_ORDER: tuple[Need, ...] = ("english", "descriptions", "titles", "topics", "vectors", "ratings")


def choose_catalogue(dataset: Dataset, needs: Collection[Need]) -> tuple[Dataset, pd.DataFrame]:
    """The dataset over its usable items, and a table of the rest: `item_id, reason, ratings`."""
    every = _every_item(dataset, needs)
    raters = np.append(dataset.ratings.popularity, 0)[dataset.ratings.items.find(every)]
    kept = np.ones(len(every), bool)
    reasons = np.empty(len(every), object)
    for need in _ORDER:
        if need in needs:
            lacking, reason = _lacking(need, dataset, every, raters)
            np.copyto(reasons, reason, where=kept & lacking)
            kept &= ~lacking
    if not raters[kept].any():
        raise DataError(
            f"No user keeps a history: every rated item is left out ({examples(pd.unique(reasons[raters > 0]))}). "
            f"Do the files use the same item ids? The ratings have {examples(every.names(np.flatnonzero(raters)[:3]))}."
        )
    gone = np.flatnonzero(~kept)
    rejected = pd.DataFrame({"item_id": every.column(gone), "reason": reasons[gone], "ratings": raters[gone]})
    return dataset.over(every.subset(kept) if len(gone) else every), rejected


def _every_item(dataset: Dataset, needs: Collection[Need]) -> Ids:
    every = dataset.ratings.items
    if set(needs) - {"ratings", "vectors"}:
        every = every.union(dataset.items.ids)
    if "vectors" in needs:
        if dataset.vectors is None:
            raise DataError("Model 'vectors' needs a file of vectors: give --vectors (`vectors:` under `dataset`).")
        every = every.union(dataset.vectors.ids)
    return every


def _lacking(need: Need, dataset: Dataset, every: Ids, raters: np.ndarray) -> tuple[np.ndarray, str | np.ndarray]:
    """Which items lack what is needed; and the reason, for all of them or for each."""
    if need == "ratings":
        return raters == 0, "no rating"
    if need == "vectors":
        assert dataset.vectors is not None
        return dataset.vectors.ids.find(every) < 0, "no vector"
    items = dataset.items.over(every)
    if need == "topics":
        return items.require_topics("This experiment").sizes == 0, "no topics"
    if need == "titles":
        return np.array([not text.has_terms(title) for title in items.require_titles("Model 'titles'")]), "no title"
    descriptions = items.require_descriptions("A text model")
    if need == "descriptions":
        return descriptions == "", "no description"
    objections = np.array([text.objection(description) for description in descriptions], object)
    return objections != "", objections
