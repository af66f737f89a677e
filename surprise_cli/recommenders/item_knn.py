"""Item-kNN for implicit feedback (Deshpande & Karypis 2004)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from surprise_cli.core.kernels import kernel
from surprise_cli.data.ragged import Ragged
from surprise_cli.recommenders.base import Recommender, Scorer, Training, history_scorer
from surprise_cli.space.distances import Cosine, as_similarities
from surprise_cli.space.models import MODELS, Model
from surprise_cli.space.neighbours import nearest_items
from surprise_cli.space.spec import SpaceSpec


class ItemKnn(Recommender):
    """Each known item votes for its nearest `neighbours` in the config's space, by their similarity.

    Similarity is the cosine itself, if positive; 1 - d for Jaccard; and 1 / (1 + d) otherwise. With a model of topics,
    text or your own vectors, this is the content recommender.
    """

    name = "item-knn"
    if_tied = "No item is similar to any other in this space. Use another model."

    neighbours: int = Field(100, ge=1, le=10_000)
    model: Annotated[Model, MODELS] | None = Field(
        None, description="Its own, under cosine, whatever the config's space."
    )

    @property
    def title_when_tuned(self) -> str:
        return ItemKnn(model=self.model).label

    def resolved(self, measured: SpaceSpec) -> tuple[Recommender, SpaceSpec | None]:
        return self, measured if self.model is None else SpaceSpec(self.model, Cosine())

    def fit(self, training: Training) -> Scorer:
        assert training.spec
        items, distances = nearest_items(training.space, self.neighbours, reverse=False)
        votes = as_similarities(training.spec.distance, distances)
        if isinstance(training.spec.distance, Cosine):
            votes = np.where(votes > 1e-6, votes, 0)

        def add(histories: Ragged, out: np.ndarray) -> None:
            _vote(items.view(np.uint32), votes, histories.starts, histories.values, out)

        return history_scorer(training, add)


@kernel
def _vote(items: np.ndarray, votes: np.ndarray, starts: np.ndarray, known: np.ndarray, out: np.ndarray) -> None:
    for user in range(len(out)):
        scores = out[user]
        for voter in known[starts[user] : starts[user + 1]]:
            for n in range(items.shape[1]):
                scores[items[voter, n]] += votes[voter, n]
