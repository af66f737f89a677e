"""EASE (Steck 2019)."""

import numpy as np
from pydantic import Field

from surprise_cli.core.errors import DataError
from surprise_cli.core.kernels import kernel
from surprise_cli.core.threads import serial_blas
from surprise_cli.data.ragged import Ragged
from surprise_cli.recommenders.base import Recommender, Scorer, Training, history_scorer

# Single precision halves the time. It is used on large catalogues, where the system is well enough conditioned.
_SINGLE_FROM = 1024
_SINGLE_CONDITION = 1e5
_STRIPE = 4096


class Ease(Recommender):
    """score = x B, with B = I - P / diag(P) and P = (X'X + regularisation I)^-1, where X is 1 for each rating."""

    name = "ease"

    regularisation: float = Field(500, gt=0)

    def fit(self, training: Training) -> Scorer:
        weights = self._weights(training)

        def add(histories: Ragged, out: np.ndarray) -> None:
            _add_rows(weights, histories.starts, histories.values, out)

        return history_scorer(training, add)

    def _weights(self, training: Training) -> np.ndarray:
        from scipy.linalg import get_lapack_funcs

        spaces = training.spaces
        if not spaces.holds_matrices:
            raise DataError(
                f"EASE needs a matrix of {spaces.size:,} by {spaces.size:,} items, which takes a memory budget of "
                f"{2 * spaces.matrix_bytes / 1e9:.2g}GB. Raise `memory`, or use item-knn or als."
            )
        gram = spaces.co_ratings().rows(np.arange(spaces.size))
        condition = gram.sum(axis=1).max() / self.regularisation  # An upper bound, by Gershgorin's theorem.
        if spaces.size < _SINGLE_FROM or condition > _SINGLE_CONDITION:
            gram = gram.astype(float)
        gram[np.diag_indices(spaces.size)] += self.regularisation
        factorise, invert = get_lapack_funcs(("potrf", "potri"), (gram,))
        with serial_blas():
            factor, failed = factorise(gram.T, overwrite_a=True, clean=False)
            if failed:
                raise DataError("EASE's system is singular. Raise its `regularisation`.")
            inverse = invert(factor, overwrite_c=True)[0].T
        _to_weights(inverse, -1 / inverse.diagonal())
        return inverse.astype(np.float32, copy=False)


@kernel
def _to_weights(inverse: np.ndarray, scale: np.ndarray) -> None:
    """From the lower triangle of P to the whole of B, in place, in tiles that fit the processor's cache."""
    size = len(inverse)
    for top in range(0, size, 32):
        for left in range(0, top + 1, 32):
            for i in range(top, min(top + 32, size)):
                for j in range(left, min(left + 32, i)):
                    inverse[j, i] = inverse[i, j] * scale[i]
                    inverse[i, j] *= scale[j]
    for i in range(size):
        inverse[i, i] = 0


@kernel
def _add_rows(table: np.ndarray, starts: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """A stripe of columns at a time, so that users share rows that are still in the processor's cache."""
    for left in range(0, table.shape[1], _STRIPE):
        stripe = slice(left, left + _STRIPE)
        for user in range(len(out)):
            total = out[user, stripe]
            own = rows[starts[user] : starts[user + 1]]
            spare = len(own) % 4
            for row in own[:spare]:
                part = table[row, stripe]
                for i in range(len(total)):
                    total[i] += part[i]
            for n in range(spare, len(own), 4):  # Four rows a pass write the totals a quarter as often.
                first, second = table[own[n], stripe], table[own[n + 1], stripe]
                third, fourth = table[own[n + 2], stripe], table[own[n + 3], stripe]
                for i in range(len(total)):
                    total[i] += (first[i] + second[i]) + (third[i] + fourth[i])
