"""One plus random (Lima 2019, Algorithms 2 and 3) beside Algorithm 4: Experiment 4."""

import time
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from surprise_cli.core.errors import DataError
from surprise_cli.core.seeds import draws
from surprise_cli.core.statistics import estimate
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged, run_starts
from surprise_cli.data.ratings import Ratings
from surprise_cli.data.splits import RandomSplit, Split
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.measurements import with_ids
from surprise_cli.evaluation.measuring import Plan, measure
from surprise_cli.evaluation.recommending import cached_lists, make_lists
from surprise_cli.evaluation.study.results import StudyResult, Tables
from surprise_cli.experiment.grid import Cell, Grid
from surprise_cli.experiment.studies.base import Study, lists_table
from surprise_cli.experiment.trials import Trial
from surprise_cli.metrics.item_surprise import nearest_known
from surprise_cli.recommenders.base import FittedModel, Request, Training
from surprise_cli.recommenders.selection import best_items
from surprise_cli.report import one_plus_random
from surprise_cli.report.parts import Report

PROBE_SHARE = 0.014
RIVALS = 1000  # The random items that each test item is ranked among, unless `candidates` says otherwise.


@dataclass(frozen=True)
class _Protocol:
    context: Context  # Of the ratings that the algorithms are fitted on.
    every_rating: Ratings
    tests: Ratings
    request: Request


class OnePlusRandomStudy(Study):
    """Ranks each top-rated held-out item among 1,000 random unknown ones, for recall and raw surprise.

    `fit_on: all` repeats the dissertation, whose recommenders saw the test items; that inflates recall.
    """

    name = "one-plus-random"

    fit_on: Literal["training", "all"] = "training"

    def split(self, grid: Grid) -> Split:
        return grid.split or RandomSplit(share=PROBE_SHARE)

    def _protocol(self, trial: Trial) -> _Protocol:
        context, grid = trial.context, trial.grid
        assert context.held_out
        probe = context.held_out.ratings
        every_rating = context.ratings.joined(probe)
        tests = probe.keep(probe.values >= every_rating.values.max())
        users = trial.sample((tests.known.lengths > 0) & (context.ratings.known.lengths > 0))
        if not len(users):
            raise DataError(
                "No held-out rating has the highest value. Hold out more: `split: {name: random, share: 0.2}`."
            )
        if self.fit_on == "all":
            context = context.derive(replace(context.dataset, ratings=every_rating), (), None, min_ratings=1)
        request = grid.request(users, grid.lengths[0])
        if not grid.candidates:
            request = replace(request, candidates=RIVALS)
        return _Protocol(context, every_rating, tests, request)

    def recommend(self, trials: list[Trial], cells: list[Cell]) -> Tables:
        (trial,) = trials
        protocol = trial.memo.get("protocol", lambda: self._protocol(trial))
        made = {cell: cached_lists(protocol.context, cell.algorithm, cell.spec, protocol.request) for cell in cells}
        return {f"lists/{cell.name}": lists_table([(trial, lists)]) for cell, lists in made.items()}

    def evaluate(self, trials: list[Trial]) -> StudyResult:
        (trial,) = trials
        protocol = trial.memo.get("protocol", lambda: self._protocol(trial))
        # In turn, as they are timed.
        found = {cell: self._both_ways(trial, protocol, cell) for cell in trial.grid.cells}
        users = {cell.name: with_ids(table, protocol.tests.users) for cell, (_, table) in found.items()}
        return StudyResult(summary=pd.DataFrame(row for row, _ in found.values()), users=users)

    def _both_ways(self, trial: Trial, protocol: _Protocol, cell: Cell) -> tuple[dict[str, Any], pd.DataFrame]:
        """A row of the summary, and the users' table."""
        context = protocol.context.forgetful()
        space = context.spaces.space(cell.spec)
        algorithm, read = cell.algorithm.resolved(cell.spec)
        model = algorithm.fitted(Training(context.spaces, read, trial.seed))

        start = time.perf_counter()
        lists, hits, lots = _rank_tests(model, trial.context.ratings.known, protocol.tests, protocol.request)
        order = np.lexsort((lots, lists.users))
        chosen = order[run_starts(lists.users[order])]  # Algorithm 3 takes one test item a user.
        one = lists.take(chosen)
        raw = one.items.means(nearest_known(space, protocol.every_rating.known.take(one.users), one.items).least)
        middle = time.perf_counter()
        proposed = make_lists(context, cell.algorithm, cell.spec, protocol.request)
        measured = measure(context, proposed, Plan(cell.spec, trial.grid.measured))
        end = time.perf_counter()

        users = measured.rows.join(pd.DataFrame({"hit": hits[chosen], "item_surprise": raw}, index=one.users))
        row = cell.labels() | measured.summary()
        row |= {"fit_on": self.fit_on, "test_items": len(hits), "recall_all_tests": hits.mean()}
        row |= estimate(users.hit).clipped(0, 1).columns("recall")
        row |= estimate(users.item_surprise).columns("item_surprise")
        row |= estimate(users.surprise / users.list_length).columns("surprise_per_item")
        return row | {"seconds_one_plus_random": middle - start, "seconds_proposed": end - middle}, users

    def report(self, result: StudyResult) -> Report:
        return one_plus_random.report(result)


def _rank_tests(
    model: FittedModel, known: Ragged, tests: Ratings, request: Request
) -> tuple[Lists, np.ndarray, np.ndarray]:
    """For each test rating: the best of its item and random unknown ones; whether it is among them; a random lot."""
    seeds = draws(tests.hashes, model.training.seed, "one plus random")
    parts, hits, lots = [], [], []
    for part, scores in model.scores(request):
        for user, row in zip(part.users, scores, strict=True):
            items = tests.known[user]
            own_seeds = seeds[tests.known.span(slice(user, user + 1))]
            each = np.arange(len(items))
            tiled = np.tile(row, (len(items), 1))
            closed = np.zeros(tiled.shape, bool)
            closed[:, known[user]] = True
            closed[each, items] = True
            rivals, _ = best_items(tiled, closed, own_seeds, request.candidates, request.top_n)
            closed[:] = True
            closed[rivals.owners, rivals.values] = False
            closed[each, items] = False
            best, _ = best_items(tiled, closed, own_seeds, None, request.top_n)
            parts.append(Lists(np.full(len(items), user), best))
            hits.append(best.sums(best.values == items[best.owners]))
            lots.append(own_seeds)
    return Lists.joined(parts), np.concatenate(hits), np.concatenate(lots)
