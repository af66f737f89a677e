"""Whether a bubble is forming: which of the three measures has worsened, since when, and why."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.core.statistics import Estimate
from surprise_cli.evaluation.drift.shifts import (
    Rescore,
    Shift,
    change_since,
    onset,
    share_of_limits,
    trend,
    users_by_periods,
    worst_shift,
)
from surprise_cli.evaluation.drift.timeline import Timeline
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.surprise import SURPRISE

type Namer = Callable[[int], str]  # From a period's number to its name.
SLIGHT = 0.03  # With many users almost any change is significant. One this small is not called narrowing.


@dataclass(frozen=True)
class DriftVerdict:
    """What has changed by the last period. `str()` gives it in plain words.

    Attributes:
        outcome: `narrowing`, `falling with the yardstick`, `behind the yardstick`, `widening`, `steady` or `undecided`.
        worsened: The measures that have moved towards a bubble, significantly and by more than 0.03, or than
            `max_drop` if that is less.
        began: The period in which each of those did.
        shifts: For each measure, its greatest significant worsening, or else its change since the first period.
        change: That of normalised surprise, from the first period to the last; `trend` is its slope.
    """

    outcome: str
    first: str
    last: str
    shifts: dict[str, Shift]
    worsened: tuple[str, ...]
    began: dict[str, str]
    change: Estimate
    random_change: Estimate
    against_random: Estimate
    trend: Estimate
    headline: str
    details: tuple[str, ...]

    @classmethod
    def of(
        cls, timeline: Timeline, name: Namer, rescore: Rescore | None = None, least: float = SLIGHT, outage: str = ""
    ) -> DriftVerdict:
        """`outage` says why the log's last period cannot be judged, if it cannot."""
        first, *_, last = timeline
        system = timeline[first].system
        tables = {measure: users_by_periods(timeline, measure) for measure in system.measures}
        alarms = [measure for measure in tables if system.metrics[measure].worsening]
        shifts = {}
        for measure, table in tables.items():
            metric = system.metrics[measure]
            is_rescored = measure in alarms and metric.reads_space
            shifts[measure] = worst_shift(table, metric, len(alarms), least, rescore if is_rescored else None)
        worsened = tuple(measure for measure in alarms if shifts[measure].worse_than(least))
        outcome = "undecided" if outage else _outcome(timeline, shifts, worsened, least)
        headline = outage or _headline(outcome, [system.metrics[measure] for measure in worsened], least)
        for measure, table in tables.items():
            if not outage and (collapse := system.metrics[measure].collapse) and _has_collapsed(table):
                headline = f"{collapse} {headline if worsened else ''}".strip()
        tested = [shift for shift in shifts.values() if shift.change.tested]
        surprise = tables[SURPRISE]
        random = users_by_periods(timeline, SURPRISE, "random")
        return cls(
            outcome=outcome,
            first=name(first),
            last=name(last),
            shifts=shifts,
            worsened=worsened,
            began={measure: name(onset(tables[measure], shifts[measure])[0]) for measure in worsened},
            change=change_since(surprise, (first,)),
            random_change=change_since(random, (first,)),
            against_random=change_since(surprise - random, (first,)),
            trend=trend(surprise),
            headline=headline,
            details=tuple(
                _detail(timeline, tables[each.measure], each, each.measure in worsened, name) for each in tested
            ),
        )

    @property
    def fell(self) -> bool:
        """Whether normalised surprise is significantly lower in the last period than at some earlier time."""
        return self.shifts[SURPRISE].worse_than(0)

    def __str__(self) -> str:
        return " ".join([self.headline, *self.details])

    def row(self) -> dict[str, object]:
        row = {"outcome": self.outcome, "first": self.first, "last": self.last, "paired_users": self.change.users}
        for name in ("change", "random_change", "against_random", "trend"):
            row |= getattr(self, name).columns(name) | {f"{name}_p": getattr(self, name).p}
        for measure, shift in self.shifts.items():
            row |= shift.change.columns(f"{measure}_change") | {f"{measure}_began": self.began.get(measure)}
        return row | {"worsened": " ".join(self.worsened), "verdict": str(self)}


