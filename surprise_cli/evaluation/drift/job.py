"""`drift`, from a log of lists to its result."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.core.errors import DataError, examples
from surprise_cli.data.lists import ListFile, Lists, Matched
from surprise_cli.data.periods import period_name, period_of
from surprise_cli.data.sampling import sample_users
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.drift.result import Drift
from surprise_cli.evaluation.drift.shifts import Shift
from surprise_cli.evaluation.drift.timeline import Log, Timeline, arrivals_of, rescorer, score_timeline
from surprise_cli.evaluation.drift.verdict import SLIGHT, DriftVerdict, Namer, span_of
from surprise_cli.evaluation.gates import MOST_UNSCORED, Attendance, Check, Gate, too_few
from surprise_cli.evaluation.inputs import announce, read_one_system, read_segments
from surprise_cli.evaluation.measuring import Plan, require_held_out
from surprise_cli.evaluation.options import DriftOptions
from surprise_cli.metrics import BUBBLE_METRICS, METRICS
from surprise_cli.metrics.surprise import SURPRISE, NormalisedSurprise

log = logging.getLogger(__name__)


def drift(context: Context, options: DriftOptions) -> Drift:
    metrics = METRICS.sweep(options.metrics)
    require_held_out(metrics, False, "A log has none: to track accuracy, use the replay study")
    ratings = context.ratings
    ratings.require_times("drift")
    file = read_one_system(context, options.lists, options.system)
    _require_times(file)
    attributes = read_segments(context, options.segments)
    readings = context.reader.require_named_columns()
    matched = file.match(ratings, options.drop_unknown, options.top_n)
    name = partial(period_name, period=options.period)

    sampled = _sampled(context, matched.lists, options)
    served = Log(sampled, _periods(sampled, options), ratings, arrivals_of(context.dataset))
    plan = Plan(context.options.spec, tuple(dict.fromkeys([NormalisedSurprise(), *BUBBLE_METRICS, *metrics])))
    timeline, left_out = score_timeline(context, served, plan, options.new_only)
    attendance = _attendance(matched, sampled, timeline, options)
    _require_two_periods(timeline, attendance, name)

    last = max(attendance)
    faults = [f"In {name(last)}, the last period, {fault}" for fault in attendance[last].shortfalls()]
    outage = f"Undecided: no list of the last period, {name(last)}, can be scored. Is the recommender down?"
    least = SLIGHT if options.max_drop is None else min(options.max_drop, SLIGHT)
    rescore = rescorer(context, served, timeline, plan, options.new_only)
    verdict = DriftVerdict.of(timeline, name, rescore, least, "" if last in timeline else outage)
    faults += _unequal_lengths(timeline, verdict, name)
    return Drift(
        verdict,
        announce(context.prepared.left_out + matched.left_out + left_out),
        timeline,
        name,
        plan.spec,
        context.dataset,
        _gate(file.name, timeline, verdict, faults, options, name),
        (*faults, *_cautions(timeline, attendance, name)),
        readings,
        attributes,
    )


def _require_times(file: ListFile) -> None:
    times = file.lists.times
    if times is None or np.ptp(times) == 0:
        fault = "have no timestamps" if times is None else "all have the same timestamp, so there is only one period"
        raise DataError(
            f"{file.source}: the lists {fault}. Log when each was made in a timestamp column (--column time=NAME)."
        )


def _periods(lists: Lists, options: DriftOptions) -> np.ndarray:
    return period_of(np.asarray(lists.times), options.period)


def _sampled(context: Context, lists: Lists, options: DriftOptions) -> Lists:
    """So many users in each period. Those sampled in one are likely to be in the next, which pairs the changes."""
    if options.users == "all":
        return lists
    periods = _periods(lists, options)
    kept = np.zeros(len(lists), bool)
    for number in np.unique(periods):
        users = lists.users[periods == number]
        sample = sample_users(context.ratings.users, np.unique(users), options.users, context.options.seed)
        kept[periods == number] = np.isin(users, sample)
    return lists.where(kept)


def _attendance(matched: Matched, sampled: Lists, timeline: Timeline, options: DriftOptions) -> dict[int, Attendance]:
    """For every period that has a row in the log."""
    listed, usable, tried = (
        pd.Series(lists.users).groupby(_periods(lists, options)).nunique()
        for lists in (matched.listed, matched.lists, sampled)
    )
    periods = _periods(matched.listed, options)
    kept, dropped = (
        pd.Series(counts).groupby(periods).sum() for counts in (matched.listed.items.lengths, matched.dropped)
    )
    attendance = {}
    for number, users in listed.items():
        scored = (
            timeline[number].system.estimate(SURPRISE).users * usable[number] / tried[number]
            if number in timeline
            else 0
        )
        attendance[number] = Attendance(users, scored, dropped[number] / max(dropped[number] + kept[number], 1))
    return attendance


def _require_two_periods(timeline: Timeline, attendance: dict[int, Attendance], name: Namer) -> None:
    numbers = list(timeline)
    if len(numbers) == 1:
        unscored = [name(number) for number in attendance if number not in timeline]
        remedy = "Choose a shorter period, or use `score`."
        if unscored:
            remedy = f"Those of {examples(unscored)} are empty, or their users have no earlier history."
        raise DataError(
            f"Every list that can be scored falls in one period, {name(numbers[0])}, and drift needs two. {remedy}"
        )
    if empty := sorted(set(range(numbers[0], numbers[-1])) - set(numbers)):
        log.warning(
            "empty periods, with no list to score, are skipped: %d (%s)", len(empty), examples(map(name, empty))
        )


def _unequal_lengths(timeline: Timeline, verdict: DriftVerdict, name: Namer) -> list[str]:
    lengths = {
        number: np.median(each.system.lists.places[each.system.lists.items.starts[1:] - 1]) + 1
        for number, each in timeline.items()
    }
    last = list(timeline)[-1]
    compared = sorted({number for shift in verdict.shifts.values() for number in shift.earlier} | {list(timeline)[-2]})
    for number in reversed(compared):
        if abs(lengths[number] - lengths[last]) > 2 * MOST_UNSCORED * lengths[number]:
            return [
                f"Lists have {lengths[last]:g} items in {name(last)} and {lengths[number]:g} in {name(number)}, so "
                "they do not compare. To compare only their first items, pass --top-n."
            ]
    return []


def _cautions(timeline: Timeline, attendance: dict[int, Attendance], name: Namer) -> Iterator[str]:
    *earlier, last = attendance
    if troubled := [name(number) for number in earlier if any(attendance[number].shortfalls())]:
        yield f"In {examples(troubled)}, many lists were empty, or had users or items that cannot be scored."
    if missing := [name(number) for number in range(earlier[0], last) if number not in attendance]:
        yield f"The log has no lists at all for {examples(missing)}."
    if 2 * attendance[last].listed < attendance[earlier[-1]].listed:
        yield (
            f"{name(last)} has lists for {attendance[last].listed:,} users, after {attendance[earlier[-1]].listed:,}. "
            "Is the period unfinished, or was there an outage?"
        )


def _gate(
    system: str, timeline: Timeline, verdict: DriftVerdict, faults: list[str], options: DriftOptions, name: Namer
) -> Gate:
    if options.max_drop is None and options.min_users is None:
        return Gate()
    *earlier, last = (measured.system.estimate(SURPRISE).users for measured in timeline.values())
    obstacles = [*faults, *too_few(last, options, f"scored in {verdict.last}")]
    obstacles += too_few(max(earlier), options, "scored in any earlier period")
    if verdict.outcome == "undecided" and not obstacles:
        obstacles.append("The first and the last period each need two users or more.")
    allowed = options.max_drop
    alarms = [shift for shift in verdict.shifts.values() if shift.metric.worsening]
    checks = [] if allowed is None else [_check(system, shift, allowed, name) for shift in alarms]
    return Gate(tuple(checks), tuple(obstacles))


def _check(system: str, shift: Shift, allowed: float, name: Namer) -> Check:
    failed = shift.worse_than(allowed)
    way = "fell" if shift.change.mean < 0 else "rose"
    message = f"{spoken(shift.measure)} {way} by {abs(shift.change.mean):.4f} since {span_of(shift.earlier, name)}"
    if failed:
        message += f", more than {allowed:g}"
    elif shift.worse_by > allowed:
        message += ", but not significantly"
    elif shift.rescored:
        message += f", but changed by {shift.rescored.mean:+.4f} when judged by the ratings of each period's own time"
    return Check(system, shift.measure, allowed, not failed, message, shift.change.scaled(shift.sign))
