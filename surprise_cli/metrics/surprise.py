"""Normalised surprise: where a list lies between the least and the most on offer (Lima 2019, Eq. 47)."""

import numpy as np

from surprise_cli.core.store import Arrays
from surprise_cli.metrics.limits import Range

_ROUNDING = 1e-6  # Of the maximum: differences below this are float32 noise.


def normalised(surprise: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """(surprise - least) / (most - least), within 0..1.

    Where the limits coincide the user had no choice, which says nothing of the recommender: the score is NaN, where
    Lima gives 1. A list that lies beyond such limits, as one of known items does, still scores 0 or 1.
    """
    slack = _ROUNDING * most
    apart = most - least > slack
    between = np.clip((surprise - least) / np.where(apart, most - least, 1), 0, 1)
    return np.select([apart, surprise < least - slack, surprise > most + slack], [between, 0.0, 1.0], np.nan)


def surprise_columns(surprise: np.ndarray, limits: Range, certified: bool) -> Arrays:
    """The result columns, from each list's surprise and its limits."""
    score = normalised(surprise, limits.least, limits.most)
    columns = {
        "surprise": surprise,
        "surprise_min": limits.least,
        "surprise_max": limits.most,
        "normalised_surprise": score,
    }
    if certified:
        # The score falls as either limit rises, so its extremes lie at these two corners.
        low = normalised(surprise, limits.least, limits.ceiling)
        high = normalised(surprise, limits.floor, limits.most)
        unscored = np.isnan(score)
        columns["normalised_low"] = np.where(unscored, np.nan, np.fmin(low, score))
        columns["normalised_high"] = np.where(unscored, np.nan, np.fmax(high, score))
        columns["normalised_greedy"] = normalised(surprise, limits.greedy_least, limits.greedy_most)
        columns["exact"] = limits.exact
    slack = _ROUNDING * limits.most
    columns["beyond_limits"] = (surprise < limits.least - slack) | (surprise > limits.most + slack)
    return columns
