"""Intervals and paired tests."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit


class Estimate(NamedTuple):
    """A mean with its 95% t interval, and the two-sided p of its being 0."""

    users: int
    mean: float
    ci_low: float
    ci_high: float
    p: float

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.mean, f"{name}_low": self.ci_low, f"{name}_high": self.ci_high}


def t_estimate(users: int, mean: float, error: float, freedom: float) -> Estimate:
    margin = stdtrit(freedom, 0.975) * error
    p = 2 * stdtr(freedom, -abs(mean) / error) if error > 1e-12 else float(abs(mean) <= 1e-9)
    return Estimate(users, float(mean), float(mean - margin), float(mean + margin), float(p))


def estimate(values: np.ndarray | pd.Series) -> Estimate:
    """NaN values are left out."""
    x = np.asarray(values, float)
    x = x[~np.isnan(x)]
    if len(x) < 2:
        return Estimate(len(x), float(x[0]) if len(x) else np.nan, np.nan, np.nan, np.nan)
    return t_estimate(len(x), x.mean(), x.std(ddof=1) / np.sqrt(len(x)), len(x) - 1)


def comparisons(scores: Mapping[str, pd.Series], pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    """Paired t-tests over the users that both sides have, with Holm's correction for their number."""
    rows = [(first, second, *estimate(scores[first] - scores[second])) for first, second in pairs]
    table = pd.DataFrame(rows, columns=["first", "second", "users", "difference", "ci_low", "ci_high", "p"])
    table["p_holm"], tested = np.nan, table.p.notna()
    if tested.any():
        from statsmodels.stats.multitest import multipletests

        table.loc[tested, "p_holm"] = multipletests(table.p[tested], method="holm")[1]
    return table


def box(values: np.ndarray) -> dict[str, float]:
    """A box plot's numbers: whiskers reach 1.5 IQR at most, and the notch is 1.57 IQR / sqrt(n)."""
    q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75])
    near, notch = (
        values[np.abs(values - (q1 + q3) / 2) <= 2 * (q3 - q1) + 1e-12],
        1.57 * (q3 - q1) / np.sqrt(len(values)),
    )
    return {"whisker_low": near.min(), "q1": q1, "median": median, "q3": q3, "whisker_high": near.max(), "notch": notch}
