"""What a measure declares. Verdicts, gates, segments, drift and pages read these declarations, and know no names."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from surprise_cli.core.components import Component
from surprise_cli.core.display_text import spoken
from surprise_cli.core.statistics import NORMAL_QUANTILE, Estimate, estimate
from surprise_cli.metrics.context import MetricContext
from surprise_cli.metrics.findings import POPULAR, RANDOM, Evidence, Finding
from surprise_cli.space.models import Model

# Beside a measure's column in a table by user, these suffixes name the parts of its `Values` that widen its interval.
PSEUDO = "_pseudo"
SHARED = "_shared_variance"


class Values(NamedTuple):
    """One measure of one system's lists, where a number or a plain array does not say enough."""

    value: float | np.ndarray  # For the system, or for each list.
    # For each list, all of its user's pull on the mean, where users affect one another. They give a number for the
    # system its interval and its tests.
    pseudo_values: np.ndarray | None = None
    shared_variance: float = 0.0  # Of the mean, from an error that all users share, and so no pseudo-value shows.
    columns: Mapping[str, Any] = {}  # Further columns of the per-user file.
    counts: Mapping[str, int] = {}  # Of lists or items that were flagged.


class Metric(Component):
    """The base of every measure. For your own, set `name` and write `evaluate`; the rest has defaults.

    Attributes:
        name: What configs and `--metric` call it. Its column has `_` for `-`.
        higher_is_better: Which way a gate counts as worse, and a table as best.
        bounds: The least and the most that it can be. Intervals and figures stay within them.
        yardsticks: The lists that it is read against: any of `popular`, `random` and `own choices`.
        caption: How to read it, for the pages. By default the first line of its docstring.
        question: What it answers. If set, the verdict has its `finding`, and the pages draw it.
        worsening: What a change for the worse means, if that is a bubble forming. If set, `drift` raises the alarm,
            given a value or a pseudo-value for each list.
        collapse: What the loss of half its value means, if that is a broken system. `drift` then raises the alarm.
        superlative: What is said of the algorithm in a study that has the most of it.
        by_block: Whether `evaluate` can work on some of the lists with no sight of the rest.
        needs_held_out: Whether it reads `context.hits` or `context.relevant`.
        needs_primitive: Whether it reads `context.primitive`.

    Example:
        >>> import surprise_cli
        >>> class Unheard(surprise_cli.Metric):
        ...     '''The share of a list that at most one user has chosen.'''
        ...     name = "unheard"
        ...     bounds = 0, 1
        ...     def evaluate(self, context):
        ...         return context.listed.means(context.ratings.popularity[context.listed.values] <= 1)
        >>> ratings = {"ann": ["a"], "bob": ["a", "b", "c"], "cat": ["b"]}
        >>> surprise_cli.evaluate(ratings, {"ann": ["b", "c"]}, [Unheard()]).unheard.tolist()
        [0.5]
    """

    higher_is_better: ClassVar[bool] = True
    bounds: ClassVar[tuple[float, float]] = -np.inf, np.inf
    yardsticks: ClassVar[tuple[str, ...]] = POPULAR, RANDOM
    caption: ClassVar[str] = ""
    question: ClassVar[str] = ""
    worsening: ClassVar[str] = ""
    creeps: ClassVar[bool] = False  # Whether it worsens by itself as a log grows, so that only a step is an alarm.
    collapse: ClassVar[str] = ""
    superlative: ClassVar[str] = ""
    negligible: ClassVar[float] = -np.inf  # Under this it is no sign of a bubble: no alarm, and no superlative.
    by_block: ClassVar[bool] = False
    needs_held_out: ClassVar[bool] = False
    needs_primitive: ClassVar[bool] = False
    needs_limits: ClassVar[bool] = False  # Whether `pool` reads `context.limits`.
    reads_space: ClassVar[bool] = True  # If not, it is cheap, and no choice of space moves it.
    # Whether it is given the lists as served: over every item that any input names, and with -1 for any other.
    sees_every_item: ClassVar[bool] = False

    @property
    def reads_held_out(self) -> bool:
        """Override this where a parameter decides it."""
        return self.needs_held_out

    @property
    def other_model(self) -> Model | None:
        """The model to measure it in, if that is not the audit's own."""
        return None

    @property
    def column(self) -> str:
        return self.label.replace("-", "_")

    @property
    def interval_columns(self) -> tuple[str, str]:
        return f"{self.column}_low", f"{self.column}_high"

    def yardstick_column(self, yardstick: str) -> str:
        return f"{self.column}_{yardstick}"

    @property
    def how_to_read(self) -> str:
        return self.caption or inspect.cleandoc(type(self).__doc__ or "").partition("\n")[0]

    def fit(self, context: MetricContext) -> Any:
        """Whatever all users share. Each block finds it in `context.fitted`, under this measure's column."""

    def evaluate(self, context: MetricContext) -> np.ndarray | float | Values:
        """An array with a value for each list, NaN where it is undefined; or one number for the whole system."""
        raise NotImplementedError

    def pool(self, evaluated: Any, context: MetricContext) -> np.ndarray | float | Values:
        """Override this where `evaluate` gives only the parts of a value. `evaluated` is its blocks' arrays, joined."""
        return evaluated

    def estimate(self, by_user: pd.DataFrame) -> Estimate:
        """The mean over users, with its 95% interval."""
        found = estimate(by_user.get(self.column, np.empty(0)))
        if not found.tested:
            return found
        pulls = estimate(by_user.get(self.column + PSEUDO, by_user[self.column]))
        shared = NORMAL_QUANTILE * np.sqrt(np.mean(by_user.get(self.column + SHARED, 0)))
        margin = float(np.hypot(max(found.margin, pulls.margin), shared))
        mean = float(np.clip(found.mean, *self.bounds))
        return found._replace(mean=mean, ci_low=mean - margin, ci_high=mean + margin).clipped(*self.bounds)

    def compare(self, first: pd.DataFrame, second: pd.DataFrame) -> Estimate:
        """First less second, from two tables by user: a paired t-test over the users that both have."""
        return estimate(first[self.column] - second[self.column])

    def finding(self, evidence: Evidence) -> Finding:
        """The answer to its `question`."""
        found = evidence.estimates[self.column]
        beside = "".join(f"; {name} lists have {each.mean:.2f}" for name, each in evidence.yardsticks.items())
        figures = f"{spoken(self.column).capitalize()} is {found.text('.2f')}{beside}."
        return Finding(self.question, f"{found.mean:.2f}", f"{figures} {self.how_to_read}".strip())

    def obstacle(self, context: MetricContext) -> str:
        """A sentence, if it could not tell a broken system from these lists. No gate then passes on it."""
        return ""

    def alarm(self, periods: Sequence[pd.DataFrame]) -> str:
        """For `drift`: a phrase, if its level is a fault in itself. It is given each period so far, by user."""
        return ""

    def cautions(self, evidence: Evidence) -> Iterator[str]:
        """Reasons to doubt its figures, or the system."""
        yield from ()


def of_bubble(metrics: Iterable[Metric]) -> list[Metric]:
    """Those with a question. The first ranks users and systems, so surprise, which says least of a bubble, is last."""
    return sorted((metric for metric in metrics if metric.question), key=lambda metric: metric.needs_limits)


class ListMetric(Metric):
    """A measure of each list by itself."""

    by_block = True
