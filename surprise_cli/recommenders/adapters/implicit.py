"""The models of the implicit library."""

import inspect
import warnings
from typing import ClassVar

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from surprise_cli.core.errors import DataError
from surprise_cli.core.threads import serial_blas, thread_count
from surprise_cli.recommenders.adapters.base import Adapter
from surprise_cli.recommenders.base import Scorer, Training, products

# The threads of these race to update the same factors, so only on one thread does a seed fix the result.
_RACING = ("bpr", "lmf")


class Implicit(Adapter):
    """A model of implicit: als, bpr, lmf, cosine, tfidf or bm25. Needs the `implicit` extra.

    Parameters have implicit's names, and its defaults.
    """

    name = "implicit"
    if_tied = "Use another of implicit's models, or a larger `K`."
    classes: ClassVar[dict[str, str]] = {
        "als": "implicit.cpu.als.AlternatingLeastSquares",
        "bpr": "implicit.cpu.bpr.BayesianPersonalizedRanking",
        "lmf": "implicit.cpu.lmf.LogisticMatrixFactorization",
        "cosine": "implicit.nearest_neighbours.CosineRecommender",
        "tfidf": "implicit.nearest_neighbours.TFIDFRecommender",
        "bm25": "implicit.nearest_neighbours.BM25Recommender",
    }

    model: str = Field("als", json_schema_extra={"enum": [*classes]})
    use_ratings: bool = Field(False, description="Train on the ratings, in place of a 1 for each.")
    # implicit checks no values, and some bad ones end the process, so they are checked here.
    factors: int | None = Field(None, ge=1, le=4096)
    regularization: float | None = Field(None, ge=0)
    iterations: int | None = Field(None, ge=1, le=10_000)
    alpha: float | None = Field(None, gt=0)
    learning_rate: float | None = Field(None, gt=0)
    neg_prop: int | None = Field(None, ge=1, le=10_000)
    verify_negative_samples: bool = True
    K: int | None = Field(None, ge=1, le=10_000)
    K1: float | None = Field(None, ge=0)
    B: float | None = Field(None, ge=0, le=1)

    def accepted_parameters(self) -> list[str]:
        return [key for key in self._arguments() if key in type(self).model_fields] + ["use_ratings"]

    def fit(self, training: Training) -> Scorer:
        ratings = self._matrix(training)
        threads = 1 if self.model in _RACING else thread_count()
        offered = self.parameters | {"num_threads": threads, "random_state": training.seed}
        arguments = {key: offered[key] for key in self._arguments() if key in offered}
        # The nearest-neighbour models warn of a matrix that they have made themselves.
        warnings.filterwarnings("ignore", "Method expects CSR input", module="implicit")
        with serial_blas(), self.naming_failures():
            model = self.model_class(**arguments)
            model.fit(ratings, show_progress=False)
        if hasattr(model, "similarity"):
            return _neighbour_scorer(ratings, model.similarity)
        return _factor_scorer(model.user_factors, model.item_factors)

    def _matrix(self, training: Training) -> sp.csr_matrix:
        matrix = sp.csr_matrix(training.ratings.matrix(binary=not self.use_ratings))
        if self.model != "als" and matrix.data.min() <= 0:  # ALS takes a negative rating for a dislike.
            raise DataError(f"Algorithm '{self.label}' needs ratings above 0. Leave out `use_ratings`.")
        # implicit's compiled code takes only 32-bit indices.
        matrix.indices = matrix.indices.astype(np.int32)
        matrix.indptr = matrix.indptr.astype(np.int32)
        return matrix

    def _arguments(self) -> list[str]:
        return list(inspect.signature(self.model_class).parameters)


def _factor_scorer(user_factors: np.ndarray, item_factors: np.ndarray) -> Scorer:
    """Any biases are columns of the factors."""
    return lambda users: products(user_factors[users], item_factors)


def _neighbour_scorer(ratings: sp.csr_matrix, similarity: sp.csr_matrix) -> Scorer:
    """Only the neighbours of a user's items have a score."""

    def score(users: np.ndarray) -> np.ndarray:
        votes = (ratings[users] @ similarity).tocoo()
        scores = np.full(votes.shape, -np.inf, np.float32)
        scores[votes.row, votes.col] = votes.data
        return scores

    return score
