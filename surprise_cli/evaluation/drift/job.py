"""`drift`, from a log of lists to its result."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.core.errors import DataError, examples
from surprise_cli.data.lists import ListFile, Lists, Matched
from surprise_cli.data.periods import period_name, period_of, period_start
from surprise_cli.data.sampling import sample_users
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.drift.alarms import Watch
from surprise_cli.evaluation.drift.result import Drift
from surprise_cli.evaluation.drift.timeline import Log, Timeline, arrivals_of, rescorer, score_timeline, watched
from surprise_cli.evaluation.drift.verdict import SLIGHT, DriftVerdict, Namer, span_of
from surprise_cli.evaluation.gates import MOST_UNSCORED, Attendance, Check, Gate, too_few
from surprise_cli.evaluation.inputs import announce, read_one_system, read_segments
from surprise_cli.evaluation.measuring import Plan, require_held_out
from surprise_cli.evaluation.options import DriftOptions
from surprise_cli.metrics import METRICS
from surprise_cli.metrics.surprise import SURPRISE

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
    start_of = partial(period_start, period=options.period, zone=options.timezone)
    served = Log(sampled, _periods(sampled, options), ratings, arrivals_of(context.dataset), start_of)
    plan = Plan(context.options.spec, tuple(dict.fromkeys([*watched(context), *metrics])))
    timeline, left_out = score_timeline(context, served, plan, options.new_only)
    attendance = _attendance(matched, sampled, timeline, options)
    _require_two_periods(timeline, attendance, name)

    last = max(attendance)
    faults = [f"In {name(last)}, the last period, {fault}" for fault in attendance[last].shortfalls()]
    faults += _unequal_lengths(timeline, name)
    is_gated = options.max_drop is not None or options.min_users is not None
    obstacles = [*faults, *_too_few(timeline, options, name)] if is_gated else []
    undecided = "Undecided: the last period cannot be judged." if obstacles else ""
    if last not in timeline:
        undecided = f"Undecided: no list of the last period, {name(last)}, can be scored. Is the recommender down?"
    least = SLIGHT if options.max_drop is None else options.max_drop
    panel = {number: each.listed for number, each in attendance.items()}
    watch = Watch(timeline, least, rescorer(context, served, timeline, plan, options.new_only), panel)
    verdict = DriftVerdict.of(watch, name, metrics, undecided)
    if is_gated and verdict.outcome == "undecided" and not obstacles:
        obstacles.append("The first and the last period each need two users or more.")
    checks = () if options.max_drop is None else tuple(_checks(file.name, verdict, least, name))
    return Drift(
        verdict,
        announce(context.prepared.left_out + matched.left_out + left_out),
        timeline,
        name,
        plan.spec,
        context.dataset,
        Gate(checks, tuple(obstacles)),
        (*(obstacles or faults), *_cautions(timeline, attendance, name)),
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
    return period_of(np.asarray(lists.times), options.period, options.timezone)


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


def _unequal_lengths(timeline: Timeline, name: Namer) -> list[str]:
    lengths = {
        number: np.median(each.system.lists.places[each.system.lists.items.starts[1:] - 1]) + 1
        for number, each in timeline.items()
    }
    *earlier, last = lengths
    usual = sorted(earlier, key=lambda number: lengths[number])[len(earlier) // 2]
    if abs(lengths[usual] - lengths[last]) <= 2 * MOST_UNSCORED * lengths[usual]:
        return []
    return [
        f"Lists have {lengths[last]:g} items in {name(last)} and {lengths[usual]:g} in {name(usual)}, so they do not "
        "compare. To compare only their first items, pass --top-n."
    ]


def _cautions(timeline: Timeline, attendance: dict[int, Attendance], name: Namer) -> Iterator[str]:
    *earlier, last = attendance
    if troubled := [name(number) for number in earlier if any(attendance[number].shortfalls())]:
        yield f"In {examples(troubled)}, many lists were empty, or had users or items that cannot be scored."
    if missing := [name(number) for number in range(earlier[0], last) if number not in attendance]:
        yield f"The log has no lists at all for {examples(missing)}."
    for measure, evaluated in list(timeline.values())[-1].system.evaluated.items():
        if evaluated.metric.worsening and (obstacle := evaluated.metric.obstacle(evaluated.context)):
            yield f"A change in {spoken(measure)} may not show, as it rests on the time of the first lists. {obstacle}"


def _too_few(timeline: Timeline, options: DriftOptions, name: Namer) -> list[str]:
    *earlier, last = (measured.system.estimate(SURPRISE).users for measured in timeline.values())
    in_last = too_few(last, options, f"scored in {name(max(timeline))}")
    return in_last + too_few(max(earlier), options, "scored in any earlier period")


def _checks(system: str, verdict: DriftVerdict, allowed: float, name: Namer) -> Iterator[Check]:
    """A check fails exactly where the verdict has an alarm."""
    for alarm in verdict.alarms:
        if alarm.shift is None:
            yield Check(system, alarm.measure, allowed, False, alarm.meaning)
    for measure, shift in verdict.shifts.items():
        if not (shift.metric.worsening and shift.change.tested):
            continue
        way = "fell" if shift.change.mean < 0 else "rose"
        message = f"{spoken(measure)} {way} by {abs(shift.change.mean):.4f} since {span_of(shift.earlier, name)}"
        passed: bool | None = measure not in verdict.worsened
        if not passed:
            message += f", more than {allowed:g}"
        elif excuse := shift.excuse(allowed):
            message += f", but {excuse}"
        elif shift.size > allowed:
            message += ", but not significantly"
            passed = None if allowed and not shift.is_harmless else True  # Noise alone is beyond a threshold of 0.
        elif shift.rescored:
            message += (
                f", but changed by {shift.rescored.mean:+.4f} when judged by the ratings of each period's own time"
            )
        yield Check(system, measure, allowed, passed, message, shift.change.scaled(shift.sign))