def _against_random(timeline: Timeline, shift: Shift) -> tuple[Estimate, Estimate]:
    """Over the same periods: the change in random lists' surprise, and the system's change less that."""
    random = users_by_periods(timeline, SURPRISE, "random")
    gap = users_by_periods(timeline, SURPRISE) - random
    return change_since(random, shift.earlier), change_since(gap, shift.earlier)


def _outcome(timeline: Timeline, shifts: dict[str, Shift], worsened: tuple[str, ...], least: float) -> str:
    surprise = shifts[SURPRISE]
    if not surprise.change.tested:
        return "undecided"
    random, gap = _against_random(timeline, surprise)
    # A fall is put down to the catalogue only if random lists share a good part of it.
    is_shared = random.mean < surprise.change.mean / 3 and not (gap.ci_high < 0 and gap.mean < -least)
    if worsened == (SURPRISE,) and is_shared:
        return "falling with the yardstick"
    if worsened:
        return "narrowing"
    if random.mean > SLIGHT and gap.ci_high < 0 and gap.mean < -SLIGHT:
        return "behind the yardstick"
    return "widening" if surprise.significant and surprise.change.mean > SLIGHT else "steady"


def _headline(outcome: str, worsened: list[Metric], least: float) -> str:
    if outcome == "narrowing":
        return f"A bubble is forming: {'; '.join(metric.worsening for metric in worsened)}."
    return {
        "undecided": "Undecided: too few users have lists to test a change.",
        "falling with the yardstick": "Surprise has fallen, but not by clearly more than that of random lists: longer "
        "histories or new items can account for it.",
        "behind the yardstick": "Surprise has not clearly fallen, but random lists gained significantly more: the "
        "recommender is not keeping up with what is on offer.",
        "widening": f"Surprise has risen, and no measure is shown to have worsened by more than {least:g}.",
        "steady": f"No measure is shown to have worsened by more than {least:g}. A system that was always narrow would "
        "be told the same, so read the levels too.",
    }[outcome]


def _has_collapsed(table: pd.DataFrame) -> bool:
    """Whether the last period has clearly lost half of the highest earlier mean, which was not near 0."""
    means = table.iloc[:, :-1].mean()
    return means.max() >= 0.2 and change_since(table, (means.idxmax(),)).ci_high < -means.max() / 2


def span_of(numbers: tuple[int, ...], name: Namer) -> str:
    return name(numbers[0]) if len(numbers) == 1 else f"the span from {name(numbers[0])} to {name(numbers[-1])}"


def _detail(timeline: Timeline, table: pd.DataFrame, shift: Shift, has_worsened: bool, name: Namer) -> str:
    last = table.columns[-1]
    change = shift.change
    basis = f"{change.users:,} users in both" if change.users else "different users, so unpaired"
    said = (
        f"{spoken(shift.measure).capitalize()} is {table[last].mean():.3f} in {name(last)}: a change of "
        f"{change.text('+.3f')} since {span_of(shift.earlier, name)} ({basis})"
    )
    said += "." if shift.significant else ", which is not significant."
    if shift.rescored and shift.worse_by < 0.8 * abs(change.mean):
        said += (
            f" Judged by only the ratings of each period's own time, the change is {shift.rescored.mean:+.3f}; the "
            "rest comes from the log growing, and is not held against the recommender."
        )
    if not has_worsened:
        return said
    number, is_sudden = onset(table, shift)
    said += f" It began in {name(number)}." if is_sudden else f" It was gradual, and half-way by {name(number)}."
    if timeline[last].system.evaluated[shift.measure].is_of_system:
        before, after = (len(np.unique(timeline[n].system.lists.items.values)) for n in (shift.earlier[-1], last))
        said += f" The lists held {before:,} distinct items in {name(shift.earlier[-1])}, and {after:,} now."
    if shift.metric.needs_limits:
        limits = share_of_limits(timeline, shift)
        said += (
            f" The lists themselves account for {change.mean - limits:+.3f} of it, and the moving limits of what is on "
            f"offer for {limits:+.3f}. Random lists changed by {_against_random(timeline, shift)[0].mean:+.3f}."
        )
    return said
