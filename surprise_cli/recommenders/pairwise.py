"""BPR-MF and WARP-MF: one trainer, on one thread, so that a seed fixes the model."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from surprise_cli.core.errors import DataError
from surprise_cli.core.kernels import regrouping_kernel
from surprise_cli.core.seeds import below, generator, scramble
from surprise_cli.core.store import Arrays
from surprise_cli.core.threads import progress
from surprise_cli.recommenders.base import Recommender, Scorer, Training, products, stored_factors


class _Pairwise(Recommender):
    warp: ClassVar[bool]

    factors: int = Field(64, ge=2, le=4096)
    epochs: int = Field(20, ge=1, le=10_000)
    learning_rate: float = Field(0.05, gt=0)
    regularisation: float = Field(0.01, ge=0)

    def _tries(self) -> int:
        return 1

    def fit(self, training: Training) -> Scorer:
        model = stored_factors(self, training, lambda: self._train(training))
        return lambda users: products(model["users"][users], model["items"])

    def _train(self, training: Training) -> Arrays:
        known, rng = training.ratings.known, generator(training.seed, self.name)
        users, items = (
            rng.standard_normal((count, self.factors), np.float32) * np.float32(0.1 / np.sqrt(self.factors))
            for count in (len(known), training.spaces.size)
        )
        users[:, 0] = 1  # Held there, which makes each item's first factor its bias.
        pairs = rng.permutation(known.owners.astype(np.int64) << 32 | known.values)
        seen = _fingerprints(pairs)
        for epoch in progress(range(self.epochs), self.name):
            rate = self.learning_rate * (1 - epoch / self.epochs)
            state = np.uint64(rng.integers(2**63))
            _epoch(users, items, pairs, seen, state, rate, self.regularisation, self.warp, self._tries())
        if not (np.isfinite(items).all() and np.isfinite(users).all()):
            raise DataError(f"Training of '{self.name}' diverged. Lower its learning_rate.")
        return {"users": users, "items": items}


class Bpr(_Pairwise):
    """Matrix factorisation that maximises ln sigmoid(x_ui - x_uj), i known and j not (Rendle et al. 2009)."""

    name = "bpr"
    warp = False

    epochs: int = Field(30, ge=1, le=10_000)
    learning_rate: float = Field(0.08, gt=0)


class Warp(_Pairwise):
    """Draws unknown items until one scores within 1 of a known one, and steps by its rank (Weston et al. 2011)."""

    name = "warp"
    warp = True

    learning_rate: float = Field(0.03, gt=0)
    regularisation: float = Field(0.05, ge=0)
    tries: int = Field(10, ge=1, le=10_000)

    def _tries(self) -> int:
        return self.tries


def _fingerprints(pairs: np.ndarray) -> np.ndarray:
    """A bit for each known pair's hash. An unknown item that collides, 1 in 30 at most, is just not drawn."""
    bits = np.zeros(1 << int(np.ceil(np.log2(len(pairs) * 4 + 8))), np.uint8)
    places = scramble(pairs.view(np.uint64)) % np.uint64(8 * len(bits))
    np.bitwise_or.at(bits, places >> np.uint64(3), (1 << (places & np.uint64(7))).astype(np.uint8))
    return bits


@regrouping_kernel
def _epoch(
    users: np.ndarray,
    items: np.ndarray,
    pairs: np.ndarray,
    seen: np.ndarray,
    state: np.ndarray,
    rate: float,
    regularisation: float,
    warp: bool,
    tries: int,
) -> None:
    factors, mask, fullest = users.shape[1], np.uint64(8 * len(seen) - 1), np.log(len(items))
    for pair in pairs:
        u, i = np.uint64(pair >> 32), np.uint64(pair & 0xFFFFFFFF)
        for attempt in range(1, tries + 1):
            state += np.uint64(1)
            j = np.uint64(below(scramble(state), len(items)))
            place = scramble(u << np.uint64(32) | j) & mask
            if seen[place >> np.uint64(3)] >> (place & np.uint64(7)) & np.uint64(1):
                continue
            margin = np.float32(0)
            for f in range(factors):
                margin += users[u, f] * (items[i, f] - items[j, f])
            if warp and margin >= 1:
                continue
            pull = np.log(max(len(items) / attempt, 2)) / fullest if warp else 1 / (1 + np.exp(margin))
            step, keep = np.float32(rate * pull), np.float32(1 - rate * regularisation)
            user, liked, other = users[u], items[i], items[j]
            for f in range(factors):
                a, b, c = user[f], liked[f], other[f]
                user[f], liked[f], other[f] = (keep * a + step * (b - c), keep * b + step * a, keep * c - step * a)
            user[0] = 1
            break
