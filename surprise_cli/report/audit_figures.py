"""The figures of the audit pages, each narrow enough for a phone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.evaluation.audit import Audit
from surprise_cli.evaluation.scores import DEPTH, HOMOGENEITY, SURPRISE, Scores
from surprise_cli.report.canvas import COLOURS, GREY, legend, narrow_panel, panels, styles, wrapped
from surprise_cli.report.tables import named_scores

_YARDSTICK_LINES = {"popular": "--", "random": ":"}


def _looks(audit: Audit) -> dict[str, dict[str, str]]:
    """Systems in colour, and yardsticks in grey."""
    own = styles(audit.systems)
    markers = iter("*^x"[-len(audit.yardsticks) :])
    return {name: own.get(name) or {"color": GREY, "marker": next(markers)} for name in named_scores(audit)}


def side_by_side(audit: Audit, measure: str) -> Any:
    looks = _looks(audit)
    estimates = {
        name: scores.estimate(measure) for name, scores in named_scores(audit).items() if measure in scores.measures
    }
    figure, ax = narrow_panel(0.42 * len(looks), spoken(measure), left=1.5)
    for row, (name, found) in enumerate(estimates.items()):
        ax.barh(row, np.nan_to_num(found.mean), 0.6, color=looks[name]["color"], alpha=0.85)
        ax.plot([found.ci_low, found.ci_high], [row, row], color="black", linewidth=1)
        if not np.isnan(found.mean):
            ax.text(max(np.fmax(found.ci_high, found.mean), 0) + 0.02, row, f"{found.mean:.2f}", va="center")
    lowest = min(np.nan_to_num([found.ci_low for found in estimates.values()]).min(), 0)
    ax.set_yticks(range(len(estimates)), [wrapped(name, 19) for name in estimates])
    ax.set(xlim=(lowest, 1.15), ylim=(len(estimates) - 0.4, -0.6), xticks=[0, 0.5, 1])
    return figure


def spread(values: Mapping[str, pd.Series], looks: Mapping[str, Mapping[str, str]], measure: str) -> Any:
    """A histogram of users for each name."""
    figure, ax = narrow_panel(2, spoken(measure), "% of users", legend=len(values))
    edges = np.linspace(-1 if measure == DEPTH else 0, 1, 21)
    for name, each in values.items():
        counts = np.histogram(each.dropna(), edges)[0]
        ax.stairs(100 * counts / max(int(counts.sum()), 1), edges, color=looks[name]["color"], linewidth=1.6)
    legend(figure, {name: {"color": looks[name]["color"]} for name in values})
    return figure


def spread_of_users(audit: Audit, measure: str) -> Any:
    """The systems beside the first yardstick that has the measure."""
    named = {name: scores for name, scores in named_scores(audit).items() if measure in scores.measures}
    shown = list(named)[: len(audit.systems) + 1]
    return spread({name: named[name].by_user[measure] for name in shown}, _looks(audit), measure)


def accuracy_against_depth(audit: Audit, accuracy: str) -> Any:
    looks = _looks(audit)
    named = named_scores(audit)
    figure, ax = narrow_panel(2.4, "bubble depth", f"accuracy ({spoken(accuracy)})", legend=len(named))
    for name, scores in named.items():
        depth, found = scores.estimate(DEPTH), scores.estimate(accuracy)
        if accuracy in scores.measures:
            margins = np.nan_to_num([found.ci_high - found.mean, depth.ci_high - depth.mean])
            ax.errorbar(depth.mean, found.mean, *margins, markersize=6, **looks[name])
            looks[name] = looks[name] | {"linestyle": ""}
        else:
            looks[name] = {"color": GREY, "linestyle": "--"}
            ax.axvline(depth.mean, **looks[name])
    ax.set_ylim(bottom=0)
    legend(figure, looks)
    return figure


def accuracy_by_depth(systems: Mapping[str, Scores], accuracy: str) -> Any:
    """Users in fifths, from the shallowest bubble to the deepest."""
    looks = styles(systems)
    figure, ax = narrow_panel(
        2.4, "bubble depth, users in fifths", f"accuracy ({spoken(accuracy)})", legend=len(systems)
    )
    for name, scores in systems.items():
        users = scores.by_user[[DEPTH, accuracy]].dropna()
        fifths = users.groupby(np.ceil(5 * users[DEPTH].rank(pct=True)).to_numpy())
        means = fifths.mean()
        ax.errorbar(means[DEPTH], means[accuracy], 1.96 * fifths[accuracy].sem().fillna(0), **looks[name])
    ax.set_ylim(bottom=0)
    legend(figure, looks)
    return figure


def _draw_timeline(ax: Any, periods: Mapping[str, pd.DataFrame], measure: str, room: int) -> dict[str, dict[str, str]]:
    """Returns the legend. The yardsticks are those of the first of the `periods`; `room` is in characters."""
    looks = styles(periods)
    labels = list(max(periods.values(), key=len).period)
    labels += sorted({label for table in periods.values() for label in table.period} - set(labels))
    for name, table in periods.items():
        x = table.period.map(labels.index)
        ax.plot(x, table[measure], **looks[name])
        low, high = ("ci_low", "ci_high") if measure == SURPRISE else (f"{measure}_low", f"{measure}_high")
        if low in table:
            ax.fill_between(x, table[low], table[high], color=looks[name]["color"], alpha=0.2, linewidth=0)
    first = next(iter(periods.values()))
    for yardstick, line in _YARDSTICK_LINES.items():
        column = yardstick if measure == SURPRISE else f"{measure}_{yardstick}"
        if column in first:
            looks[f"{yardstick} lists"] = {"color": GREY, "linestyle": line}
            ax.plot(first.period.map(labels.index), first[column], **looks[f"{yardstick} lists"])
    step = -(-len(labels) * (len(max(labels, key=len)) + 2) // room)
    shown = range(len(labels) - 1, -1, -step)
    ax.set_xticks(shown, [labels[n] for n in shown])
    if measure in (SURPRISE, DEPTH, HOMOGENEITY):
        ax.set_ylim(min(ax.get_ylim()[0], 0), 1)
    return looks


def timeline(periods: Mapping[str, pd.DataFrame], measure: str) -> Any:
    figure, ax = narrow_panel(2.2, y=spoken(measure), legend=len(periods) + 2)
    legend(figure, _draw_timeline(ax, periods, measure, 40))
    return figure


def timelines(periods: Mapping[str, pd.DataFrame]) -> Any:
    """The three measures in one figure."""
    measures = [name for name in (SURPRISE, DEPTH, HOMOGENEITY) if name in next(iter(periods.values()))]
    figure, axes = panels(len(measures), 3, 2.6, "period", legend=len(periods) + 2, left=0.5, gap=0.5)
    for ax, measure in zip(axes, measures, strict=True):
        looks = _draw_timeline(ax, periods, measure, 30)
        ax.set_title(spoken(measure))
    legend(figure, looks)
    return figure


FIRST_AND_LAST = ({"color": GREY}, {"color": COLOURS[0]})
