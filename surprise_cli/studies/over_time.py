"""Two ways to watch an algorithm over time: replaying real history, and simulating its own effect."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from pydantic import Field

from surprise_cli.core.errors import DataError
from surprise_cli.core.seeds import draws, scramble
from surprise_cli.data.lists import Lists
from surprise_cli.data.periods import Period, period_name, period_of, period_start
from surprise_cli.data.ratings import Ratings
from surprise_cli.data.splits import chronological
from surprise_cli.recommenders.base import Request, Training
from surprise_cli.recommenders.external import ExternalLists
from surprise_cli.space.cache import SpaceCache
from surprise_cli.studies.base import Study, Tables
from surprise_cli.studies.design import Cell, Design
from surprise_cli.studies.drift import arrivals_of, timeline
from surprise_cli.studies.lab import Lab


@dataclass(frozen=True)
class _Course:
    """Timed lists, with the histories and arrivals that they are scored against."""

    lists: Lists
    numbers: np.ndarray
    history: Ratings
    arrivals: np.ndarray


def _refit(spaces: SpaceCache, cell: Cell, seed: int, ratings: Ratings, request: Request, time: float) -> Lists:
    """Lists from these ratings alone: the recommender gets its own catalogue, vectors and spaces."""
    present = ratings.popularity > 0
    dataset = replace(spaces.dataset, ratings=ratings).over(ratings.items.subset(present))
    algorithm, read = cell.algorithm.resolved(cell.spec)
    lists = algorithm.recommend(Training(SpaceCache(dataset, memory=spaces.memory), read, seed), request)
    lists = replace(lists.translated(items=np.flatnonzero(present).astype(np.int32)), times=np.full(len(lists), time))
    return lists.where(lists.items.lengths > 0)


class _OverTime(Study):
    def check(self, design: Design) -> None:
        super().check(design)
        if design.split:
            raise ValueError(f"split: the {self.name} study divides the ratings by itself. Remove the key.")
        if any(isinstance(getattr(each, "base", each), ExternalLists) for each in design.algorithm):
            raise ValueError(
                "algorithm: a file of lists cannot be refitted. For logged lists, use `surprise-cli drift`."
            )

    def _run(self, lab: Lab, design: Design, cell: Cell) -> _Course:
        raise NotImplementedError

    def _name(self, number: int) -> str:
        return f"round {number}"

    def _course(self, lab: Lab, design: Design, cell: Cell) -> _Course:
        return lab.memo.get(("course", cell.algorithm.resolved(cell.spec)), lambda: self._run(lab, design, cell))

    def recommend(self, lab: Lab, design: Design) -> Tables:
        courses = lab.each(partial(self._course, lab, design), design.cells(), "recommend")
        frames = (course.lists.frame(lab.ratings.users, lab.ratings.items) for course in courses)
        return {f"lists/{cell.name}": frame for cell, frame in zip(design.cells(), frames, strict=True)}

    def evaluate(self, lab: Lab, design: Design) -> Tables:
        tables, summary, periods, falls, counts = {}, [], [], [], []
        for cell in design.cells():
            course, named = (self._course(lab, design, cell), {"config": cell.name, "algorithm": cell.algorithm.label})
            found = timeline(lab, cell.spec, course.history, course.arrivals, course.lists, course.numbers, self._name)
            last = found.periods.iloc[-1].rename({"normalised_surprise": "mean"})
            summary.append(
                cell.labels() | last[["users", "mean", "ci_low", "ci_high", "limits"]].to_dict() | found.verdict.row()
            )
            periods += [named | row for row in found.periods.to_dict("records")]
            falls += [named | row for row in found.changes.head(10).to_dict("records")]
            counts += [{"config": cell.name, "what": what, "count": count} for what, count in found.left_out.items()]
            tables[f"users/{cell.name}"] = found.users
        rows = {"summary": summary, "periods": periods, "falls": falls, "counts": counts}
        return tables | {name: pd.DataFrame(found) for name, found in rows.items() if found}


class ReplayStudy(_OverTime):
    """Refits at the start of each of the last `periods`, on the ratings before it and nothing later."""

    name = "replay"

    period: Period = "month"
    periods: int = Field(12, ge=2, le=10_000)
    min_history: int = Field(5, ge=1, description="The ratings that a user needs to get a list.")

    def _name(self, number: int) -> str:
        return period_name(number, self.period)

    def _run(self, lab: Lab, design: Design, cell: Cell) -> _Course:
        ratings, first = lab.ratings, lab.ratings.require_times("a replay")
        assert ratings.times is not None
        earliest, latest = period_of(np.array([first.min(), ratings.times.max()]), self.period)
        sampled, tasks = design.sample(ratings), {}
        for number in range(max(earliest + 1, latest + 2 - self.periods), latest + 2):
            start = period_start(number, self.period)
            past = ratings.before(start)
            users = sampled[past.known.lengths[sampled] >= self.min_history]
            if len(users):
                tasks[number] = (cell, lab.seed, past, design.request(users), start)
        if len(tasks) < 2:
            raise DataError(
                f"The ratings give {len(tasks)} cut-off by {self.period} at "
                f"which a user has {self.min_history} ratings, "
                "and a replay needs two. Choose a shorter `period`."
            )
        made = lab.executor.map(_refit, lab.spaces, tasks.values())
        return _course(made, list(tasks), ratings, arrivals_of(lab.spaces.dataset))


class FeedbackStudy(_OverTime):
    """Simulated users take up each listed item at the rate `uptake`, new items arrive, and the algorithm refits.

    The share `new_items` of the catalogue is kept back, and arrives evenly over the rounds, each item with
    `early_ratings` of its real ratings. A user gives what they take up their mean rating.
    """

    name = "feedback"

    rounds: int = Field(10, ge=2, le=10_000)
    uptake: float = Field(0.3, ge=0, le=1)
    new_items: float = Field(0.2, ge=0, lt=1)
    early_ratings: int = Field(5, ge=1)

    def _run(self, lab: Lab, design: Design, cell: Cell) -> _Course:
        real = lab.ratings
        lots = draws(real.items.hashes, lab.seed, "arrivals") / 2.0**64
        arrivals = np.where(
            lots < self.new_items, 2 + np.floor(lots / max(self.new_items, 1e-300) * (self.rounds - 1)), 1
        )
        user, item = real.known.owners, real.known.values
        order = np.lexsort((draws(real.hashes, lab.seed, "early ratings"), item))
        early = np.empty(len(real), bool)
        early[order] = np.arange(len(real)) - np.searchsorted(item[order], item[order]) < self.early_ratings
        kept = early | (arrivals[item] == 1)
        # Lists are made at whole rounds, new ratings half-way between them, and the rest before, in their order.
        past_order = np.empty(len(real))
        past_order[chronological(real, lab.seed)] = real.known.places - real.known.lengths[user]
        times = np.where(arrivals[item] == 1, past_order, arrivals[item] - 0.5)
        history = Ratings.of(real.users, real.items, user[kept], item[kept], real.values[kept], times[kept])
        request = design.request(design.sample(real, history.keep(np.asarray(history.times) < 1).known.lengths > 0))
        if not len(request.users):
            raise DataError("No user has a rating once the new items are kept back. Lower `new_items`.")
        means, made = real.known.means(real.values), []
        for number in range(1, self.rounds + 1):
            past = history.keep(np.asarray(history.times) < number)
            lists = lab.executor.map(_refit, lab.spaces, [(cell, lab.seed + number, past, request, float(number))])[0]
            user, item = lists.users[lists.items.owners], lists.items.values
            taken = (
                scramble(draws(real.users.hashes, lab.seed, f"uptake {number}")[user] ^ real.items.hashes[item])
                / 2.0**64
                < self.uptake
            )
            user, item = user[taken], item[taken]
            history = history.joined(
                Ratings.of(real.users, real.items, user, item, means[user], np.full(len(user), number + 0.5))
            )
            made.append(lists)
        return _course(made, list(range(1, self.rounds + 1)), history, arrivals)


def _course(made: list[Lists], numbers: list[int], history: Ratings, arrivals: np.ndarray) -> _Course:
    return _Course(Lists.joined(made), np.repeat(numbers, [len(lists) for lists in made]), history, arrivals)
