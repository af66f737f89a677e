"""Whether normalised surprise has fallen, and whether the recommender is the cause."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from surprise_cli.evaluation.statistics import Estimate, estimate, t_estimate


def change(before: pd.Series, after: pd.Series) -> Estimate:
    """Paired over the users present in both; by Welch's test, with `users` 0, where fewer than two are."""
    paired = estimate(after - before)
    if paired.users > 1 or min(before.count(), after.count()) < 2:
        return paired
    errors, sizes = (
        np.array([side.var() / side.count() for side in (before, after)]),
        np.array([before.count(), after.count()]),
    )
    freedom = errors.sum() ** 2 / (errors**2 / (sizes - 1)).sum() if errors.any() else 1
    return t_estimate(0, after.mean() - before.mean(), np.sqrt(errors.sum()), freedom)


def trend(scores: pd.DataFrame) -> Estimate:
    """The mean of the users' own least-squares slopes, a period. Columns are period numbers."""
    y = scores.to_numpy()
    x = np.where(np.isnan(y), np.nan, scores.columns.to_numpy(float))
    several = (~np.isnan(y)).sum(axis=1) > 1
    x, y = x[several] - np.nanmean(x[several], axis=1, keepdims=True), y[several]
    return estimate(np.nansum(x * y, axis=1) / np.nansum(x * x, axis=1))


@dataclass(frozen=True)
class Verdict:
    first: str
    last: str
    change: Estimate  # In normalised surprise, from the first period to the last.
    random_change: Estimate
    against_random: Estimate
    trend: Estimate

    @classmethod
    def of(cls, scores: pd.DataFrame, random: pd.DataFrame, first: str, last: str) -> "Verdict":
        """From tables of users by periods."""
        changes = [change(table.iloc[:, 0], table.iloc[:, -1]) for table in (scores, random, scores - random)]
        return cls(first, last, changes[0], changes[1], changes[2], trend(scores))

    @property
    def fell(self) -> bool:
        """Whether the whole 95% interval of the change lies below 0."""
        return self.change.ci_high < -1e-9

    def fell_by_more_than(self, drop: float) -> bool:
        return self.fell and -self.change.mean > drop

    @property
    def outcome(self) -> str:
        if np.isnan(self.change.ci_high):
            return "undecided"
        if self.fell:
            return "narrowing" if self.against_random.ci_high < -1e-9 else "falling with the yardstick"
        if self.against_random.ci_high < -1e-9:
            return "behind the yardstick"
        return "widening" if self.change.ci_low > 1e-9 else "steady"

    def __str__(self) -> str:
        span, own = f"from {self.first} to {self.last}", self.change
        if self.outcome == "undecided":
            return f"Undecided: too few users have lists to test a change {span}."
        basis = f"{own.users:,} users in both" if own.users else "different users in each, so unpaired"
        amount = f"{abs(own.mean):.3f} {span} (change: 95% interval {own.ci_low:+.3f} to {own.ci_high:+.3f}; {basis})"
        random = f"Random lists changed by {self.random_change.mean:+.3f}"
        way = "down" if own.mean < 0 else "up"
        said = {
            "narrowing": f"A bubble is forming: normalised surprise fell by {amount}. {random}, so growing "
            "histories and a growing catalogue do not account for all of it.",
            "falling with the yardstick": f"Normalised surprise fell by {amount}. {random}, so growing histories "
            "or a growing catalogue can account for the fall: the recommender has not been shown to narrow.",
            "behind the yardstick": f"Normalised surprise has not fallen: it went {way} by {amount}. {random}, though, "
            "which is significantly more: the recommender is not keeping up with what is on offer.",
            "widening": f"No bubble is forming: normalised surprise rose by {amount}. {random}.",
            "steady": f"No significant change: normalised surprise went {way} by {amount}. {random}.",
        }[self.outcome]
        slope = f" The trend is {self.trend.mean:+.4f} a period (p = {self.trend.p:.2g})."
        return said + slope * (self.trend.users > 1)

    def row(self) -> dict[str, object]:
        row = {"outcome": self.outcome, "first": self.first, "last": self.last, "paired_users": self.change.users}
        for name in ("change", "random_change", "against_random", "trend"):
            row |= getattr(self, name).columns(name) | {f"{name}_p": getattr(self, name).p}
        return row | {"verdict": str(self)}
