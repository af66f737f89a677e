"""Surprise over time: each list against what its user knew, and the catalogue that existed, just then."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from surprise_cli.core.errors import DataError, examples
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.lists import Availability, Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.evaluation.statistics import estimate
from surprise_cli.recommenders.base import Request, Training
from surprise_cli.recommenders.simple import Random
from surprise_cli.space.spec import SpaceSpec
from surprise_cli.studies.lab import Lab
from surprise_cli.studies.scoring import idle_items
from surprise_cli.studies.verdict import Verdict, change

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timeline:
    periods: pd.DataFrame
    users: pd.DataFrame  # A row for each user and period.
    changes: pd.DataFrame  # From each user's first period to their last, the greatest fall first.
    verdict: Verdict
    left_out: Counter[str]


def arrivals_of(dataset: Dataset) -> np.ndarray:
    """The items file's date, else the first rating. An item with neither has always been there."""
    first = np.full(len(dataset.catalogue), np.nan)
    np.fmin.at(first, dataset.ratings.known.values, dataset.ratings.require_times("drift"))
    dated = (
        first
        if dataset.items.arrivals is None
        else np.where(np.isnan(dataset.items.arrivals), first, dataset.items.arrivals)
    )
    return np.nan_to_num(dated, nan=-np.inf)


def timeline(
    lab: Lab,
    spec: SpaceSpec,
    history: Ratings,
    arrivals: np.ndarray,
    lists: Lists,
    numbers: np.ndarray,
    name: Callable[[int], str],
) -> Timeline:
    """`numbers` holds each list's period, and `name` says what a period is called."""
    left_out: Counter[str] = Counter()
    scored = []
    for number, counts, frame in lab.each(
        lambda number: (number, *_in_period(lab, spec, history, arrivals, lists.where(numbers == number))),
        np.unique(numbers),
        "periods",
    ):
        left_out += counts
        scored += [frame.assign(number=number)] * bool(len(frame))
    _require_periods([int(frame.number.iloc[0]) for frame in scored], name)
    users = pd.concat(scored).reset_index(names="user")
    scores, random = (users.pivot(index="user", columns="number", values=v) for v in ("normalised_surprise", "random"))
    rows = []
    for place, (number, group) in enumerate(users.groupby("number")):
        own, step = (estimate(group.normalised_surprise), change(scores.iloc[:, max(place - 1, 0)], scores[number]))
        row = {
            "period": name(number),
            "users": own.users,
            "surprise": group.surprise.mean(),
            "normalised_surprise": own.mean,
        }
        row |= {"ci_low": own.ci_low, "ci_high": own.ci_high} | estimate(group.surprise).columns("surprise")
        row |= {"paired_users": step.users if place else 0} | {
            key: v if place else np.nan for key, v in step.columns("change").items()
        }
        row |= estimate(group.random).columns("random") | group[["history", "catalogue"]].mean().to_dict()
        rows.append(row | {"limits": lab.limits.name})
    users.insert(0, "period", users.pop("number").map({number: name(number) for number in scores.columns}))
    users.insert(0, "user_id", history.users.column(users.pop("user").to_numpy()))
    verdict = Verdict.of(scores, random, name(scores.columns[0]), name(scores.columns[-1]))
    return Timeline(pd.DataFrame(rows), users.assign(limits=lab.limits.name), _changes(users), verdict, left_out)


def _require_periods(numbers: Sequence[int], name: Callable[[int], str]) -> None:
    if not numbers:
        raise DataError(
            "No list can be scored: no listed user has a rating from before their list. Check both files' times."
        )
    if len(numbers) == 1:
        raise DataError(
            f"Every list that can be scored falls in one period, {name(numbers[0])}, and drift needs two. "
            "Choose a shorter period, or use `score`."
        )
    if empty := sorted(set(range(numbers[0], numbers[-1])) - set(numbers)):
        log.warning(
            "empty periods, with no list to score, are skipped: %d (%s)", len(empty), examples(map(name, empty))
        )


def _in_period(
    lab: Lab, spec: SpaceSpec, history: Ratings, arrivals: np.ndarray, lists: Lists
) -> tuple[Counter[str], pd.DataFrame]:
    """The mean of each user's lists, indexed by user."""
    assert lists.times is not None and history.first_times is not None
    rated = history.known.take(lists.users)
    earlier = rated.keep(
        history.first_times[history.known.entries(lists.users)] < np.repeat(lists.times, rated.lengths)
    )
    rows = np.flatnonzero(earlier.lengths)
    counts = Counter(lists_with_no_earlier_history=len(lists) - len(rows))
    if not len(rows):
        return counts, pd.DataFrame()
    known, availability = earlier.take(rows), Availability(arrivals, lists.times[rows])
    lists = lists.take(rows)
    frame = _scores(lab, spec, lists, known, availability)
    counts["listed_items_before_their_arrival"] = int(
        (arrivals[lists.items.values] > availability.times[lists.items.owners]).sum()
    )
    counts.update(idle_items(lists.items, known))
    counts["lists_with_no_unknown_item"] = int(frame.normalised_surprise.isna().sum())
    return counts, frame[frame.normalised_surprise.notna()].groupby(level=0).mean()


def _scores(lab: Lab, spec: SpaceSpec, lists: Lists, known: Ragged, availability: Availability) -> pd.DataFrame:
    request = Request(lists.users, int(lists.items.lengths.max()), None, availability, known)
    random = Random().recommend(Training(lab.spaces, None, lab.seed), request).top(lists.items.lengths)
    rows = np.arange(len(lists))
    own, yardstick = lab.measure(spec, [replace(each, users=rows) for each in (lists, random)], known, availability)
    columns = {name: own[name] for name in own if name.startswith(("surprise", "normalised"))}
    catalogue = np.searchsorted(np.sort(availability.arrivals), availability.times, side="right")
    extra = {"random": yardstick["normalised_surprise"], "history": known.lengths, "catalogue": catalogue}
    return pd.DataFrame(columns | extra, index=lists.users)


def _changes(users: pd.DataFrame) -> pd.DataFrame:
    ends = users.groupby("user_id", sort=False).agg(
        first_period=("period", "first"),
        last_period=("period", "last"),
        first=("normalised_surprise", "first"),
        last=("normalised_surprise", "last"),
    )
    ends = (
        ends[ends.first_period != ends.last_period].assign(change=ends["last"] - ends["first"]).dropna(subset="first")
    )
    return ends.sort_values("change", kind="stable").reset_index()
