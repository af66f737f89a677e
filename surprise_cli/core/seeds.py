"""Randomness derived from the seed and an id, so that no result depends on order or threads."""

import hashlib

import numpy as np
from numba.extending import register_jitable


@register_jitable
def scramble(x: np.ndarray) -> np.ndarray:
    """The SplitMix64 output function, for uint64 arrays and, inside kernels, scalars."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@register_jitable
def below(bits: np.ndarray, bound: int) -> np.int64:
    """A whole number from 0 to bound - 1, out of 64 random bits."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


def stream(seed: int, purpose: str) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.sha256(f"{seed} {purpose}".encode()).digest()[:8]))


def draws(hashes: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    """64 random bits for each hashed id."""
    return scramble(hashes ^ stream(seed, purpose))


def generator(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng(int(stream(seed, purpose)))
