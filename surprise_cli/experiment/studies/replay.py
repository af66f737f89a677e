"""Replaying real history."""

import logging
from functools import partial

import numpy as np
from pydantic import Field

from surprise_cli.core import defaults
from surprise_cli.core.errors import DataError, examples
from surprise_cli.data.held_out import HeldOut
from surprise_cli.data.lists import Lists
from surprise_cli.data.periods import Period, period_name, period_of, period_start
from surprise_cli.data.ratings import Ratings
from surprise_cli.evaluation.drift.timeline import Log, arrivals_of
from surprise_cli.experiment.grid import Cell
from surprise_cli.experiment.studies.over_time import OverTimeStudy, joined_periods, refit
from surprise_cli.experiment.trials import Trial
from surprise_cli.recommenders.base import Request, TiedScores
from surprise_cli.space.cache import SpaceCache

log = logging.getLogger(__name__)


class ReplayStudy(OverTimeStudy):
    """Refits at the start of each of the last `periods`, on the ratings before it and nothing later.

    Accuracy is against the new items that users went on to choose in that period.
    """

    name = "replay"

    period: Period = defaults.PERIOD
    periods: int = Field(12, ge=2, le=10_000)
    min_history: int = Field(5, ge=1, description="The ratings that a user needs to get a list.")

    def period_name(self, number: int) -> str:
        return period_name(number, self.period)

    def run(self, trial: Trial, cell: Cell) -> Log:
        context = trial.context
        ratings = context.ratings
        first_times = ratings.require_times("a replay")
        assert ratings.times is not None
        earliest, latest = period_of(np.array([first_times.min(), ratings.times.max()]), self.period)
        sampled = trial.sample()
        tasks = {}
        for number in range(max(earliest + 1, latest + 2 - self.periods), latest + 2):
            start = period_start(number, self.period)
            users = sampled[ratings.known.sums(first_times < start)[sampled] >= self.min_history]
            if len(users):
                tasks[number] = cell, trial.seed, trial.grid.request(users, cell.top_n), start
        if len(tasks) < 2:
            raise DataError(
                f"The ratings give {len(tasks)} cut-off by {self.period} at which a user has {self.min_history} "
                "ratings, and a replay needs two. Choose a shorter `period`."
            )
        outcomes = dict(zip(tasks, context.executor.map(_refit_at, context.spaces, tasks.values()), strict=True))
        made = {number: lists for number, lists in outcomes.items() if isinstance(lists, Lists)}
        if tied := {number: fault for number, fault in outcomes.items() if isinstance(fault, TiedScores)}:
            if len(made) < 2:
                raise tied[max(tied)]
            log.warning(
                "%s: no lists for %s, when all its scores tied", cell.name, examples(map(self.period_name, tied))
            )
        chosen_in = partial(_chosen_in, ratings, period_of(first_times, self.period))
        start_of = partial(period_start, period=self.period)
        return Log(*joined_periods(made), ratings, arrivals_of(context.dataset), start_of, chosen_in)


def _refit_at(spaces: SpaceCache, cell: Cell, seed: int, request: Request, time: float) -> Lists | TiedScores:
    """The first periods of a log may hold too little to learn from."""
    try:
        return refit(spaces, cell, seed, spaces.dataset.ratings.before(time), request, time)
    except TiedScores as fault:
        return fault


def _chosen_in(ratings: Ratings, periods: np.ndarray, number: int) -> HeldOut:
    chosen = ratings.keep(periods == number)
    return HeldOut(chosen, chosen.known.lengths)
