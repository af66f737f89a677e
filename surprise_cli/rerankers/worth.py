"""What a candidate is worth: the NDCG that it would bring in first place, where a typical top item is worth 1.

Without held-out ratings that is a fixed rule, the *prior*. With them, a Poisson regression corrects the prior.
"""

from collections.abc import Sequence
from functools import cache
from operator import itemgetter

import numpy as np
from scipy.special import ndtr

from surprise_cli.core.kernels import kernel, regrouping_kernel
from surprise_cli.core.store import Arrays
from surprise_cli.core.threads import blocks
from surprise_cli.rerankers import features
from surprise_cli.rerankers.features import HEAD, HEAD_SCORE, HISTORY_SIZE, RANK, SCORE, STANDARD_SCORE, SURPRISE

_PAIRED = 10  # The first so many features also enter as squares and products.
_TERMS = 1 + features.COUNT + _PAIRED * (_PAIRED + 1) // 2
_CLIP = 3.0  # In standard deviations: products of outliers would otherwise run away.
# Scores are replaced by their normal quantiles, so that no scale, offset or skew matters.
_KNOT_LEVELS = np.linspace(-_CLIP, _CLIP, 25)
# Ridge penalties. They hold the model near the prior when held-out ratings are few.
_PENALTIES = np.array([1e-3] + [10.0] * features.COUNT + [50.0] * (_TERMS - 1 - features.COUNT))
_DENSE_PLACES = 30  # Learn from all of these, every second of the next so many, every third of the next...
_ROWS_AT_ONCE = 4096
_MOST_STEPS = 25
_CONVERGED = 0.05  # In log likelihood.
_LEARNT = itemgetter("typical_scores", "knots", "centres", "scales", "coefficients", "spread")
_NOTHING_LEARNT = np.empty(0), np.empty((0, 0)), np.empty(0), np.empty(0), np.empty(0), np.empty(0)


def arguments(state: Arrays) -> tuple[np.ndarray, ...]:
    """Those of `predict`, after the first."""
    return _LEARNT(state) if "coefficients" in state else _NOTHING_LEARNT


