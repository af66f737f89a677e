"""PureSVD (Cremonesi et al. 2010)."""

import numpy as np
from pydantic import Field

from surprise_cli.recommenders.base import Recommender, Scorer, Training, products
from surprise_cli.space.models import Svd


class PureSvd(Recommender):
    """score = r Q q', with Q from a truncated SVD of the ratings (Lima 2019, Eq. 33)."""

    name = "puresvd"
    code = "FP"
    if_tied = "Its rank rebuilds these ratings exactly: use a lower `rank`, as in {name: puresvd, rank: 10}."

    rank: int = Field(100, ge=1, le=4096)

    def fit(self, training: Training) -> Scorer:
        factors = np.asarray(training.spaces.vectors(Svd(rank=self.rank)))
        matrix = training.ratings.matrix()
        if factors.shape[1] < self.rank or self.rank >= min(matrix.shape):
            # The product would return the ratings plus rounding noise, and the noise would hide that all else ties.
            return lambda users: matrix[users].toarray()
        return lambda users: products(matrix[users] @ factors, factors)
