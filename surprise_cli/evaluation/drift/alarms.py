"""What is wrong in each period of a log. A period with any alarm is never a standard for later ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

import numpy as np

from surprise_cli.core.display_text import spoken
from surprise_cli.evaluation.drift.shifts import Periods, Rescore, Shift, Track, worst_shift
from surprise_cli.evaluation.drift.timeline import Timeline

FALSE_ALARMS = 0.04  # The chance that a steady system is said to have worsened, over all the tests together.
LASTING = 3  # Periods. A better state than the first is the standard once it has held for so many.
PANEL = "users"
_CLEAR_OF_ZERO = 0.2  # Only a measure that was above this can be said to collapse.


@dataclass(frozen=True)
class Alarm:
    measure: str
    meaning: str  # A phrase.
    is_narrowing: bool  # Or else a sign of a broken system.
    shift: Shift | None = None  # If it is a change of more than is allowed.


@dataclass(frozen=True)
class Episode:
    """Periods that had alarms, and are over."""

    start: str
    end: str
    measures: tuple[str, ...]

    def __str__(self) -> str:
        span = f"In {self.start}" if self.start == self.end else f"From {self.start} to {self.end}"
        return f"{span} there was an alarm, on {', '.join(map(spoken, self.measures))}. It is over."


@dataclass(frozen=True)
class Watch:
    timeline: Timeline
    least: float  # The greatest worsening that is allowed.
    rescore: Rescore | None = None
    panel: Mapping[int, int] = field(default_factory=dict)  # The listed users of each period, before any sample.

    @cached_property
    def tracks(self) -> dict[str, Track]:
        periods = {number: each.system for number, each in self.timeline.items()}
        return {measure: Track.of(periods, measure) for measure in periods[self.last].measures}

    @property
    def last(self) -> int:
        return list(self.timeline)[-1]

    @cached_property
    def start(self) -> int:
        """The first period; or the second, if the log began with a collapse that was over by then."""
        first, *later = self.timeline
        for track in self.tracks.values():
            levels = track.table.mean()
            began_broken = levels[first] < _CLEAR_OF_ZERO / 2 and levels[later[0]] >= _CLEAR_OF_ZERO
            if track.metric.collapse and began_broken and len(later) > 1:
                return later[0]
        return first

    @cached_property
    def alarms(self) -> dict[int, list[Alarm]]:
        """By period. Past ones are held only to the start and to the latest sound run, which keeps the work linear."""
        found: dict[int, list[Alarm]] = {}
        sound = [self.start]
        for number in self.timeline:
            if number > self.start:
                windows = self._windows(sound)
                found[number] = list(
                    self._alarms(number, windows if number == self.last else windows[:1] + windows[1:][-1:], sound)
                )
                sound += [] if found[number] or number == self.last else [number]
        return found

    def _windows(self, sound: Sequence[int]) -> list[Periods]:
        return [(self.start,), *(tuple(sound[end - LASTING : end]) for end in range(LASTING, len(sound) + 1))]

    @cached_property
    def shifts(self) -> dict[str, Shift]:
        """For each measure, in the last period."""
        sound = [self.start, *(number for number, alarms in self.alarms.items() if not alarms and number < self.last)]
        return {name: self._shift(track, self._windows(sound), self.last) for name, track in self.tracks.items()}

    def _shift(self, track: Track, windows: Sequence[Periods], number: int) -> Shift:
        chance = FALSE_ALARMS / sum(bool(each.metric.worsening) for each in self.tracks.values())
        rescore = self.rescore if track.metric.worsening and track.metric.reads_space else None
        return worst_shift(
            track, windows if track.metric.worsening else windows[:1], number, chance, self.least, rescore
        )

    def _alarms(self, number: int, windows: Sequence[Periods], sound: Sequence[int]) -> Iterator[Alarm]:
        so_far = [each.system.by_user for period, each in self.timeline.items() if period <= number]
        for name, track in self.tracks.items():
            metric = track.metric
            if metric.worsening and (shift := self._shift(track, windows, number)).worse_than(self.least):
                yield Alarm(name, metric.worsening, True, shift)
            if metric.collapse and any(_has_halved(track, window, number) for window in windows):
                yield Alarm(name, metric.collapse, False)
            if meaning := metric.alarm(so_far):
                yield Alarm(name, meaning, metric.higher_is_better)
        if self.panel and 2 * self.panel[number] < (usual := np.median([self.panel[each] for each in sound])):
            sizes = f"from {usual:,.0f} users to {self.panel[number]:,}"
            yield Alarm(PANEL, f"the panel has collapsed, {sizes}, unless the period is unfinished", False)

    def past_alarms(self) -> Iterator[tuple[int, int, tuple[str, ...]]]:
        """The first and the last period of each run of alarms that has ended, and the measures that raised them."""
        for has_alarms, run in groupby(self.alarms, lambda number: bool(self.alarms[number])):
            numbers = list(run)
            if has_alarms and numbers[-1] != self.last:
                measures = dict.fromkeys(alarm.measure for number in numbers for alarm in self.alarms[number])
                yield numbers[0], numbers[-1], tuple(measures)


def _has_halved(track: Track, window: Periods, number: int) -> bool:
    level = track.table[list(window)].mean().min()
    return level >= _CLEAR_OF_ZERO and track.change(window, number).ci_high < -level / 2
