"""Which items take part: those that every model of an experiment can represent."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import pandas as pd

from surprise_cli.core.errors import DataError, examples
from surprise_cli.data import text
from surprise_cli.data.dataset import Dataset, Need
from surprise_cli.data.ids import Ids


def choose_catalogue(dataset: Dataset, needs: Iterable[Need]) -> tuple[Dataset, pd.DataFrame]:
    """The dataset over its usable items, and a table of the rest: `item_id, reason, ratings`."""
    wanted = set(needs)
    if "vectors" in wanted and dataset.vectors is None:
        raise DataError("Model 'vectors' needs a file of vectors: give --vectors (`vectors:` under `dataset`).")
    sources = [dataset.ratings.items]
    sources += [dataset.items.ids] if wanted - {"ratings", "vectors"} else []
    sources += [dataset.vectors.ids] if dataset.vectors is not None and "vectors" in wanted else []
    every = reduce(Ids.union, sources)
    rated = np.append(dataset.ratings.popularity, 0)[dataset.ratings.items.find(every)]
    reasons = np.full(len(every), "", object)
    for need in ("english", "descriptions", "topics", "vectors", "ratings"):
        if need in wanted:
            reasons = np.where(reasons == "", _objections(need, dataset, every, rated), reasons)
    kept = reasons == ""
    if not rated[kept].any():
        raise DataError(
            f"No user keeps a history: every rated item is left out ({examples(pd.unique(reasons[rated > 0]))}). "
            f"Do the files use the same item ids? The ratings have {examples(every.names(np.flatnonzero(rated)[:3]))}."
        )
    gone = np.flatnonzero(~kept)
    rejected = pd.DataFrame({"item_id": every.column(gone), "reason": reasons[gone], "ratings": rated[gone]})
    return dataset.over(every.subset(kept)), rejected


def _objections(need: str, dataset: Dataset, every: Ids, rated: np.ndarray) -> np.ndarray:
    if need == "ratings":
        lacking, reason = rated == 0, "no rating"
    elif need == "vectors":
        assert dataset.vectors is not None
        lacking, reason = dataset.vectors.ids.find(every) < 0, "no vector"
    elif need == "topics":
        dataset.items.require_topics("This experiment")
        topics = dataset.items.over(every).topics
        assert topics is not None
        lacking, reason = topics.sizes == 0, "no topics"
    else:
        descriptions = dataset.items.over(every).require_descriptions("A text model")
        if need == "english":
            return np.array([text.objection(description) for description in descriptions], object)
        lacking, reason = descriptions == "", "no description"
    return np.array(["", reason], object)[lacking.astype(np.intp)]
