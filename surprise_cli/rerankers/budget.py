"""Finding the strongest weight within a loss of accuracy, and lists to judge it by that it was not tuned on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from surprise_cli.core import defaults
from surprise_cli.core.errors import DataError
from surprise_cli.core.seeds import draws
from surprise_cli.core.store import Arrays
from surprise_cli.core.threads import progress, serial_blas
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged, offsets, run_starts
from surprise_cli.metrics.accuracy import discounts, ideal_dcg
from surprise_cli.rerankers.batch import Batch

FOLDS = 5
MOST_USERS = 20_000  # More would narrow the interval of the loss by little.
_MOST_LEARNT_FROM = 600_000  # Candidates.
# Weights are searched by their log odds, over a range that suits scores on almost any scale.
_COARSE = (-27, -20, -14, -9, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 6, 9, 14, 20, 27)
# The search ends when the losses on either side of the budget are this close, or else the log odds are.
_CLOSE_LOSSES = 0.003
_CLOSE_ODDS = 0.01


@dataclass(frozen=True)
class Examples:
    """One list for each of some users, and what each of its candidates would add to accuracy."""

    batch: Batch  # Its lists are cut to the places that are judged.
    gains: np.ndarray
    is_discounted: bool

    @classmethod
    def by_ndcg(cls, batch: Batch, held: Ragged, counts: np.ndarray, most: int = MOST_USERS) -> Examples:
        """`held` and `counts` have, for each user of the ratings, their held-out items and how many are relevant."""
        batch = _one_list_a_user(batch, counts > 0, most)
        listed = batch.lists.items
        hits = listed.found_in(held.take(batch.lists.users)) & listed.firsts()
        ideal = ideal_dcg(counts[batch.lists.users], int(batch.kept_lengths.max(initial=1)))
        return cls(batch, hits / np.repeat(ideal, listed.lengths), True)

    @classmethod
    def by_overlap(cls, batch: Batch, most: int = MOST_USERS) -> Examples:
        """With nothing held out, all that can be measured is the share of the base list that stays."""
        batch = _one_list_a_user(batch, np.ones(len(batch.training.ratings.users), bool), most)
        listed = batch.lists.items
        return cls(batch, (listed.places < batch.top_n) / np.repeat(batch.kept_lengths, listed.lengths), False)

    def accuracy(self, rows: np.ndarray, weights: Sequence[float], state: Arrays) -> np.ndarray:
        """Weights by rows."""
        part = replace(self.batch.take(rows), state=state)
        gains = self.gains[self.batch.lists.items.entries(rows)]
        kept = Ragged(offsets(part.kept_lengths), np.empty(part.kept_lengths.sum()))
        by_place = discounts(kept.places) if self.is_discounted else 1
        return np.array([kept.sums(gains[entries] * by_place) for entries in part.entries(weights)])


def _one_list_a_user(batch: Batch, is_eligible: np.ndarray, most: int) -> Batch:
    """The latest list of each of a seeded sample of users, of those with a history."""
    users = batch.lists.users
    is_latest = np.roll(run_starts(users), -1)
    rows = np.flatnonzero(is_latest & is_eligible[users] & batch.training.ratings.have_history(users))
    rows = np.sort(rows[_shuffled(batch, rows)[:most]])
    return replace(batch.take(rows), length=batch.top_n)


def _shuffled(batch: Batch, rows: np.ndarray) -> np.ndarray:
    hashes = batch.training.ratings.users.hashes[batch.lists.users[rows]]
    return np.argsort(draws(hashes, batch.training.seed, "tuning"), kind="stable")


def learning_features(batch: Batch) -> dict[int, np.ndarray]:
    """By row, for as large a seeded sample of the lists as a method needs to learn from."""
    method = batch.method
    reading = replace(batch, needs_far=method.needs_far_distances(method.default_weight))
    rows = _shuffled(batch, np.arange(len(batch)))
    sizes = np.minimum(batch.lists.items.lengths[rows], batch.pool)
    rows = rows[(np.cumsum(sizes) <= _MOST_LEARNT_FROM) & (sizes > 0)]
    return {row: method.features(reading.candidates(row)) for row in rows.tolist()}


class Tuner:
    """Deals users into folds. Each fold is re-ranked by what the other folds teach, at the weight that they call for.

    Attributes:
        examples: What it tunes on.
        base: Each example's accuracy in the base order.
        state: For all other lists: what every fold together teaches.
    """

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        batch = examples.batch
        rows = np.arange(len(batch))
        self._folds = np.empty(len(batch), int)
        self._folds[_shuffled(batch, rows)] = rows % FOLDS
        self.base = examples.accuracy(rows, [0], batch.state)[0]
        self.state = batch.state
        self._fold_states = [batch.state] * FOLDS
        self._accuracy: dict[float, np.ndarray] = {}  # Each example's, by the log odds of the weight.

    @property
    def shortage(self) -> str:
        """Why the held-out ratings are too few to tune on, or nothing."""
        informative = np.count_nonzero(self.base)
        if informative >= defaults.MIN_USERS:
            return ""
        return (
            f"Too little held-out data to tell what re-ranking costs: {len(self.base):,} listed users have held-out "
            f"ratings, {informative:,} of them have a hit in their top {self.examples.batch.top_n}, and at least "
            f"{defaults.MIN_USERS} must."
        )

    def require_enough(self, remedy: str) -> None:
        if self.shortage:
            raise DataError(f"{self.shortage} {remedy}")

    @property
    def can_learn(self) -> bool:
        return self.examples.batch.method.learns and self.examples.is_discounted and not self.shortage

    @property
    def has_learnt(self) -> bool:
        return self.state is not self.examples.batch.state

    def learn(self) -> None:
        """Let the method learn, if it does and there is enough to learn from."""
        if self.has_learnt or not self.can_learn:
            return
        batch = self.examples.batch
        method = batch.method
        features = learning_features(batch)
        rows = np.array(list(features))

        def taught_without(fold: int | None) -> Arrays:
            others = rows[self._folds[rows] != fold]
            gains = [self.examples.gains[batch.span(row)] for row in others]
            return batch.state | method.learn([features[row] for row in others], gains, batch.state)

        with serial_blas():
            self._fold_states = [taught_without(fold) for fold in progress(range(FOLDS), "learning")]
            self.state = taught_without(None)
        self._accuracy.clear()

    def weights_for(self, losses: Sequence[float]) -> list[float]:
        """The strongest weight within each relative loss, by all the examples."""
        everyone = np.ones(len(self.base), bool)
        return self._search([(loss, everyone) for loss in losses])

    def tune(self, max_loss: float) -> tuple[float, list[float]]:
        """The weight to use; and for each fold, the one that the other folds alone call for."""
        (weight,) = self.weights_for([max_loss])
        return weight, self._search([(max_loss, self._folds != fold) for fold in range(FOLDS)])

    def lists(self, weights: Sequence[float]) -> Lists:
        """The examples re-ranked, given a weight for each fold, in the order of their users."""
        parts = []
        for fold, weight in enumerate(weights):
            part = self.examples.batch.take(np.flatnonzero(self._folds == fold))
            parts.append(replace(part, state=self._fold_states[fold]).reranked(weight))
        joined = Lists.joined(parts)
        return joined.take(np.argsort(joined.users))

    def accuracy(self, weights: Sequence[float]) -> np.ndarray:
        """Of each of those lists."""
        found = np.empty(len(self.base))
        for fold, weight in enumerate(weights):
            rows = np.flatnonzero(self._folds == fold)
            (found[rows],) = self.examples.accuracy(rows, [weight], self._fold_states[fold])
        return found

    def _search(self, goals: Sequence[tuple[float, np.ndarray]]) -> list[float]:
        """For each goal, which is a loss and the examples to measure it on."""
        wanted: Iterable[float] = _COARSE
        while fresh := sorted(set(wanted) - set(self._accuracy)):
            self._measure(fresh)
            wanted = [odds for goal in goals for odds in self._worth_trying(*goal)]
        return [self._weight_within(*goal) for goal in goals]

    def _measure(self, log_odds: Sequence[float]) -> None:
        table = np.empty((len(log_odds), len(self.base)))
        weights = expit(np.array(log_odds, float)).tolist()
        for fold, state in enumerate(self._fold_states):
            rows = np.flatnonzero(self._folds == fold)
            table[:, rows] = self.examples.accuracy(rows, weights, state)
        self._accuracy.update(zip(log_odds, table, strict=True))

    def _curve(self, max_loss: float, used: np.ndarray) -> tuple[list[float], np.ndarray, int]:
        """The log odds tried so far, the loss at each, and how many of them keep within `max_loss`.

        The losses are made to rise. To take the last dip under the budget instead would be to pick out luck.
        """
        from scipy.optimize import isotonic_regression

        log_odds = sorted(self._accuracy)
        totals = np.array([self._accuracy[each][used].sum() for each in log_odds])
        losses = isotonic_regression(1 - totals / max(self.base[used].sum(), 1e-12)).x
        return log_odds, losses, int(np.count_nonzero(losses <= max_loss + 1e-12))

    def _worth_trying(self, max_loss: float, used: np.ndarray) -> list[float]:
        log_odds, losses, within = self._curve(max_loss, used)
        if within == len(log_odds):
            return [np.inf]  # A weight of 1.
        if within == 0 or losses[within] - losses[within - 1] <= _CLOSE_LOSSES:
            return []
        if not _CLOSE_ODDS < log_odds[within] - log_odds[within - 1] < np.inf:
            return []
        return np.linspace(log_odds[within - 1], log_odds[within], 5)[1:-1].tolist()

    def _weight_within(self, max_loss: float, used: np.ndarray) -> float:
        log_odds, losses, within = self._curve(max_loss, used)
        if within == 0:
            return 0.0
        is_last = within == len(log_odds) or log_odds[within] == np.inf
        if is_last or losses[within] - losses[within - 1] > _CLOSE_LOSSES:  # Where the loss jumps, stay below it.
            return float(expit(log_odds[within - 1]))
        crossing = slice(within - 1, within + 1)
        return float(expit(np.interp(max_loss, losses[crossing], log_odds[crossing])))
