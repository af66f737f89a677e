"""Simulating an algorithm's effect on its own training data."""

import numpy as np
from pydantic import Field

from surprise_cli.core.errors import DataError
from surprise_cli.core.seeds import draws, scramble
from surprise_cli.data.lists import Lists
from surprise_cli.data.ratings import Ratings
from surprise_cli.data.splits import chronological
from surprise_cli.evaluation.drift.timeline import Log
from surprise_cli.evaluation.measuring import require_held_out
from surprise_cli.experiment.grid import Cell, Grid
from surprise_cli.experiment.studies.over_time import OverTimeStudy, joined_periods, refit
from surprise_cli.experiment.trials import Trial


class FeedbackStudy(OverTimeStudy):
    """Simulated users take up each listed item at the rate `uptake`, new items arrive, and the algorithm refits.

    The share `new_items` of the catalogue is kept back, and arrives evenly over the rounds, each item with
    `early_ratings` of its real ratings. A user gives what they take up their mean rating.
    """

    name = "feedback"

    rounds: int = Field(10, ge=2, le=10_000)
    uptake: float = Field(0.3, ge=0, le=1)
    new_items: float = Field(0.2, ge=0, lt=1)
    early_ratings: int = Field(5, ge=1)

    def check(self, grid: Grid) -> None:
        super().check(grid)
        require_held_out(grid.metrics, False, "Simulated users have no tastes to be accurate about: use a replay")

    def period_name(self, number: int) -> str:
        return f"round {number}"

    def run(self, trial: Trial, cell: Cell) -> Log:
        context = trial.context
        real = context.ratings
        arrivals = self._arrivals(real, trial.seed)
        history = self._starting_history(real, arrivals, trial.seed)
        request = trial.grid.request(trial.sample(history.before(1).known.lengths > 0), cell.top_n)
        if not len(request.users):
            raise DataError("No user has a rating once the new items are kept back. Lower `new_items`.")
        made = {}
        for number in range(1, self.rounds + 1):
            task = cell, trial.seed + number, history.before(number), request, float(number)
            (made[number],) = context.executor.map(refit, context.spaces, [task])
            history = history.joined(self._taken_up(real, made[number], number, trial.seed))
        return Log(*joined_periods(made), history, arrivals)

    def _arrivals(self, real: Ratings, seed: int) -> np.ndarray:
        """The round from which each item is on offer."""
        lots = draws(real.items.hashes, seed, "arrivals") / 2.0**64
        is_new = lots < self.new_items
        arrivals = np.ones(len(lots))
        arrivals[is_new] = 2 + np.floor(lots[is_new] / self.new_items * (self.rounds - 1))
        return arrivals

    def _starting_history(self, real: Ratings, arrivals: np.ndarray, seed: int) -> Ratings:
        """Lists are made at whole rounds. New items' ratings fall between them, and the rest before, in order."""
        user = real.known.owners
        item = real.known.values
        order = np.lexsort((draws(real.hashes, seed, "early ratings"), item))
        is_early = np.empty(len(real), bool)
        is_early[order] = np.arange(len(real)) - np.searchsorted(item[order], item[order]) < self.early_ratings
        is_old = arrivals[item] == 1
        past_order = np.empty(len(real))
        past_order[chronological(real, seed)] = real.known.places - real.known.lengths[user]
        times = np.where(is_old, past_order, arrivals[item] - 0.5)
        kept = is_old | is_early
        return Ratings.of(real.users, real.items, user[kept], item[kept], real.values[kept], times[kept])

    def _taken_up(self, real: Ratings, lists: Lists, number: int, seed: int) -> Ratings:
        user = lists.users[lists.items.owners]
        item = lists.items.values
        lots = scramble(draws(real.users.hashes, seed, f"uptake {number}")[user] ^ real.items.hashes[item]) / 2.0**64
        taken = lots < self.uptake
        means = real.known.means(real.values)
        times = np.full(np.count_nonzero(taken), number + 0.5)
        return Ratings.of(real.users, real.items, user[taken], item[taken], means[user[taken]], times)
