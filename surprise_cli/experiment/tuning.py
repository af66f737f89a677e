"""Choosing an algorithm's parameters on a validation part of the training data. The test part plays no part."""

from typing import NamedTuple

import numpy as np

from surprise_cli.core.errors import DataError
from surprise_cli.data.sampling import sample_users
from surprise_cli.data.splits import RandomSplit
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.measuring import Plan, measure
from surprise_cli.evaluation.recommending import cached_lists
from surprise_cli.experiment.grid import Cell
from surprise_cli.experiment.trials import Trial
from surprise_cli.recommenders.base import Recommender, TiedScores


class Tuned(NamedTuple):
    chosen: Recommender
    values: dict[Recommender, float]  # On the validation part.


def tuned(trial: Trial, cell: Cell) -> Tuned:
    if len(cell.choices) == 1:
        return Tuned(cell.algorithm, {})
    return trial.memo.get(("tuned", cell.choices, cell.spec), lambda: _tune(trial, cell))


def _validation(trial: Trial) -> Context:
    """It is given the training part alone."""
    split = trial.split.for_validation() if trial.split else RandomSplit()
    context = trial.context
    return context.derive(context.dataset, trial.grid.needs() & {"ratings"}, split, min_ratings=1)


def _tune(trial: Trial, cell: Cell) -> Tuned:
    grid = trial.grid
    assert grid.tune
    metric = grid.tune.metric
    validation = trial.memo.get("validation", lambda: _validation(trial))
    assert validation.held_out
    eligible = np.flatnonzero((validation.held_out.counts > 0) & (validation.ratings.known.lengths > 0))
    if not len(eligible):
        raise DataError("tune: no user has both training and validation ratings.")
    request = grid.request(sample_users(validation.ratings.users, eligible, grid.users, trial.seed), max(grid.lengths))
    plan = Plan(cell.spec, (metric,), validation.held_out)

    def value_of(algorithm: Recommender) -> float:
        try:
            lists = cached_lists(validation, algorithm, cell.spec, request)
        except TiedScores:
            return np.nan
        return measure(validation, lists.where(lists.items.lengths > 0), plan).estimate(metric.column).mean

    values = {algorithm: value_of(algorithm) for algorithm in cell.choices}
    sign = 1 if metric.higher_is_better else -1
    return Tuned(max(values, key=lambda algorithm: np.nan_to_num(sign * values[algorithm], nan=-np.inf)), values)
