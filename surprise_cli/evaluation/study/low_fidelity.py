"""Where recommended items lie in the recommender's distribution and the evaluator's (Lima 2019, section 4.3.4)."""

import numpy as np

from surprise_cli.data.lists import Lists
from surprise_cli.metrics.item_surprise import nearest_known
from surprise_cli.recommenders.base import Recommender, Request, Training
from surprise_cli.recommenders.puresvd import PureSvd
from surprise_cli.recommenders.rating_knn import Knn
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.spec import SpaceSpec
from surprise_cli.space.summary import Distribution, distribution

SEGMENTS = 4
_USERS_FOR_SCORES = 512


def segments(values: np.ndarray, mean: float, sd: float) -> np.ndarray:
    """0 below mean - 2 sd, 1 up to the mean, 2 up to mean + 2 sd, and 3 above."""
    return np.searchsorted([mean - 2 * sd, mean, mean + 2 * sd], values, side="right")


def source_segments(
    spaces: SpaceCache, algorithm: Recommender, read: SpaceSpec | None, lists: Lists, seed: int
) -> np.ndarray | None:
    """Among kNN's distances, or PureSVD's scores; None for any other algorithm."""
    if isinstance(algorithm, Knn) and read:
        space = spaces.space(read)
        spread = distribution(space)
        known = spaces.dataset.ratings.known.take(lists.users)
        return segments(nearest_known(space, known, lists.items).least, spread.mean, spread.sd)
    if isinstance(algorithm, PureSvd) and lists.scores is not None:
        some = Request(lists.users[:: max(len(lists) // _USERS_FOR_SCORES, 1)], 1)
        _, scores = next(algorithm.fitted(Training(spaces, None, seed)).scores(some))
        return segments(lists.scores, scores.mean(dtype=float), float(scores.std()))
    return None


def estimate(target: np.ndarray, spread: Distribution) -> float:
    """The mean midpoint of the items' segments, placed between the least and the greatest distance."""
    inner = np.clip(spread.mean + spread.sd * np.array([-2, 0, 2]), spread.least, spread.most)
    edges = np.concatenate([[spread.least], inner, [spread.most]])
    return (((edges[:-1] + edges[1:]) / 2)[target].mean() - spread.least) / ((spread.most - spread.least) or np.nan)
