"""One plus random (Lima 2019, Algorithms 2 and 3) beside Algorithm 4: Experiment 4."""

import time
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from surprise_cli.core.errors import DataError
from surprise_cli.core.memo import Memo
from surprise_cli.core.seeds import draws
from surprise_cli.core.store import Store
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged, run_starts
from surprise_cli.data.ratings import Ratings
from surprise_cli.data.splits import RandomSplit, Split
from surprise_cli.evaluation.statistics import estimate
from surprise_cli.metrics.item_surprise import nearest_known
from surprise_cli.recommenders.base import Recommender, Request, Training
from surprise_cli.recommenders.selection import best_items
from surprise_cli.space.cache import SpaceCache
from surprise_cli.studies.base import Study, Tables
from surprise_cli.studies.design import Cell, Design
from surprise_cli.studies.lab import Lab
from surprise_cli.studies.scoring import score_lists

PROBE_SHARE = 0.014


class OnePlusRandomStudy(Study):
    """Ranks each top-rated held-out item among random unknown ones, for recall and raw surprise.

    `fit_on: all` repeats the dissertation, whose recommenders saw the test items; that inflates recall.
    """

    name = "one-plus-random"

    fit_on: Literal["training", "all"] = "training"

    def split(self, design: Design) -> Split:
        return design.split or RandomSplit(share=PROBE_SHARE)

    def _setting(self, lab: Lab, design: Design) -> tuple[Lab, Ratings, Ratings, Request]:
        """The lab to fit in, all the ratings, the test ratings, and the request."""

        def prepare() -> tuple[Lab, Ratings, Ratings, Request]:
            assert lab.held_out
            probe, whole = lab.held_out.ratings, lab.ratings.joined(lab.held_out.ratings)
            tests = probe.keep(probe.values >= whole.values.max())
            users = design.sample(lab.ratings, tests.known.lengths > 0)
            if not len(users):
                raise DataError(
                    "No held-out rating has the highest value. Hold out more: `split: {name: random, share: 0.2}`."
                )
            spaces = SpaceCache(replace(lab.spaces.dataset, ratings=whole), lab.spaces.store, lab.spaces.memory)
            fitted = replace(lab, spaces=spaces, memo=Memo()) if self.fit_on == "all" else lab
            return fitted, whole, tests, design.model_copy(update={"split": None}).request(users)

        return lab.memo.get("setting", prepare)

    def recommend(self, lab: Lab, design: Design) -> Tables:
        fitted, whole, _, request = self._setting(lab, design)
        made = {cell: fitted.lists(cell.algorithm, cell.spec, request)[0] for cell in design.cells()}
        return {f"lists/{cell.name}": lists.frame(whole.users, whole.items) for cell, lists in made.items()}

    def evaluate(self, lab: Lab, design: Design) -> Tables:
        fitted, whole, tests, request = self._setting(lab, design)
        tables, rows = {}, []
        for cell in design.cells():  # One at a time, and nothing cached but models and matrices: both are timed.
            space, (algorithm, read) = (fitted.spaces.space(cell.spec), cell.algorithm.resolved(cell.spec))
            start = time.perf_counter()
            lists, hits, lots = _trials(
                algorithm, Training(fitted.spaces, read, lab.seed), lab.ratings.known, tests, request
            )
            order = np.lexsort((lots, lists.users))
            chosen = order[run_starts(lists.users[order])]  # Algorithm 3 takes one test item a user.
            one = lists.take(chosen)
            raw = one.items.means(nearest_known(space, whole.known.take(one.users), one.items).least)
            middle = time.perf_counter()
            fresh = replace(fitted, store=Store(), memo=Memo())
            scored = score_lists(fresh, cell.spec, [fresh.lists(cell.algorithm, cell.spec, request)[0]])[0]
            seconds = {"seconds_one_plus_random": middle - start, "seconds_proposed": time.perf_counter() - middle}
            extra = pd.DataFrame({"hit": hits[chosen], "item_surprise": raw}, index=one.users)
            frame = tables[f"users/{cell.name}"] = scored.frame.join(extra)
            rows.append(self._row(cell, scored.summary(), frame, hits) | seconds)
        return tables | {"summary": pd.DataFrame(rows)}

    def _row(self, cell: Cell, summary: dict[str, Any], users: pd.DataFrame, hits: np.ndarray) -> dict[str, Any]:
        row = (
            cell.labels() | summary | {"fit_on": self.fit_on, "test_items": len(hits), "recall_all_tests": hits.mean()}
        )
        row |= {name: float(np.clip(value, 0, 1)) for name, value in estimate(users.hit).columns("recall").items()}
        row |= estimate(users.item_surprise).columns("item_surprise")
        return row | estimate(users.surprise / users.list_length).columns("surprise_per_item")


def _trials(
    algorithm: Recommender, training: Training, known: Ragged, tests: Ratings, request: Request
) -> tuple[Lists, np.ndarray, np.ndarray]:
    """For each test rating: the best of its item and random unknown ones; whether it is among them; a random lot."""
    parts, hits, lots, seeds = [], [], [], draws(tests.hashes, training.seed, "one plus random")
    for part, scores in algorithm.scores(training, request):
        for user, row in zip(part.users, scores, strict=True):
            items, mine = tests.known[user], seeds[tests.known.starts[user] : tests.known.starts[user + 1]]
            own, closed = np.arange(len(items)), np.zeros((len(items), len(row)), bool)
            closed[:, known[user]] = closed[own, items] = True
            tiled = np.tile(row, (len(items), 1))
            rivals, _ = best_items(tiled, closed, mine, request.candidates, request.top_n)
            closed[:] = True
            closed[rivals.owners, rivals.values] = closed[own, items] = False
            best, _ = best_items(tiled, closed, mine, None, request.top_n)
            parts.append(Lists(np.full(len(items), user), best))
            hits.append(best.sums(best.values == items[best.owners]))
            lots.append(mine)
    return Lists.joined(parts), np.concatenate(hits), np.concatenate(lots)
