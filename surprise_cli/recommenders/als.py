"""Alternating least squares for implicit feedback (Hu et al. 2008), by conjugate gradients (Takács et al. 2011)."""

import numpy as np
from pydantic import Field

from surprise_cli.core.kernels import regrouping_kernel
from surprise_cli.core.seeds import generator
from surprise_cli.core.store import Arrays
from surprise_cli.core.threads import blocks, parallel_map, progress, serial_blas
from surprise_cli.data.ragged import Ragged
from surprise_cli.recommenders.base import Recommender, Scorer, Training, products, stored_factors


class Als(Recommender):
    """Factors that minimise sum(c (p - x y)^2) + regularisation (|X|^2 + |Y|^2).

    p is 1 where there is a rating and 0 elsewhere; c is `confidence` there and 1 elsewhere.
    """

    name = "als"

    factors: int = Field(64, ge=1, le=4096)
    regularisation: float = Field(20, gt=0)
    confidence: float = Field(4, ge=1)
    iterations: int = Field(10, ge=1, le=10_000)
    steps: int = Field(3, ge=1, le=4096, description="Conjugate-gradient steps for each row in each iteration.")

    def fit(self, training: Training) -> Scorer:
        model = stored_factors(self, training, lambda: self._train(training))
        return lambda users: products(model["users"][users], model["items"])

    def _train(self, training: Training) -> Arrays:
        by_user = training.ratings.known
        columns = training.ratings.matrix(binary=True).tocsc()
        by_item = Ragged(columns.indptr.astype(np.int64), columns.indices.astype(np.int32))
        users = np.zeros((len(by_user), self.factors), np.float32)
        items = generator(training.seed, self.name).standard_normal((len(by_item), self.factors), np.float32) / 10
        for _ in progress(range(self.iterations), self.name):
            self._solve_for(users, by_user, items)
            self._solve_for(items, by_item, users)
        return {"users": users, "items": items}

    def _solve_for(self, factors: np.ndarray, rated: Ragged, fixed: np.ndarray) -> None:
        with serial_blas():
            shared = fixed.T @ fixed + self.regularisation * np.eye(self.factors, dtype=np.float32)

        def solve(rows: slice) -> None:
            part = rated.take(rows)
            _descend(factors[rows], part.starts, part.values, fixed, shared, np.float32(self.confidence), self.steps)

        parallel_map(solve, blocks(len(factors), 256))


@regrouping_kernel
def _descend(
    factors: np.ndarray,
    starts: np.ndarray,
    rated: np.ndarray,
    fixed: np.ndarray,
    shared: np.ndarray,
    confidence: np.float32,
    steps: int,
) -> None:
    """Move each row x towards the solution of (shared + (c - 1) sum(y y')) x = c sum(y), over its rated rows y."""
    width = factors.shape[1]
    excess = confidence - np.float32(1)
    residual = np.empty(width, np.float32)
    direction = np.empty(width, np.float32)
    image = np.empty(width, np.float32)
    for row in range(len(factors)):
        x = factors[row]
        own = rated[starts[row] : starts[row + 1]]
        _apply(shared, fixed, own, excess, -confidence, x, image)
        for f in range(width):
            residual[f] = direction[f] = -image[f]
        error = _dot(residual, residual)
        for _ in range(steps):
            if error < 1e-16:
                break
            _apply(shared, fixed, own, excess, np.float32(0), direction, image)
            stride = error / _dot(direction, image)
            for f in range(width):
                x[f] += stride * direction[f]
                residual[f] -= stride * image[f]
            earlier_error = error
            error = _dot(residual, residual)
            for f in range(width):
                direction[f] = residual[f] + error / earlier_error * direction[f]


@regrouping_kernel
def _apply(
    shared: np.ndarray,
    fixed: np.ndarray,
    rated: np.ndarray,
    excess: np.float32,
    offset: np.float32,
    x: np.ndarray,
    out: np.ndarray,
) -> None:
    """out = shared x + sum((excess y.x + offset) y)"""
    for f in range(len(x)):
        total = np.float32(0)
        for g in range(len(x)):
            total += shared[f, g] * x[g]
        out[f] = total
    for n in range(len(rated)):
        y = np.uint32(rated[n])
        total = np.float32(0)
        for f in range(len(x)):
            total += fixed[y, f] * x[f]
        weight = excess * total + offset
        for f in range(len(x)):
            out[f] += weight * fixed[y, f]


@regrouping_kernel
def _dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for f in range(len(a)):
        total += a[f] * b[f]
    return total
