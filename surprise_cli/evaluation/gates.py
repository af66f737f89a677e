"""Thresholds that stop a broken system. No gate passes on too little."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from surprise_cli.core.seeds import generator
from surprise_cli.core.statistics import SIGNIFICANT, UNTESTED, Estimate, holm
from surprise_cli.data.lists import Lists
from surprise_cli.evaluation.audit import Audit
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.measurements import Measurements
from surprise_cli.evaluation.measuring import Plan, evaluate
from surprise_cli.evaluation.options import GatedOptions, ScoreOptions
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.surprise import SURPRISE

MOST_UNSCORED = 0.1
_PERMUTATIONS = 999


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


def too_few(users: int, options: GatedOptions, what: str = "scored") -> list[str]:
    if users >= options.least_users:
        return []
    return [f"Only {users:,} users are {what}, and a gate needs {options.least_users:,} (--min-users)."]


def unequal_lengths(first: Measurements, second: Measurements) -> str:
    """A phrase, if the lists of more than a tenth of the users that both have differ in length."""
    mine, theirs = first.by_user.list_length.align(second.by_user.list_length, join="inner")
    if not (mine != theirs).mean() > MOST_UNSCORED:
        return ""
    return f"differ in length ({mine.mean():.3g} items against {theirs.mean():.3g}, on average)"


def score_gate(
    context: Context,
    audit: Audit,
    plan: Plan,
    attendance: dict[str, Attendance],
    options: ScoreOptions,
    baseline: str | None,
) -> Gate:
    if not options.max_worse and options.fail_under is None and options.min_users is None:
        return Gate()
    checks = []
    obstacles = []
    for name, measured in audit.systems.items():
        reasons = [*too_few(measured.estimate(SURPRISE).users, options), *attendance[name].shortfalls()]
        if name != baseline and options.fail_under is not None:
            checks.append(_floor(name, measured, options.fail_under))
        if name != baseline and baseline is not None and options.max_worse:
            relative = _relative(context, audit, plan, name, baseline, options)
            checks += relative
            reasons += _unfit_to_compare(measured, audit.systems[baseline], relative, options)
        obstacles += [f"{name}: {reason}" for reason in reasons]
    return Gate(tuple(checks), tuple(obstacles))


def _floor(name: str, measured: Measurements, least: float) -> Check:
    mean = measured.estimate(SURPRISE).mean
    passed = bool(mean >= least)
    return Check(
        name, SURPRISE, least, passed, f"{name} scores {mean:.4f}, {'not under' if passed else 'under'} {least}"
    )


def _relative(
    context: Context, audit: Audit, plan: Plan, name: str, baseline: str, options: ScoreOptions
) -> list[Check]:
    new, old = audit.systems[name], audit.systems[baseline]
    losses = {}
    for measure in options.max_worse:
        better, worse = (old, new) if new.metrics[measure].higher_is_better else (new, old)
        if measure in new.totals:
            losses[measure] = _permutation_test(context, plan, new.metrics[measure], better.lists, worse.lists)
        else:
            losses[measure] = better.compare(worse, measure)
    checks = []
    for (measure, loss), p in zip(losses.items(), holm([loss.p for loss in losses.values()]), strict=True):
        allowed = options.max_worse[measure]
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


def _permutation_test(context: Context, plan: Plan, metric: Metric, first: Lists, second: Lists) -> Estimate:
    """First less second, for a metric of the whole system. Were the two alike, swaps would change nothing."""
    plan = replace(plan, metrics=(metric,))
    users = np.intersect1d(first.users, second.users)
    both = Lists.joined([first, second])
    is_second = np.arange(len(both)) >= len(first)
    rows = np.flatnonzero(np.isin(both.users, users))
    rows = rows[np.argsort(both.users[rows], kind="stable")]
    user_of_row = np.searchsorted(users, both.users[rows])

    def difference(swapped: np.ndarray) -> float:
        goes_second = is_second[rows] ^ swapped[user_of_row]
        one, other = (evaluate(context, both.take(rows[side]), plan)[metric] for side in (~goes_second, goes_second))
        return float(one.values.value - other.values.value)

    if not len(users):
        return UNTESTED
    found = difference(np.zeros(len(users), bool))
    rng = generator(context.options.seed, "permutations")
    as_large = tried = 0
    while tried < _PERMUTATIONS and as_large < 2 * SIGNIFICANT * _PERMUTATIONS:  # Beyond that, more cannot matter.
        as_large += abs(difference(rng.random(len(users)) < 0.5)) >= abs(found) - 1e-12
        tried += 1
    return Estimate(len(users), found, np.nan, np.nan, (as_large + 1) / (tried + 1))


def _unfit_to_compare(
    new: Measurements, old: Measurements, checks: list[Check], options: ScoreOptions
) -> Iterator[str]:
    missing = len(old.by_user.index.difference(new.by_user.index))
    if missing > MOST_UNSCORED * len(old.by_user):
        yield (
            f"It has no list for {missing:,} of the baseline's {len(old.by_user):,} users, which is more than a tenth."
        )
    if phrase := unequal_lengths(new, old):
        yield f"Its lists and the baseline's {phrase}. To compare only their first items, pass --top-n."
    for check in checks:
        assert check.worse_by is not None
        yield from too_few(check.worse_by.users, options, f"compared on {check.measure}")
