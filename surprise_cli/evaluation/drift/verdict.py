"""Whether a bubble is forming: what is wrong in the last period, since when, and why."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from surprise_cli.core.display_text import spoken
from surprise_cli.core.statistics import Estimate
from surprise_cli.evaluation.drift.alarms import Alarm, Episode, Watch
from surprise_cli.evaluation.drift.shifts import Periods, Shift, onset, share_of_limits, trend, users_by_periods
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.surprise import SURPRISE

type Namer = Callable[[int], str]  # From a period's number to its name.
SLIGHT = 0.03  # With many users almost any change is significant. One this small is not called narrowing.


@dataclass(frozen=True)
class DriftVerdict:
    """What has changed by the last period. `str()` gives it in plain words.

    Attributes:
        outcome: `narrowing`, `broken`, `falling with the yardstick`, `behind the yardstick`, `widening`, `steady` or
            `undecided`.
        alarms: All that is wrong in the last period. Under `max_drop`, the gate fails if there is any.
        episodes: Earlier runs of periods with alarms, each with its `start` and `end`.
        worsened: The measures that have moved towards a bubble, significantly and by more than `max_drop`, or 0.03.
        began: The period in which each of those did.
        shifts: For each measure, its greatest significant worsening, or else its change since the first period.
        change: That of normalised surprise, from the first period to the last; `trend` is its slope.
    """

    outcome: str
    first: str
    last: str
    shifts: dict[str, Shift]
    alarms: tuple[Alarm, ...]
    episodes: tuple[Episode, ...]
    worsened: tuple[str, ...]
    began: dict[str, str]
    change: Estimate
    random_change: Estimate
    against_random: Estimate
    trend: Estimate
    headline: str
    details: tuple[str, ...]

    @classmethod
    def of(cls, watch: Watch, name: Namer, asked: Collection[Metric] = (), undecided: str = "") -> DriftVerdict:
        """`undecided` says why the log's last period cannot be judged, if it cannot."""
        timeline, shifts, last = watch.timeline, watch.shifts, watch.last
        first = next(iter(timeline))
        alarms = tuple(watch.alarms.get(last, ()))
        worsened = tuple(alarm.measure for alarm in alarms if alarm.shift)
        outcome = "undecided" if undecided else _outcome(watch, alarms)
        episodes = tuple(Episode(name(start), name(end), measures) for start, end, measures in watch.past_alarms())
        told = [each for each in shifts.values() if each.metric.worsening or each.metric in asked]
        details = [_detail(watch, each, each.measure in worsened, name) for each in told if each.change.tested]
        surprise = watch.tracks[SURPRISE]
        random, gap = _against_random(watch, (first,))
        return cls(
            outcome=outcome,
            first=name(first),
            last=name(last),
            shifts=shifts,
            alarms=alarms,
            episodes=episodes,
            worsened=worsened,
            began={measure: name(onset(watch.tracks[measure], shifts[measure])[0]) for measure in worsened},
            change=surprise.change((first,), last),
            random_change=random,
            against_random=gap,
            trend=trend(surprise.table),
            headline=undecided or _headline(outcome, alarms, watch.least),
            details=(*details, *map(str, episodes)),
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


def _against_random(watch: Watch, earlier: Periods) -> tuple[Estimate, Estimate]:
    """Since these periods: the change in random lists' surprise, and the system's change less that."""
    surprise = watch.tracks[SURPRISE]
    random = users_by_periods(watch.timeline, SURPRISE, "random")
    changes = [
        replace(surprise, table=table).change(earlier, watch.last) for table in (random, surprise.table - random)
    ]
    return changes[0], changes[1]


def _outcome(watch: Watch, alarms: tuple[Alarm, ...]) -> str:
    surprise = watch.shifts[SURPRISE]
    if not surprise.change.tested:
        return "undecided"
    random, gap = _against_random(watch, surprise.earlier)
    # A fall is put down to the catalogue only if random lists share a good part of it.
    is_shared = random.mean < surprise.change.mean / 3 and not (gap.ci_high < 0 and gap.mean < -watch.least)
    if [alarm.measure for alarm in alarms] == [SURPRISE] and is_shared:
        return "falling with the yardstick"
    if alarms:
        return "narrowing" if any(alarm.is_narrowing for alarm in alarms) else "broken"
    if random.mean > SLIGHT and gap.ci_high < 0 and gap.mean < -SLIGHT:
        return "behind the yardstick"
    return "widening" if surprise.significant and surprise.change.mean > SLIGHT else "steady"


def _headline(outcome: str, alarms: tuple[Alarm, ...], least: float) -> str:
    if outcome in ("narrowing", "broken"):
        leads = {False: "Something is broken", True: "A bubble is forming"}
        meanings = {kind: [alarm.meaning for alarm in alarms if alarm.is_narrowing == kind] for kind in leads}
        return " ".join(f"{lead}: {'; '.join(meanings[kind])}." for kind, lead in leads.items() if meanings[kind])
    return {
        "undecided": "Undecided: too few users have lists to test a change.",
        "falling with the yardstick": f"Surprise has fallen by more than {least:g}. Random lists "
        "share much of that fall, so longer histories or new items can account for it.",
        "behind the yardstick": "Surprise has not clearly fallen, but random lists gained significantly more: the "
        "recommender is not keeping up with what is on offer.",
        "widening": f"Surprise has risen, and there is no alarm at a threshold of {least:g}.",
        "steady": f"There is no alarm at a threshold of {least:g}. A system that was always narrow would be told the "
        "same, so read the levels too.",
    }[outcome]


def span_of(numbers: tuple[int, ...], name: Namer) -> str:
    return name(numbers[0]) if len(numbers) == 1 else f"the span from {name(numbers[0])} to {name(numbers[-1])}"


def _detail(watch: Watch, shift: Shift, has_worsened: bool, name: Namer) -> str:
    timeline, track, last = watch.timeline, watch.tracks[shift.measure], watch.last
    change = shift.change
    basis = f"{change.users:,} users in both" if change.users else "different users, so unpaired"
    basis = "everyone served" if track.is_of_system else basis
    said = (
        f"{spoken(shift.measure).capitalize()} is {track.table[last].mean():.3f} in {name(last)}: a change of "
        f"{change.text('+.3f')} since {span_of(shift.earlier, name)} ({basis})"
    )
    said += "." if shift.significant else ", which is not significant."
    if shift.rescored and shift.sign * shift.rescored.mean < 0.8 * abs(change.mean):
        said += (
            f" Judged by only the ratings of each period's own time, the change is {shift.rescored.mean:+.3f}; the "
            "rest comes from the log growing, and is not held against the recommender."
        )
    if excuse := shift.excuse(watch.least):
        said += f" That is no alarm: {excuse}."
    if not has_worsened:
        return said
    number, is_sudden = onset(track, shift)
    said += f" It began in {name(number)}." if is_sudden else f" It was gradual, and half-way by {name(number)}."
    if track.is_of_system:
        before, after = (len(np.unique(timeline[n].system.lists.items.values)) for n in (shift.earlier[-1], last))
        said += f" The lists held {before:,} distinct items in {name(shift.earlier[-1])}, and {after:,} now."
    if shift.metric.needs_limits:
        limits = share_of_limits(timeline, shift)
        said += (
            f" The lists themselves account for {change.mean - limits:+.3f} of it, and the moving limits of what is on "
            f"offer for {limits:+.3f}. Random lists changed by {_against_random(watch, shift.earlier)[0].mean:+.3f}."
        )
    return said
