"""`drift`: is a bubble forming?"""

from dataclasses import dataclass
from functools import partial
from typing import Unpack, get_args

import numpy as np
import pandas as pd

from surprise_cli.api.setting import Options, Setting, announce
from surprise_cli.core.errors import ConfigError, DataError, suggestion
from surprise_cli.data.periods import Period, period_name, period_of
from surprise_cli.io.lists import ListSource
from surprise_cli.io.tables import Source
from surprise_cli.studies.drift import arrivals_of, timeline
from surprise_cli.studies.verdict import Verdict


@dataclass(frozen=True)
class Drift:
    periods: pd.DataFrame
    """A row for each period that has lists."""
    users: pd.DataFrame
    """A row for each user and period."""
    changes: pd.DataFrame
    """From each user's first period to their last, the greatest fall first."""
    verdict: Verdict
    """`str(verdict)` is in plain words; see also `outcome`, `change`, `trend` and `fell_by_more_than`."""
    left_out: dict[str, int]


def drift(
    ratings: Source,
    lists: ListSource,
    *,
    period: Period = "month",
    system: str | None = None,
    top_n: int | None = None,
    drop_unknown: bool = False,
    **options: Unpack[Options],
) -> Drift:
    """Normalised surprise by period, from timestamped ratings and lists. `system` picks one from a log of several."""
    if period not in get_args(Period):
        raise ConfigError(f"unknown period '{period}'. {suggestion(period, get_args(Period))}")
    setting = Setting.of(ratings, options)
    setting.read.ratings.require_times("drift")
    file = setting.one_system(lists, system)
    if file.lists.times is None or np.ptp(file.lists.times) == 0:
        fault = (
            "have no timestamps"
            if file.lists.times is None
            else "all have the same timestamp, so there is only one period"
        )
        raise DataError(
            f"{file.source}: the lists {fault}. Log when each was made in a timestamp column (--column time=NAME)."
        )
    with setting.lab() as (lab, unusable):
        found, unmatched = file.match(lab.ratings, drop_unknown, top_n)
        numbers, name = period_of(np.asarray(found.times), period), partial(period_name, period=period)
        course = timeline(lab, setting.spec, lab.ratings, arrivals_of(lab.spaces.dataset), found, numbers, name)
    return Drift(
        course.periods, course.users, course.changes, course.verdict, announce(unusable + unmatched + course.left_out)
    )
