"""Each user's curiosity curve: a beta distribution over the stimuli in their history."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, betaincinv, digamma, zeta

from surprise_cli.data.ragged import Ragged

CLIP = 0.001
SWEET_SHARE = 0.5
_MOST_STEPS = 100


@dataclass(frozen=True)
class Curves:
    """Shapes are NaN where the stimuli never vary; the mean too where there are none."""

    alpha: np.ndarray
    beta: np.ndarray
    mean: np.ndarray

    @property
    def has_mode(self) -> np.ndarray:
        return (self.alpha > 1) & (self.beta > 1)

    @property
    def prime(self) -> np.ndarray:
        """The mode, (a - 1) / (a + b - 2); or the mean, where the curve has no peak inside 0..1."""
        with np.errstate(divide="ignore", invalid="ignore"):
            mode = (self.alpha - 1) / (self.alpha + self.beta - 2)
        fitted = np.where(self.has_mode, mode, self.alpha / (self.alpha + self.beta))
        return np.where(np.isnan(self.alpha), self.mean, fitted)

    @property
    def flag(self) -> np.ndarray:
        faults = [np.isnan(self.mean), np.isnan(self.alpha), ~self.has_mode]
        return np.select(faults, ["no history", "constant stimulus", "no interior mode"], "")

    def sweet_spot(self) -> tuple[np.ndarray, np.ndarray]:
        """The zone that holds half of the curve, with a quarter on each side of the prime where there is room."""
        start = np.clip(betainc(self.alpha, self.beta, self.prime) - SWEET_SHARE / 2, 0, 1 - SWEET_SHARE)
        low = betaincinv(self.alpha, self.beta, start)
        high = betaincinv(self.alpha, self.beta, start + SWEET_SHARE)
        return np.where(np.isnan(low), self.mean, low), np.where(np.isnan(high), self.mean, high)


def fit_curves(history: Ragged, stimuli: np.ndarray) -> Curves:
    """Maximum likelihood with the support fixed to 0..1, by Newton's method for all users at once."""
    x = np.clip(stimuli, CLIP, 1 - CLIP)
    mean = history.means(x)
    variance = history.means((x - np.repeat(mean, history.lengths)) ** 2)
    mean_logs = np.stack([history.means(np.log(x)), history.means(np.log1p(-x))])

    unsettled = np.flatnonzero(variance > 1e-10)
    shapes = np.full((2, len(history)), np.nan)
    shapes[:, unsettled] = _by_moments(mean[unsettled], variance[unsettled])
    for _ in range(_MOST_STEPS):
        current = shapes[:, unsettled]
        step = _newton_step(current, mean_logs[:, unsettled])
        shapes[:, unsettled] = np.maximum(current + step, current / 4)  # Shapes must stay positive.
        unsettled = unsettled[(np.abs(step) > 1e-7 * current).any(axis=0)]
        if not len(unsettled):
            break
    return Curves(shapes[0], shapes[1], mean)


def _by_moments(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The two shapes that give this mean and variance, as a first guess."""
    concentration = np.maximum(mean * (1 - mean) / variance - 1, 0.01)
    return np.stack([mean, 1 - mean]) * concentration


def _newton_step(shapes: np.ndarray, mean_logs: np.ndarray) -> np.ndarray:
    total = shapes.sum(axis=0)
    gradient = mean_logs - digamma(shapes) + digamma(total)
    # The Hessian is a diagonal plus a constant, so it inverts in closed form.
    diagonal = zeta(2, shapes)
    constant = zeta(2, total)
    correction = (gradient / diagonal).sum(axis=0) / (1 / constant - (1 / diagonal).sum(axis=0))
    return (gradient + correction) / diagonal
