"""The figures of the audit pages, each narrow enough for a phone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.evaluation.audit import Audit
from surprise_cli.evaluation.drift.result import Drift
from surprise_cli.evaluation.measurements import Measurements
from surprise_cli.metrics.base import Metric
from surprise_cli.report.canvas import COLOURS, GREY, legend, narrow_panel, panels, styles, wrapped
from surprise_cli.report.tables import named_systems

_YARDSTICK_LINES = {"popular": "--", "random": ":"}


def _looks(audit: Audit) -> dict[str, dict[str, str]]:
    """Systems in colour, and yardsticks in grey."""
    own = styles(audit.systems)
    markers = iter("*^x"[-len(audit.yardsticks) :])
    return {name: own.get(name) or {"color": GREY, "marker": next(markers)} for name in named_systems(audit)}


def _extent(metric: Metric, values: Any) -> tuple[float, float]:
    """From 0, or the least value if that is below it, to the measure's upper bound or else the greatest value."""
    least, most = min(0, *np.nan_to_num(values)), max(1e-9, *np.nan_to_num(values))
    return least, metric.bounds[1] if np.isfinite(metric.bounds[1]) else most


def side_by_side(audit: Audit, metric: Metric) -> Any:
    looks, measure = _looks(audit), metric.column
    estimates = {name: each.estimate(measure) for name, each in named_systems(audit).items() if measure in each.metrics}
    least, most = _extent(metric, np.ravel([found[1:4] for found in estimates.values()]))
    figure, ax = narrow_panel(0.42 * len(looks), spoken(measure), left=1.5)
    for row, (name, found) in enumerate(estimates.items()):
        ax.barh(row, np.nan_to_num(found.mean), 0.6, color=looks[name]["color"], alpha=0.85)
        ax.plot([found.ci_low, found.ci_high], [row, row], color="black", linewidth=1)
        if not np.isnan(found.mean):
            ax.text(max(np.fmax(found.ci_high, found.mean), 0) + 0.02 * most, row, f"{found.mean:.2f}", va="center")
    ax.set_yticks(range(len(estimates)), [wrapped(name, 19) for name in estimates])
    ax.set(xlim=(least, most + 0.2 * (most - least)), ylim=(len(estimates) - 0.4, -0.6))
    ax.locator_params(axis="x", nbins=3)
    return figure


def spread(values: Mapping[str, pd.Series], looks: Mapping[str, Mapping[str, str]], metric: Metric) -> Any:
    """A histogram of users for each name."""
    figure, ax = narrow_panel(2, spoken(metric.column), "% of users", legend=len(values))
    edges = np.linspace(*_extent(metric, pd.concat(values).agg(["min", "max"])), 21)
    for name, each in values.items():
        counts = np.histogram(each.dropna(), edges)[0]
        ax.stairs(100 * counts / max(int(counts.sum()), 1), edges, color=looks[name]["color"], linewidth=1.6)
    legend(figure, {name: {"color": looks[name]["color"]} for name in values})
    return figure


def spread_of_users(audit: Audit, metric: Metric) -> Any:
    """The systems beside the first yardstick that has the measure."""
    measure = metric.column
    named = {name: measured for name, measured in named_systems(audit).items() if measure in measured.measures}
    shown = list(named)[: len(audit.systems) + 1]
    return spread({name: named[name].by_user[measure] for name in shown}, _looks(audit), metric)


def accuracy_against(audit: Audit, measure: str, accuracy: str) -> Any:
    looks = _looks(audit)
    named = named_systems(audit)
    figure, ax = narrow_panel(2.4, spoken(measure), f"accuracy ({spoken(accuracy)})", legend=len(named))
    for name, measured in named.items():
        across, found = measured.estimate(measure), measured.estimate(accuracy)
        if accuracy in measured.measures:
            margins = np.nan_to_num([found.ci_high - found.mean, across.ci_high - across.mean])
            ax.errorbar(across.mean, found.mean, *margins, markersize=6, **looks[name])
            looks[name] = looks[name] | {"linestyle": ""}
        else:
            looks[name] = {"color": GREY, "linestyle": "--"}
            ax.axvline(across.mean, **looks[name])
    ax.set_ylim(bottom=0)
    legend(figure, looks)
    return figure


def accuracy_by_fifths(systems: Mapping[str, Measurements], measure: str, accuracy: str) -> Any:
    """Users in fifths, by the measure."""
    looks = styles(systems)
    figure, ax = narrow_panel(
        2.4, f"{spoken(measure)}, users in fifths", f"accuracy ({spoken(accuracy)})", legend=len(systems)
    )
    for name, measured in systems.items():
        users = measured.by_user[[measure, accuracy]].dropna()
        fifths = users.groupby(np.ceil(5 * users[measure].rank(pct=True)).to_numpy())
        means = fifths.mean()
        ax.errorbar(means[measure], means[accuracy], 1.96 * fifths[accuracy].sem().fillna(0), **looks[name])
    ax.set_ylim(bottom=0)
    legend(figure, looks)
    return figure


def _draw_timeline(
    ax: Any, periods: Mapping[str, pd.DataFrame], metric: Metric, room: int
) -> dict[str, dict[str, str]]:
    """Returns the legend. The yardsticks are those of the first of the `periods`; `room` is in characters."""
    looks = styles(periods)
    labels = list(max(periods.values(), key=len).period)
    labels += sorted({label for table in periods.values() for label in table.period} - set(labels))
    for name, table in periods.items():
        x = table.period.map(labels.index)
        ax.plot(x, table[metric.column], **looks[name])
        low, high = metric.interval_columns
        if low in table:
            ax.fill_between(x, table[low], table[high], color=looks[name]["color"], alpha=0.2, linewidth=0)
    first = next(iter(periods.values()))
    for yardstick, line in _YARDSTICK_LINES.items():
        column = metric.yardstick_column(yardstick)
        if column in first:
            looks[f"{yardstick} lists"] = {"color": GREY, "linestyle": line}
            ax.plot(first.period.map(labels.index), first[column], **looks[f"{yardstick} lists"])
    step = -(-len(labels) * (len(max(labels, key=len)) + 2) // room)
    shown = range(len(labels) - 1, -1, -step)
    ax.set_xticks(shown, [labels[n] for n in shown])
    if metric.question:
        ax.set_ylim(_extent(metric, ax.get_ylim()))
    return looks


def timeline(periods: Mapping[str, pd.DataFrame], metric: Metric) -> Any:
    figure, ax = narrow_panel(2.2, y=spoken(metric.column), legend=len(periods) + 2)
    legend(figure, _draw_timeline(ax, periods, metric, 40))
    return figure


def timelines(drifts: Mapping[str, Drift]) -> Any:
    """A panel for each measure."""
    periods = {name: drift.periods for name, drift in drifts.items()}
    metrics = next(iter(drifts.values())).last.metrics
    figure, axes = panels(len(metrics), 3, 2.6, "period", legend=len(periods) + 2, left=0.5, gap=0.5)
    looks: dict[str, dict[str, str]] = {}
    for ax, (name, metric) in zip(axes, metrics.items(), strict=True):
        looks |= _draw_timeline(ax, periods, metric, 30)
        ax.set_title(spoken(name))
    legend(figure, looks)
    return figure


FIRST_AND_LAST = ({"color": GREY}, {"color": COLOURS[0]})
