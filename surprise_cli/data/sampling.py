"""Seeded samples of users."""

import math
from typing import Literal

import numpy as np

from surprise_cli.core.seeds import draws
from surprise_cli.data.ids import Ids

type SampleSize = int | Literal["all", "auto"]


def sample_size(population: int) -> int:
    """Users enough for a margin of 0.05 at 95% confidence, if the deviation is at most 0.5 (Lima 2019, Eq. 51-52)."""
    unbounded = round((1.96 * 0.5 / 0.05) ** 2)
    return math.ceil(unbounded / (1 + (unbounded - 1) / population))


def sample_users(ids: Ids, users: np.ndarray, size: SampleSize, seed: int) -> np.ndarray:
    """Some of these distinct users, in rising order. A smaller sample is always part of a larger one."""
    if size == "all" or not len(users):
        return users
    count = sample_size(len(users)) if size == "auto" else size
    lots = draws(ids.hashes[users], seed, "users")
    return np.sort(users[np.argsort(lots)[:count]])
