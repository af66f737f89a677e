"""Calendar periods."""

from datetime import UTC, tzinfo
from typing import Literal

import numpy as np
import pandas as pd

Period = Literal["day", "week", "month", "quarter", "year"]
_FREQUENCY = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}


def period_of(times: np.ndarray, period: Period, zone: tzinfo = UTC) -> np.ndarray:
    """Consecutive periods have consecutive numbers. Weeks begin on Monday."""
    moments = pd.DatetimeIndex(np.floor(times).astype("datetime64[s]"), tz=UTC)
    return moments.tz_convert(zone).tz_localize(None).to_period(_FREQUENCY[period]).asi8


def period_name(number: int, period: Period) -> str:
    """A week is named by its Monday."""
    return str(pd.Period(ordinal=int(number), freq=_FREQUENCY[period])).split("/")[0]


def period_start(number: int, period: Period, zone: tzinfo = UTC) -> float:
    midnight = pd.Period(ordinal=int(number), freq=_FREQUENCY[period]).start_time
    return midnight.tz_localize(zone, ambiguous=True, nonexistent="shift_forward").timestamp()
