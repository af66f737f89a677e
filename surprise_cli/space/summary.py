"""The distribution of a space's pairwise distances (Lima 2019, Figure 11)."""

from dataclasses import dataclass

import numpy as np

from surprise_cli.core.kernels import greater, lean_regrouping_kernel, lesser
from surprise_cli.core.seeds import generator
from surprise_cli.core.store import Arrays
from surprise_cli.space.spaces import Space

BINS = 64
MOST_PAIRS = 2**25  # Beyond this, a fixed sample of whole rows stands in.
_HISTOGRAM_PAIRS = 2**21


@dataclass(frozen=True)
class Distribution:
    mean: float
    sd: float
    skew: float
    least: float
    most: float
    shares: np.ndarray  # Of the pairs in each of BINS equal steps from `least` to `most`.

    @property
    def cv(self) -> float:
        return self.sd / self.mean if self.mean else float("nan")


def distribution(space: Space) -> Distribution:
    stored = space.derived("distributions", lambda: _describe(space))
    mean, sd, skew, least, most = stored["moments"].tolist()
    return Distribution(mean, sd, skew, least, most, stored["shares"])


def _some_items(space: Space, pairs: int) -> np.ndarray:
    return np.sort(generator(0, "distribution").permutation(space.size)[: max(pairs // space.size, 32)])


def sample_distances(space: Space) -> np.ndarray:
    """Every distance from a fixed sample of items to the others."""
    few = _some_items(space, _HISTOGRAM_PAIRS)
    return space.rows(few)[np.arange(space.size) != few[:, None]]


def _describe(space: Space) -> Arrays:
    sample = sample_distances(space)
    if not len(sample):
        return {"moments": np.full(5, np.nan), "shares": np.zeros(BINS)}
    known = _some_items(space, MOST_PAIRS)
    centre = float(sample.mean())
    sums = np.zeros(3)  # Of the first three powers of the gaps from the centre.
    extremes = np.array([np.inf, 0], np.float32)
    for rows, columns, tile in space.tiles(known):
        _accumulate(tile, tile.view(np.int32), known[rows] - columns.start, centre, sums, extremes.view(np.int32))
    first, second, third = sums / (len(known) * (space.size - 1))
    variance = max(second - first**2, 0)
    skew = (third - 3 * first * second + 2 * first**3) / variance**1.5 if variance > 1e-14 * centre**2 else 0
    least, most = extremes.tolist()
    steps = np.clip((sample - least) * (BINS / ((most - least) or 1)), 0, BINS - 1).astype(np.intp)
    shares = np.bincount(steps, minlength=BINS) / len(sample)
    return {"moments": np.array([centre + first, variance**0.5, skew, least, most]), "shares": shares}


@lean_regrouping_kernel
def _accumulate(
    tile: np.ndarray, bits: np.ndarray, diagonal: np.ndarray, centre: float, sums: np.ndarray, extremes: np.ndarray
) -> None:
    """The extremes are of the floats' bits as integers, which order the same way and vectorise."""
    first = second = third = 0.0
    least = extremes[0]
    most = extremes[1]
    for a in range(len(tile)):
        own = diagonal[a]
        for i in range(tile.shape[1]):
            gap = tile[a, i] - centre if i != own else 0.0
            first += gap
            second += gap * gap
            third += gap * gap * gap
            least = lesser(least, bits[a, i] if i != own else np.int32(2**31 - 1))
            most = greater(most, bits[a, i])
    sums[0] += first
    sums[1] += second
    sums[2] += third
    extremes[0] = least
    extremes[1] = most
