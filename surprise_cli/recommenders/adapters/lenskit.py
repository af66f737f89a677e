"""The scorers of the LensKit library."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, model_validator

from surprise_cli.core.settings import validate
from surprise_cli.core.threads import serial_blas, serial_torch, thread_count
from surprise_cli.recommenders.adapters.base import Adapter
from surprise_cli.recommenders.base import Scorer, Training


class LensKit(Adapter):
    """A scorer of LensKit, with any parameters of its config. Needs the `lenskit` extra."""

    model_config = ConfigDict(extra="allow")

    name = "lenskit"
    if_tied = "If the ratings are all alike, use implicit-mf, or a kNN with `feedback: implicit`."
    # Less those of lenskit.sklearn, to which LensKit passes no seed.
    classes: ClassVar[dict[str, str]] = {
        "implicit-mf": "lenskit.als.ImplicitMFScorer",
        "biased-mf": "lenskit.als.BiasedMFScorer",
        "item-knn": "lenskit.knn.ItemKNNScorer",
        "user-knn": "lenskit.knn.UserKNNScorer",
        "ease": "lenskit.knn.EASEScorer",
        "slim": "lenskit.knn.SLIMScorer",
        "flexmf-implicit": "lenskit.flexmf.FlexMFImplicitScorer",
        "flexmf-explicit": "lenskit.flexmf.FlexMFExplicitScorer",
        "funksvd": "lenskit.funksvd.FunkSVDScorer",
        "bias": "lenskit.basic.BiasScorer",
    }

    model: str = Field("implicit-mf", json_schema_extra={"enum": [*classes]})

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        """In place of the usual check, since the keys are LensKit's. Sorted, their order changes no label."""
        return dict(sorted(values.items(), key=str)) if isinstance(values, dict) else values

    @property
    def changed(self) -> dict[str, Any]:
        return dict(self)

    def accepted_parameters(self) -> list[str]:
        """Most of LensKit's configs would drop any other in silence."""
        return list(self.model_class.config_class().model_fields)

    def check_values(self) -> None:
        validate(self.model_class.config_class(), self.parameters)

    def fit(self, training: Training) -> Scorer:
        from lenskit import topn_pipeline
        from lenskit.data import ItemList, RecQuery, from_interactions_df
        from lenskit.training import TrainingOptions

        ratings = training.ratings
        size = len(ratings.items)
        log = pd.DataFrame({"user_id": ratings.known.owners, "item_id": ratings.known.values, "rating": ratings.values})
        with _calling_lenskit(), self.naming_failures():
            dataset = from_interactions_df(log)
            scorer = self.model_class(**self.parameters)
            # A pipeline derives its scorer's seed, so training through one gives the model that LensKit's users get.
            topn_pipeline(scorer).train(dataset, TrainingOptions(rng=training.seed, device="cpu"))
        rated_items = ItemList.from_vocabulary(dataset.items)

        def score(users: np.ndarray) -> np.ndarray:
            scores = np.full((len(users), size), np.nan, np.float32)
            with _calling_lenskit(), self.naming_failures():
                for row in np.flatnonzero(ratings.have_history(users)):
                    user = int(users[row])
                    query = RecQuery(user_id=user, history_items=dataset.user_row(user))
                    scored = scorer(query, rated_items)
                    scores[row, scored.ids()] = scored.scores()
            scores[np.isnan(scores)] = -np.inf
            return scores

        return score


@contextmanager
def _calling_lenskit() -> Iterator[None]:
    """BLAS and PyTorch on one thread. LensKit's own threads share out whole rows, and so change no sum."""
    # LensKit reads these on first use, and would otherwise lift both limits.
    os.environ.setdefault("LK_NUM_BACKEND_THREADS", "1")
    os.environ.setdefault("LK_NUM_THREADS", str(thread_count()))
    with serial_torch(), serial_blas(), redirect_stdout(sys.stderr):  # It logs to stdout, which is for results.
        yield
