"""Thresholds that stop a broken system. No gate passes on too little."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from surprise_cli.core import defaults
from surprise_cli.core.errors import ConfigError, suggestion
from surprise_cli.core.seeds import generator
from surprise_cli.core.settings import Settings
from surprise_cli.data.lists import Lists
from surprise_cli.evaluation.audit import Audit
from surprise_cli.evaluation.options import Count, Share
from surprise_cli.evaluation.scores import SURPRISE, Measurement, Scores, metric_values
from surprise_cli.evaluation.statistics import SIGNIFICANT, Estimate, estimate, holm

if TYPE_CHECKING:
    from surprise_cli.evaluation.evaluator import Evaluator

MOST_UNSCORED = 0.1
_PERMUTATIONS = 999


class Thresholds(Settings):
    fail_under: Share | None = None
    max_worse: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    max_drop: Share | None = None
    min_users: Count | None = None

    @property
    def any(self) -> bool:
        return bool(self.max_worse) or any(
            each is not None for each in (self.fail_under, self.max_drop, self.min_users)
        )

    @property
    def least_users(self) -> int:
        return self.min_users or defaults.MIN_USERS


@dataclass(frozen=True)
class Check:
    """One threshold, put to one system. `worse_by` is positive for worse, whichever way that is."""

    system: str
    measure: str
    threshold: float
    passed: bool
    message: str
    worse_by: Estimate | None = None


@dataclass(frozen=True)
class Gate:
    """`obstacles` say why the checks cannot be trusted, in which case nothing passes."""

    checks: tuple[Check, ...] = ()
    obstacles: tuple[str, ...] = ()

    @property
    def passed(self) -> bool | None:
        """None if there was too little to judge by."""
        return None if self.obstacles else all(check.passed for check in self.checks)

    @property
    def headline(self) -> str:
        return {True: "The gate passed.", False: "The gate failed.", None: "The gate cannot be tested."}[self.passed]

    @property
    def lines(self) -> list[str]:
        """The obstacles, if there are any, and else the checks."""
        return list(self.obstacles) or [
            f"{'Passed' if check.passed else 'Failed'}: {check.message}." for check in self.checks
        ]


@dataclass(frozen=True)
class Attendance:
    """How much of a file of lists could be scored. Under a sample, `scored` is scaled up from it."""

    listed: int
    scored: float
    dropped_items: float = 0.0  # The share of the listed items that lay outside the catalogue.

    def shortfalls(self) -> Iterator[str]:
        if self.listed - self.scored > MOST_UNSCORED * self.listed:
            yield (
                f"{self.listed - self.scored:,.0f} of the {self.listed:,} listed users cannot be scored, which is more "
                "than a tenth."
            )
        if self.dropped_items > 0.5:
            yield f"{self.dropped_items:.0%} of the listed items are outside the catalogue, and were dropped."


def too_few(users: int, thresholds: Thresholds, what: str = "scored") -> list[str]:
    if users >= thresholds.least_users:
        return []
    return [f"Only {users:,} users are {what}, and a gate needs {thresholds.least_users:,} (--min-users)."]


def unequal_lengths(first: Scores, second: Scores) -> str:
    """A phrase, if the lists of more than a tenth of the users that both have differ in length."""
    mine, theirs = first.by_user.list_length.align(second.by_user.list_length, join="inner")
    if not (mine != theirs).mean() > MOST_UNSCORED:
        return ""
    return f"differ in length ({mine.mean():.3g} items against {theirs.mean():.3g}, on average)"


def score_gate(
    evaluator: Evaluator,
    audit: Audit,
    how: Measurement,
    attendance: dict[str, Attendance],
    thresholds: Thresholds,
    baseline: str | None,
) -> Gate:
    if not thresholds.any:
        return Gate()
    checks = []
    obstacles = []
    for name, scores in audit.systems.items():
        reasons = [*too_few(scores.estimate(SURPRISE).users, thresholds), *attendance[name].shortfalls()]
        if name != baseline and thresholds.fail_under is not None:
            checks.append(_floor(name, scores, thresholds.fail_under))
        if name != baseline and baseline is not None and thresholds.max_worse:
            relative = _relative(evaluator, audit, how, name, baseline, thresholds)
            checks += relative
            reasons += _unfit_to_compare(scores, audit.systems[baseline], relative, thresholds)
        obstacles += [f"{name}: {reason}" for reason in reasons]
    return Gate(tuple(checks), tuple(obstacles))


def _floor(name: str, scores: Scores, least: float) -> Check:
    mean = scores.estimate(SURPRISE).mean
    passed = bool(mean >= least)
    return Check(
        name, SURPRISE, least, passed, f"{name} scores {mean:.4f}, {'not under' if passed else 'under'} {least}"
    )


def _relative(
    evaluator: Evaluator, audit: Audit, how: Measurement, name: str, baseline: str, thresholds: Thresholds
) -> list[Check]:
    new, old = audit.systems[name], audit.systems[baseline]
    losses = {}
    for measure in thresholds.max_worse:
        if measure not in audit.higher_is_better:
            raise ConfigError(f"max_worse: '{measure}' was not measured. {suggestion(measure, audit.higher_is_better)}")
        better, worse = (old, new) if audit.higher_is_better[measure] else (new, old)
        if measure in new.totals:
            losses[measure] = _permutation_test(evaluator, how, measure, better.lists, worse.lists)
        else:
            losses[measure] = estimate(better.by_user[measure] - worse.by_user[measure])
    checks = []
    for (measure, loss), p in zip(losses.items(), holm([loss.p for loss in losses.values()]), strict=True):
        allowed = thresholds.max_worse[measure]
        failed = loss.mean > allowed and p < SIGNIFICANT
        message = f"{name} against {baseline}, {measure}: {_in_words(loss, allowed, failed)}"
        checks.append(Check(name, measure, allowed, not failed, message, loss._replace(p=p)))
    return checks


def _in_words(loss: Estimate, allowed: float, failed: bool) -> str:
    if np.isnan(loss.mean):
        return "not measured"
    if loss.mean <= 0:
        return f"better by {-loss.mean:.4f}" if loss.mean else "unchanged"
    if failed:
        return f"worse by {loss.text('.4f')}, significantly and by more than {allowed:g}"
    if loss.mean > allowed:
        return f"worse by {loss.text('.4f')}: more than {allowed:g}, but not significantly"
    return f"worse by {loss.text('.4f')}, within {allowed:g}"


def _permutation_test(evaluator: Evaluator, how: Measurement, measure: str, first: Lists, second: Lists) -> Estimate:
    """First less second, for a metric of the whole system. Were the two alike, swaps would change nothing."""
    how = replace(how, metrics=tuple(metric for metric in how.metrics if metric.column == measure))
    users = np.intersect1d(first.users, second.users)
    both = Lists.joined([first, second])
    is_second = np.arange(len(both)) >= len(first)
    rows = np.flatnonzero(np.isin(both.users, users))
    rows = rows[np.argsort(both.users[rows], kind="stable")]
    user_of_row = np.searchsorted(users, both.users[rows])

    def difference(swapped: np.ndarray) -> float:
        goes_second = is_second[rows] ^ swapped[user_of_row]
        one, other = (
            metric_values(evaluator, both.take(rows[side]), how)[measure] for side in (~goes_second, goes_second)
        )
        return float(np.asarray(one) - np.asarray(other))

    if not len(users):
        return estimate(np.empty(0))
    found = difference(np.zeros(len(users), bool))
    rng = generator(evaluator.options.seed, "permutations")
    as_large = tried = 0
    while tried < _PERMUTATIONS and as_large < 2 * SIGNIFICANT * _PERMUTATIONS:  # Beyond that, more cannot matter.
        as_large += abs(difference(rng.random(len(users)) < 0.5)) >= abs(found) - 1e-12
        tried += 1
    return Estimate(len(users), found, np.nan, np.nan, (as_large + 1) / (tried + 1))


def _unfit_to_compare(new: Scores, old: Scores, checks: list[Check], thresholds: Thresholds) -> Iterator[str]:
    missing = len(old.by_user.index.difference(new.by_user.index))
    if missing > MOST_UNSCORED * len(old.by_user):
        yield (
            f"It has no list for {missing:,} of the baseline's {len(old.by_user):,} users, which is more than a tenth."
        )
    if phrase := unequal_lengths(new, old):
        yield f"Its lists and the baseline's {phrase}. To compare only their first items, pass --top-n."
    for check in checks:
        assert check.worse_by is not None
        yield from too_few(check.worse_by.users, thresholds, f"compared on {check.measure}")