@kernel
def predict(
    described: np.ndarray,
    typical_scores: np.ndarray,
    knots: np.ndarray,
    centres: np.ndarray,
    scales: np.ndarray,
    coefficients: np.ndarray,
    spread: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Each candidate's worth; and the spread of surprise, which is the unit that it is priced in."""
    if not len(coefficients):
        return np.exp(_log_prior(described)), _spread(described[SURPRISE])
    inputs = _standardised(_with_scores(described, typical_scores), knots, centres, scales)
    return np.exp(_log_prior(described) + _polynomial(inputs, coefficients)), spread[0]


def learn(described: Sequence[np.ndarray], gains: Sequence[np.ndarray]) -> Arrays:
    """From each list's features by candidates, and each candidate's gain."""
    units = units_of(described)
    table = _thinned(described, units["typical_scores"])
    targets = np.concatenate([each[_is_used(len(each))] for each in gains])
    inputs = _standardised(table, units["knots"], units["centres"], units["scales"])
    coefficients = _fit(inputs, _log_prior(table), targets)
    typical_gain = np.mean([each[:HEAD].mean() for each in gains])
    coefficients[0] -= np.log(max(typical_gain, targets.mean(), 1e-9))
    return units | {"coefficients": coefficients}


def units_of(described: Sequence[np.ndarray]) -> Arrays:
    """What is usual for each feature, which the regression measures it against. This needs no held-out ratings."""
    typical_scores = _typical_scores(described)
    table = _thinned(described, typical_scores)
    centres = table.mean(axis=1)
    deviations = table.std(axis=1)
    varies = deviations > 1e-6 * np.abs(centres)
    return {
        "typical_scores": typical_scores,
        "knots": np.quantile(table[[SCORE, HEAD_SCORE]], ndtr(_KNOT_LEVELS), axis=1).T.copy(),
        "centres": centres,
        "scales": np.divide(1, deviations, out=np.zeros(len(deviations)), where=varies),
        "spread": np.array([np.mean([_spread(each[SURPRISE]) for each in described])]),
    }


@cache
def _is_used(length: int) -> np.ndarray:
    places = np.arange(length)
    return places % (1 + places // _DENSE_PLACES) == 0


def _thinned(described: Sequence[np.ndarray], typical_scores: np.ndarray) -> np.ndarray:
    """Features by the candidates of all the lists. The top of a list matters most, so it is best represented."""
    used = [_with_scores(each, typical_scores).compress(_is_used(each.shape[1]), axis=1) for each in described]
    return np.hstack(used)


def _typical_scores(described: Sequence[np.ndarray]) -> np.ndarray:
    """The mean score at each place, which stands in for a list that has none."""
    longest = max(each.shape[1] for each in described)
    totals = np.zeros(longest)
    counts = np.zeros(longest)
    for each in described:
        if not np.isnan(each[SCORE, 0]):
            totals[: each.shape[1]] += each[SCORE]
            counts[: each.shape[1]] += 1
    return totals / np.maximum(counts, 1)


@kernel
def _with_scores(described: np.ndarray, typical_scores: np.ndarray) -> np.ndarray:
    if not np.isnan(described[SCORE, 0]):
        return described
    filled = described.copy()
    for n in range(filled.shape[1]):
        filled[SCORE, n] = typical_scores[min(n, len(typical_scores) - 1)]
    filled[HEAD_SCORE] = filled[SCORE, :HEAD].mean()
    return filled


def _fit(inputs: np.ndarray, offsets: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Maximise the penalised Poisson likelihood by Newton's method, halving any step that lowers it."""

    def objective(coefficients: np.ndarray) -> float:
        logs = np.minimum(offsets + _polynomial(inputs, coefficients), 50)
        return float(targets @ logs - np.exp(logs).sum() - _PENALTIES @ coefficients**2 / 2)

    coefficients = np.zeros(_TERMS)
    coefficients[0] = np.log(max(targets.sum(), 1e-9) / np.exp(offsets).sum())
    reached = objective(coefficients)
    for _ in range(_MOST_STEPS):
        expected = np.exp(offsets + _polynomial(inputs, coefficients))
        gradient = -_PENALTIES * coefficients
        curvature = np.diag(_PENALTIES)
        for rows in blocks(len(targets), _ROWS_AT_ONCE):
            root = np.sqrt(expected[rows])
            terms = _terms(np.ascontiguousarray(inputs[:, rows]), root.astype(np.float32))
            gradient += terms @ ((targets[rows] - expected[rows]) / root).astype(np.float32)
            curvature += terms @ terms.T
        step = np.linalg.solve(curvature, gradient)
        while (tried := objective(coefficients + step)) < reached and gradient @ step > _CONVERGED:
            step /= 2
        coefficients += step
        reached = tried
        if gradient @ step <= _CONVERGED:
            break
    return coefficients


@kernel
def _log_prior(described: np.ndarray) -> np.ndarray:
    """Worth rises with the score, falls with the rank, and is greater for users who choose more."""
    out = np.empty(described.shape[1])
    for n in range(len(out)):
        activity = min(max(described[HISTORY_SIZE, n], -1.5), 1.5)
        out[n] = 0.4 * described[STANDARD_SCORE, n] - 0.15 * described[RANK, n] + 0.5 * activity - 0.6
    return out


@kernel
def _spread(surprise: np.ndarray) -> float:
    """The standard deviation within a list. The floor keeps equal surprises from making the price infinite."""
    return max(surprise.std(), 0.05 * surprise.mean(), 1e-30)


@kernel
def _standardised(described: np.ndarray, knots: np.ndarray, centres: np.ndarray, scales: np.ndarray) -> np.ndarray:
    out = np.empty(described.shape, np.float32)
    for row in range(len(out)):
        if row < len(knots):  # The two rows of scores come first.
            _normal_quantiles(described[row], knots[row], out[row])
            continue
        centre = centres[row]
        scale = scales[row]
        for n in range(described.shape[1]):
            value = (described[row, n] - centre) * scale
            value = value if value < _CLIP else _CLIP
            out[row, n] = value if value > -_CLIP else -_CLIP
    return out


@kernel
def _normal_quantiles(scores: np.ndarray, knots: np.ndarray, out: np.ndarray) -> None:
    """Interpolates between the knots. Neighbouring scores are close, so each search starts where the last ended."""
    knot = 0
    for n in range(len(scores)):
        while knot > 0 and scores[n] <= knots[knot]:
            knot -= 1
        while knot < len(knots) - 2 and scores[n] > knots[knot + 1]:
            knot += 1
        gap = knots[knot + 1] - knots[knot]
        share = min(max((scores[n] - knots[knot]) / gap, 0.0), 1.0) if gap > 0 else 0.0
        out[n] = _KNOT_LEVELS[knot] + share * (_KNOT_LEVELS[1] - _KNOT_LEVELS[0])
    if knots[0] == knots[-1]:  # It was learnt from lists without scores.
        out[:] = 0


@regrouping_kernel
def _polynomial(inputs: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """`coefficients @ _terms(inputs)`, without making the terms."""
    out = np.full(inputs.shape[1], coefficients[0], np.float32)
    term = 1
    for row in range(len(inputs)):
        coefficient = np.float32(coefficients[term])
        for n in range(len(out)):
            out[n] += coefficient * inputs[row, n]
        term += 1
    for row in range(_PAIRED):
        for other in range(row + 1):
            coefficient = np.float32(coefficients[term])
            for n in range(len(out)):
                out[n] += coefficient * inputs[row, n] * inputs[other, n]
            term += 1
    return out


@kernel
def _terms(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Terms by candidates, each candidate's times its weight: a constant, the inputs, then their products."""
    out = np.empty((_TERMS, len(weights)), np.float32)
    for n in range(len(weights)):
        out[0, n] = weights[n]
    term = 1
    for row in range(len(inputs)):
        for n in range(len(weights)):
            out[term, n] = weights[n] * inputs[row, n]
        term += 1
    for row in range(_PAIRED):
        for other in range(row + 1):
            for n in range(len(weights)):
                out[term, n] = weights[n] * inputs[row, n] * inputs[other, n]
            term += 1
    return out
